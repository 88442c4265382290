import type { Handover } from "../../core/api/handover.ts";
import { newId } from "../../core/system/ids.ts";
import type { NewJob } from "../../engine/store/jobs.ts";
import type { SessionRecord, Store } from "../../engine/store/store.ts";
import { checkRunExists, type Value, type Writer } from "../../engine/store/tables.ts";
import { isInSharedThread, type Reach } from "../../runtime/access/rules.ts";
import type { RunRecord, SessionKey } from "../../runtime/store/store.ts";
import { originOf } from "../gateways/delivery.ts";

export const QUEUE = "hand-over";

export type Outcome = "released" | "expired" | "left";

export interface Taker {
  owner: string;
  name: string;
}

export interface StoredHandover {
  /** That of the call which began it. */
  id: string;
  session: SessionRecord;
  run: string;
  details: Pick<Handover, "user" | "summary" | "gateway" | "isShared">;
  handedAt: number;
  waitingSince?: number;
  dueAt?: number;
  /** Whether the user has written, and staff have neither replied nor released the session since. */
  isUnanswered: boolean;
  taker?: Taker;
  /** Set once it has ended. That run, which may not be stored yet, writes the end into the log. */
  end?: { outcome: Outcome; runId: string };
}

interface Row extends SessionRecord {
  handover: string;
  run: string;
  details: string;
  handed_at: number;
  waiting_since: number | null;
  due_at: number | null;
  is_unanswered: number;
  outcome: Outcome | null;
  closing_run: string;
  taker: string | null;
  taker_name: string;
}

// A deleted session's row is cleared a little later.
const SELECT = `SELECT h.id AS handover, h.run, h.details, h.handed_at, h.waiting_since, h.due_at, h.is_unanswered, h.outcome,
    h.closing_run, t.owner AS taker, t.name AS taker_name, s.key, s.id, s.owner, s.title, s.created_at AS "createdAt",
    s.updated_at AS "updatedAt"
  FROM handovers h JOIN sessions s ON s.key = h.session LEFT JOIN handover_takers t ON t.handover = h.id`;

function toHandover(row: Row): StoredHandover {
  const { key, id, owner, title, createdAt, updatedAt } = row;
  return {
    details: JSON.parse(row.details),
    id: row.handover,
    session: { key, id, owner, title, createdAt, updatedAt },
    run: row.run,
    handedAt: row.handed_at,
    waitingSince: row.waiting_since ?? undefined,
    dueAt: row.due_at ?? undefined,
    isUnanswered: !!row.is_unanswered,
    taker: row.taker ? { owner: row.taker, name: JSON.parse(row.taker_name) } : undefined,
    end: row.outcome ? { outcome: row.outcome, runId: row.closing_run } : undefined,
  };
}

/** Each has a lane of its own, since one that sleeps until its deadline would hold up the next. */
const jobFor = (session: SessionKey, owner: string): NewJob => ({
  queue: QUEUE,
  lane: newId(QUEUE),
  owner,
  payload: session,
});

export class HandoverStore {
  readonly #store: Store;
  readonly #timeoutMs: number;

  constructor(store: Store, timeoutMs: number) {
    this.#store = store;
    this.#timeoutMs = timeoutMs;
  }

  async of(session: SessionKey): Promise<StoredHandover | undefined> {
    const row = await this.#store.sql.get<Row>(`${SELECT} WHERE h.session = ?`, session);
    return row && toHandover(row);
  }

  /** Those that have not ended, oldest first. */
  list(reach: Reach, after: [number, string], limit: number): Promise<StoredHandover[]> {
    return this.#open(reach, "(h.handed_at, h.id) > (?, ?) ORDER BY h.handed_at, h.id LIMIT ?", ...after, limit);
  }

  named(reach: Reach, sessionId: string): Promise<StoredHandover[]> {
    return this.#open(reach, "s.id = ?", sessionId);
  }

  withFile(reach: Reach, fileId: string): Promise<StoredHandover[]> {
    return this.#open(reach, "EXISTS (SELECT 1 FROM session_files WHERE session = h.session AND file = ?)", fileId);
  }

