import { SMALL_BYTES } from "../core/system/byte-budget.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Reader } from "./database.ts";

const BYTES_A_CLAIM = 8 * 1024 * 1024;

const SIZES = `SELECT key, coalesce((SELECT sum(octet_length(entry)) FROM inbox WHERE session = sessions.key), 0) +
  CASE WHEN open_run IS NULL THEN coalesce((SELECT octet_length(request) FROM runs INDEXED BY runs_queued
    WHERE session = sessions.key AND request IS NOT NULL ORDER BY start_at, rowid LIMIT 1), 0) ELSE 0 END AS size
  FROM sessions WHERE key = ANY(?)`;

/** A claim reads each session's next message and inbox. So it leaves some of the large ones for the next claim. */
export async function fittingOneClaim<Due extends { key: SessionKey }>(db: Reader, due: Due[]): Promise<Due[]> {
  if (due.length < 2) return due;
  const keys = due.map(({ key }) => key);
  const sizes = new Map(
    (await db.all<{ key: SessionKey; size: number }>(SIZES, keys)).map(({ key, size }) => [key, size]),
  );
  let taken = 0;
  return due.filter(({ key }) => {
    const size = sizes.get(key) ?? 0;
    if (size < SMALL_BYTES) return true;
    if (taken && taken + size > BYTES_A_CLAIM) return false;
    taken += size;
    return true;
  });
}
