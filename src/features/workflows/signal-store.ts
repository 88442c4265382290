// A signal is taken in the transaction that finds it and its receiver together, whichever of them came first. The
// receiver then reads it, as often as crashes make it, by the id of its call.
import type { SignalReceipt } from "../../core/api/workflow.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Reader, Writer } from "../../engine/store/tables.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { digestOfToken } from "./callback-token.ts";
import { KEPT_MS } from "./tables.ts";

export interface Signal {
  key: string;
  value: unknown;
  tenant: string | undefined;
  runId?: string;
  /** The sender and their idempotency key. */
  sentAs?: string;
}

interface Receiver {
  run: RunRecord;
  callId: string;
  key: string;
  /** The id of the type that it expects. */
  type?: string;
  until: number;
}

interface ReceiverRow {
  run: string;
  call_id: string;
  type: string | null;
  agent: string;
}

const MOST_KEPT_FOR_RUN = 1000;
const MOST_KEPT_BYTES_FOR_RUN = 64 * 1024 * 1024;
/** In `taken_by`, for a signal that no call is to have. */
const NOBODY = "";

const tenantOf = ({ caller }: RunRecord): string => caller.user.tenant ?? "";

const lockKey = (tx: Writer, tenant: string, key: string): void => tx.exclude(`signal ${tenant} ${key}`);

export class SignalStore {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** The call that would take the signal now: of those that wait for it, the one that began first. */
  receiverOf({ key, tenant = "", runId }: Signal, db: Reader = this.#store.sql): Promise<ReceiverRow | undefined> {
    const [which, value] = this.#receiversFor(runId);
    const sql = `SELECT w.run, w.call_id, w.type, r.agent FROM receivers w CROSS JOIN runs r WHERE r.id = w.run AND w.tenant = ?
      AND w.key = ? AND w.until > ? AND ${which} AND r.status IN ('running', 'waiting') ORDER BY w.call_id LIMIT 1`;
    return db.get(sql, tenant, key, Date.now(), value);
  }

  async receiptOf({ sentAs }: Signal, db: Reader = this.#store.sql): Promise<SignalReceipt | undefined> {
    const row = sentAs && (await db.get<{ receipt: string }>("SELECT receipt FROM signals WHERE sent_as = ?", sentAs));
    return row ? JSON.parse(row.receipt) : undefined;
  }