  /** Durable. Changes nothing if the session is handed over already. */
  begin({ id: runId, session, caller }: RunRecord, callId: string, summary: string): Promise<void> {
    const { sql, jobs, roster } = this.#store;
    const { id, name, tenant } = caller.user;
    const details: StoredHandover["details"] = {
      summary,
      user: { id, name, tenant },
      gateway: originOf(caller)?.gateway,
      isShared: isInSharedThread(caller.user) || undefined,
    };
    return sql.write(true, async (tx) => {
      await checkRunExists(tx, runId);
      const now = Date.now();
      const isNew = await tx.get(
        `INSERT INTO handovers (id, session, run, deployment, owner, tenant, details, handed_at, waiting_since, due_at,
          is_unanswered) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING RETURNING 1`,
        ...[callId, session, runId, roster.deployment, caller.owner, tenant ?? ""],
        ...[JSON.stringify(details), now, now, now + this.#timeoutMs],
      );
      if (isNew) await jobs.addIn(tx, [jobFor(session, caller.owner)]);
    });
  }

  /** Notes that the user has written in this run. If staff had the last word, a new wait begins. */
  hear(known: StoredHandover, runId: string): Promise<StoredHandover | undefined> {
    return this.#change(known, async (tx, { id, session, dueAt, end }) => {
      tx.run("UPDATE handovers SET run = ?, is_unanswered = 1 WHERE id = ?", runId, id);
      if (dueAt || end) return;
      const now = Date.now();
      tx.run("UPDATE handovers SET waiting_since = ?, due_at = ? WHERE id = ?", now, now + this.#timeoutMs, id);
      await this.#store.jobs.addIn(tx, [jobFor(session.key, session.owner)]);
    });
  }

  /** Changes nothing if the handover has ended, or somebody has it already. */
  take(known: StoredHandover, { owner, name }: Taker): Promise<StoredHandover | undefined> {
    return this.#change(known, (tx, { id, run, taker, end }) => {
      if (!end && !taker)
        tx.run("INSERT INTO handover_takers VALUES (?, ?, ?, ?)", id, run, owner, JSON.stringify(name));
    });
  }

  /** Ends the user's wait. It is for when a reply reaches the log, since one that is lost or held up has ended nothing. */
  async answer(known: StoredHandover): Promise<void> {
    const sql = "UPDATE handovers SET waiting_since = NULL, due_at = NULL, is_unanswered = 0 WHERE id = ?";
    await this.#change(known, (tx, { id }) => tx.run(sql, id));
  }

  /** Changes nothing if it has ended already, or `isDue` no longer holds. */
  end(
    known: StoredHandover,
    outcome: Outcome,
    isDue: (present: StoredHandover) => boolean,
  ): Promise<StoredHandover | undefined> {
    return this.#change(known, async (tx, present) => {
      if (present.end || !isDue(present)) return;
      const { id, session, isUnanswered } = present;
      const sql = "UPDATE handovers SET outcome = ?, closing_run = ?, due_at = NULL, is_unanswered = ? WHERE id = ?";
      tx.run(sql, outcome, newId("run"), Number(isUnanswered && outcome === "expired"), id);
      await this.#store.jobs.addIn(tx, [jobFor(session.key, session.owner)]);
    });
  }

  /** Durable. */
  forget({ id }: StoredHandover): Promise<void> {
    return this.#store.sql.write(true, (tx) => {
      tx.exclude(`handover ${id}`);
      tx.run("DELETE FROM handovers WHERE id = ?", id);
      tx.run("DELETE FROM handover_takers WHERE handover = ?", id);
    });
  }

  async #open(reach: Reach, condition: string, ...values: Value[]): Promise<StoredHandover[]> {
    const { sql, roster } = this.#store;
    const [within, ...who] =
      reach.of === "all"
        ? [""]
        : reach.of === "tenant"
          ? ["h.tenant = ? AND", reach.tenant]
          : ["h.owner = ? AND", reach.owner];
    const query = `${SELECT} WHERE h.deployment = ? AND h.outcome IS NULL AND ${within} ${condition}`;
    return (await sql.all<Row>(query, roster.deployment, ...who, ...values)).map(toHandover);
  }

  /** Durable. `work` sees the handover as it is now, and nobody else changes it meanwhile. Resolves to what has become of it. */
  #change(
    { id }: StoredHandover,
    work: (tx: Writer, present: StoredHandover) => Promise<void> | void,
  ): Promise<StoredHandover | undefined> {
    return this.#store.sql.write(true, async (tx) => {
      const read = (): Promise<Row | undefined> => tx.get(`${SELECT} WHERE h.id = ?`, id);
      tx.exclude(`handover ${id}`);
      const before = await read();
      if (before) await work(tx, toHandover(before));
      const after = await read();
      return after && toHandover(after);
    });
  }
}
