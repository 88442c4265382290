import type { RunStatus } from "../../core/api/run.ts";
import { newId } from "../../core/system/ids.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Value, Writer } from "../../engine/store/tables.ts";
import { type OwnTimers, timersOf } from "./own-timers.ts";

/** Starts the ids of firings, which are also those of their sessions and of their jobs' lanes. */
export const FIRING = "firing";
export const QUEUE = "firings";

const KEPT = 100;

export type Ending = { status: "completed" | "failed" | "cancelled" | "skipped"; reason?: string };

/** "queued" is the one open status of format 2, whose nodes leave the other two alone. */
export const OPEN = ["due", "running", "queued"] as const;
export const IS_OPEN = `status IN ('${OPEN.join("', '")}')`;

export interface StoredFiring {
  id: string;
  timer: string;
  dueAt: number;
  isManual: number;
  status: (typeof OPEN)[number] | Ending["status"] | "missed";
  reason: string | null;
  runId: string | null;
  /** These three are null if there is no run, or no longer. */
  runStatus: RunStatus | null;
  sessionId: string | null;
  owner: string | null;
}

type NewFiring = Pick<StoredFiring, "dueAt" | "status"> & Partial<Pick<StoredFiring, "reason" | "isManual">>;

const SELECT = `SELECT f.id, f.timer, f.due_at AS "dueAt", f.is_manual AS "isManual", f.status, f.reason,
  f.run AS "runId", r.status AS "runStatus", s.id AS "sessionId", s.owner
  FROM firings f LEFT JOIN runs r ON r.id = f.run LEFT JOIN sessions s ON s.key = r.session`;

/** The history of due times. Each open firing has a job, which carries it on. */
export class FiringStore {
  readonly #store: Store;
  readonly #own: OwnTimers;

  constructor(store: Store) {
    this.#store = store;
    this.#own = timersOf(store.roster.deployment);
  }

