// Long work as a series of short transactions, so that neither the event loop nor the write lock is held for long.
import { setTimeout as sleep } from "node:timers/promises";
import type { Database, Transaction } from "./database.ts";

/** How long housekeeping goes on with one job before the others get their turn. */
export const TIDYING_MS = 900;

const BYTES_AT_ONCE = 2 * 1024 * 1024;
/** Long enough for another process that waits for SQLite's write lock to get it. */
const PAUSE_MS = 4;

const lastPieces = new WeakMap<Database, Promise<unknown>>();

/** Repeats `piece` while it resolves to true. Resolves to false if `deadline`, on `performance`'s clock, came first. */
export async function inPieces(
  db: Database,
  piece: (tx: Transaction) => Promise<boolean>,
  { deadline = Infinity, afterCommit }: { deadline?: number; afterCommit?(): void } = {},
): Promise<boolean> {
  while (performance.now() < deadline) {
    // One at a time, or the pieces of many requests would share one long transaction.
    const write = async (): Promise<boolean> => {
      const isUnfinished = await db.write(false, piece);
      afterCommit?.();
      return isUnfinished && sleep(PAUSE_MS, true);
    };
    const hasMore = lastPieces.get(db)?.then(write, write) ?? write();
    lastPieces.set(db, hasMore);
    if (!(await hasMore)) return true;
  }
  return false;
}

/** The first rows that one transaction can go through, and at least one. */
export function fitting<Row extends { size: number }>(rows: Row[]): Row[] {
  let bytes = 0;
  return rows.filter(({ size }, index) => {
    bytes += size;
    return !index || bytes <= BYTES_AT_ONCE;
  });
}
