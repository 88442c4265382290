import { BLOCKED_CRASHES } from "../../runtime/runs/crashed-run.ts";
import { openDatabase, type StorePlace } from "../../store/open-store.ts";

/** Called in the watchdog's thread, just before it ends the process, so that no other process repeats the call. */
export async function markAsBlocking(place: StorePlace, runId: string): Promise<void> {
  const db = await openDatabase(place);
  const sql =
    "UPDATE sessions SET crashes = crashes + ?1 WHERE key = (SELECT session FROM runs WHERE id = ?2) AND open_run = ?2";
  await db.write(false, (tx) => tx.run(sql, BLOCKED_CRASHES, runId));
}