  /** Durable. Resolves also to the run that it has woken. */
  send(signal: Signal): Promise<{ receipt: SignalReceipt; woken?: RunRecord }> {
    const { key, tenant = "", runId, sentAs } = signal;
    const { sql, runs, roster } = this.#store;
    const value = JSON.stringify(signal.value);
    return sql.write(true, async (tx) => {
      if (sentAs) tx.exclude(`signal sent as ${sentAs}`);
      lockKey(tx, tenant, key);
      const earlier = await this.receiptOf(signal, tx);
      if (earlier) return { receipt: earlier };
      const insert = (receipt: SignalReceipt, takenBy: string | null): SignalReceipt => {
        const run = receipt.runId ?? runId ?? null;
        const about = [newId("signal"), roster.deployment, tenant, key, run, Number(!!runId), takenBy, sentAs ?? null];
        const rest = [JSON.stringify(receipt), Date.now() + KEPT_MS, takenBy === NOBODY ? "null" : value];
        tx.run("INSERT INTO signals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...about, ...rest);
        return receipt;
      };
      let hasWritten = false;
      for (let found = await this.receiverOf(signal, tx); found; found = await this.receiverOf(signal, tx)) {
        const woken = await runs.wakeIn(tx, found.run, found.call_id);
        tx.run("DELETE FROM receivers WHERE run = ? AND key = ?", found.run, key);
        if (woken) return { receipt: insert({ status: "delivered", runId: found.run }, found.call_id), woken };
        hasWritten = true;
      }
      if (await this.#hasTimedOut(tx, signal)) return { receipt: insert({ status: "late" }, NOBODY) };
      if (runId && !hasWritten) await checkRoom(tx, runId, value.length);
      return { receipt: insert({ status: "kept" }, null) };
    });
  }

  /** The signal that the call has been given or can take now. If there is none, the next one is its own, until its time. */
  take({ run, callId, key, type, until }: Receiver): Promise<{ id: string; value: unknown } | undefined> {
    const tenant = tenantOf(run);
    return this.#store.sql.write(false, async (tx) => {
      type Row = { id: string; value: string };
      const now = Date.now();
      lockKey(tx, tenant, key);
      const kept = `SELECT id, value FROM signals WHERE tenant = ?1 AND key = ?2 AND taken_by IS NULL AND expires_at > ?3
        AND (run = ?4 OR run IS NULL AND deployment = ?5) ORDER BY id LIMIT 1`;
      const row =
        (await tx.get<Row>("SELECT id, value FROM signals WHERE run = ? AND taken_by = ?", run.id, callId)) ??
        (await tx.get<Row>(kept, tenant, key, now, run.id, this.#store.roster.deployment));
      tx.run("DELETE FROM receivers WHERE run = ? AND key = ?", run.id, key);
      // A new wait opens the key again, for signals that name no run.
      const timedOut =
        "UPDATE receivers SET is_latest = 0 WHERE tenant = ? AND key = ? AND until <= ? AND is_latest = 1";
      if (row || until > now) tx.run(timedOut, tenant, key, now);
      if (row) tx.run("UPDATE signals SET run = ?, taken_by = ? WHERE id = ?", run.id, callId, row.id);
      else
        tx.run("INSERT INTO receivers VALUES (?, ?, ?, ?, ?, ?, 1)", run.id, key, callId, tenant, type ?? null, until);
      return row && { id: row.id, value: JSON.parse(row.value) };
    });
  }

  drop(id: string): Promise<void> {
    return this.#store.sql.write(false, (tx) =>
      tx.run("UPDATE signals SET taken_by = ?, value = 'null' WHERE id = ?", NOBODY, id),
    );
  }

  /** For calls that will get no result. What was on its way to them is kept for the next who waits. */
  stopWaiting(run: RunRecord, calls: Pick<Receiver, "callId" | "key">[]): Promise<void> {
    return this.#store.sql.write(false, (tx) => {
      for (const { callId, key } of calls.toSorted((a, b) => (a.key < b.key ? -1 : 1))) {
        lockKey(tx, tenantOf(run), key);
        tx.run("DELETE FROM receivers WHERE run = ? AND key = ? AND call_id = ?", run.id, key, callId);
        const sql =
          "UPDATE signals SET taken_by = NULL, run = CASE WHEN is_for_one_run = 1 THEN run END WHERE run = ? AND taken_by = ?";
        tx.run(sql, run.id, callId);
      }
    });
  }

  addCallbacks(runId: string, addresses: { token: string; key: string }[]): Promise<void> {
    return this.#store.sql.write(false, (tx) => {
      for (const { token, key } of addresses)
        tx.run("INSERT INTO callbacks VALUES (?, ?, ?)", digestOfToken(token), runId, key);
    });
  }

  callback(token: string): Promise<{ run: string; key: string } | undefined> {
    return this.#store.sql.get("SELECT run, key FROM callbacks WHERE digest = ?", digestOfToken(token));
  }

  /** The condition on the receivers that a signal can be for, and its parameter. */
  #receiversFor(runId: string | undefined): [condition: string, value: string] {
    return runId ? ["w.run = ?", runId] : ["w.is_latest = 1 AND r.deployment = ?", this.#store.roster.deployment];
  }

  async #hasTimedOut(tx: Writer, { key, tenant = "", runId }: Signal): Promise<boolean> {
    const [which, value] = this.#receiversFor(runId);
    const sql = `SELECT 1 FROM receivers w CROSS JOIN runs r WHERE r.id = w.run AND w.tenant = ? AND w.key = ?
      AND w.until <= ? AND ${which} LIMIT 1`;
    return !!(await tx.get(sql, tenant, key, Date.now(), value));
  }
}

/** Whoever has a callback address could otherwise fill the store. */
async function checkRoom(tx: Writer, runId: string, moreBytes: number): Promise<void> {
  const sql =
    "SELECT count(*) AS count, coalesce(sum(octet_length(value)), 0) AS bytes FROM signals WHERE run = ? AND taken_by IS NULL";
  const { count, bytes } = (await tx.get(sql, runId)) as { count: number; bytes: number };
  if (count < MOST_KEPT_FOR_RUN && Number(bytes) + moreBytes <= MOST_KEPT_BYTES_FOR_RUN) return;
  const message = `A run may have ${MOST_KEPT_FOR_RUN} signals or ${MOST_KEPT_BYTES_FOR_RUN} bytes of them that it has not received. Try again later.`;
  throw new AgentfoldError("queue-full", message);
}