  /** Resolves to its id. */
  async add(tx: Writer, name: string, { dueAt, status, reason, isManual }: NewFiring): Promise<string> {
    const [id, timer] = [newId(FIRING), this.#own.idOf(name)];
    tx.run(
      "INSERT INTO firings (id, deployment, timer, due_at, is_manual, status, reason) VALUES (?, ?, ?, ?, ?, ?, ?)",
      ...[id, this.#own.deployment, timer, dueAt, isManual ?? 0, status, reason ?? null],
    );
    tx.run(
      `DELETE FROM firings WHERE timer = ?1 AND NOT ${IS_OPEN}
        AND id <= (SELECT id FROM firings WHERE timer = ?1 ORDER BY id DESC LIMIT 1 OFFSET ${KEPT})`,
      timer,
    );
    if (status === "due") await this.#addJob(tx, id);
    return id;
  }

  /** Resolves to its id, or to undefined if it would overlap and may not. */
  async open(tx: Writer, name: string, mayOverlap: boolean, dueAt: number, isManual = 0): Promise<string | undefined> {
    const sql = `SELECT 1 FROM firings WHERE timer = ? AND ${IS_OPEN} LIMIT 1`;
    if (!mayOverlap && (await tx.get(sql, this.#own.idOf(name)))) return undefined;
    return this.add(tx, name, { dueAt, status: "due", isManual });
  }

  /** Durable. Opens one outside the timetable. */
  openNow(name: string, mayOverlap: boolean, dueAt: number): Promise<string | undefined> {
    return this.#store.sql.write(true, (tx) => {
      tx.exclude("timers");
      return this.open(tx, name, mayOverlap, dueAt, 1);
    });
  }

  /** Gives a job to each open firing of format 2 that no living process holds. */
  async adoptOlder(): Promise<void> {
    const { sql, roster } = this.#store;
    const older = await sql.all<{ id: string; holder: string | null; attempts: number }>(
      "SELECT id, holder, attempts FROM firings WHERE look_at IS NOT NULL AND deployment = ?",
      this.#own.deployment,
    );
    // Counting an attempt keeps a node of that format from taking it.
    const adopt = `UPDATE firings SET status = ?, holder = NULL, look_at = NULL, attempts = attempts + 1
      WHERE id = ? AND attempts = ? AND status = 'queued' RETURNING 1`;
    for (const { id, holder, attempts } of older) {
      if (holder && (await roster.processes.isAlive(holder))) continue;
      await sql.write(false, async (tx) => {
        if (await tx.get(adopt, holder ? "running" : "due", id, attempts)) await this.#addJob(tx, id);
      });
    }
  }

  /** Durable. Records that its function has started, or its run. */
  begin({ id }: StoredFiring, runId: string | null): Promise<void> {
    const sql = `UPDATE firings SET status = 'running', run = ? WHERE id = ? AND ${IS_OPEN}`;
    return this.#store.sql.write(true, (tx) => tx.run(sql, runId, id));
  }

  /** For one whose run has been retried, and so no longer counts as a failure. */
  reopen({ id, timer }: StoredFiring): Promise<void> {
    return this.#store.sql.write(false, (tx) => {
      tx.run("UPDATE firings SET status = 'running', reason = NULL WHERE id = ?", id);
      tx.run("UPDATE timers SET failures = failures - 1 WHERE id = ? AND failures > 0", this.#own.idOf(timer));
    });
  }

  /** Durable. Pauses a routine at its `mostFailures` in a row. */
  end({ id, timer: name }: StoredFiring, { status, reason }: Ending, mostFailures: number): Promise<void> {
    const { idOf, nextColumn } = this.#own;
    return this.#store.sql.write(true, async (tx) => {
      const sql = `UPDATE firings SET status = ?, reason = ? WHERE id = ? AND ${IS_OPEN} RETURNING 1`;
      if (!(await tx.get(sql, status, reason ?? null, id))) return;
      const timer = idOf(name);
      if (status === "completed") tx.run("UPDATE timers SET failures = 0 WHERE id = ? AND failures > 0", timer);
      if (status !== "failed") return;
      tx.run("UPDATE timers SET failures = failures + 1 WHERE id = ?", timer);
      tx.run(
        `UPDATE timers SET ${nextColumn} = NULL, paused_for = ?
          WHERE id = ? AND owner IS NOT NULL AND ${nextColumn} IS NOT NULL AND failures >= ?`,
        ...[`It failed ${mostFailures === 1 ? "once" : `${mostFailures} times in a row`}.`, timer, mostFailures],
      );
    });
  }

  async get(id: string): Promise<StoredFiring | undefined> {
    return (await this.#read("f.id = ?", id))[0];
  }

  async openIds(timers: string[]): Promise<string[]> {
    const sql = `SELECT id FROM firings WHERE timer = ANY(?) AND ${IS_OPEN}`;
    return (await this.#store.sql.all<{ id: string }>(sql, timers.map(this.#own.idOf))).map(({ id }) => id);
  }

  /** Newest first. */
  history(timer: string, limit: number): Promise<StoredFiring[]> {
    return this.#read("f.timer = ? ORDER BY f.id DESC LIMIT ?", this.#own.idOf(timer), limit);
  }

  async #addJob(tx: Writer, id: string): Promise<void> {
    const sql = "SELECT owner FROM timers WHERE id = (SELECT timer FROM firings WHERE id = ?)";
    const { owner } = (await tx.get<{ owner?: string }>(sql, id)) ?? {};
    await this.#store.jobs.addIn(tx, [{ queue: QUEUE, lane: id, owner, payload: id }]);
  }

  async #read(where: string, ...values: Value[]): Promise<StoredFiring[]> {
    const rows = await this.#store.sql.all<StoredFiring>(`${SELECT} WHERE ${where}`, ...values);
    return rows.map((row) => ({ ...row, timer: this.#own.nameOf(row.timer) }));
  }
}
