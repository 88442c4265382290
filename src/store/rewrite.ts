// When SQLite moves rows between pages it leaves pieces of them in the unused middle of a page, even with secure_delete.
// They outlive their rows, and only writing the file anew removes them. That keeps all other writers waiting.
import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import type { Database } from "./database.ts";

/** Up to this size a file is rewritten unasked, and in memory. */
const SMALL_BYTES = 64 * 1024 * 1024;
/** How many times as long as a rewrite took the next one waits, since any user can cause one. */
const REST = 10;

const rewrites = new WeakMap<Database, { notBefore: number; next?: Promise<void> }>();

async function vacuum(db: Database, isSmall: boolean): Promise<void> {
  // No transaction is open at the start of a turn of the event loop.
  await breathe();
  const statements = [`PRAGMA temp_store = ${isSmall ? "MEMORY" : "FILE"}`, "VACUUM", "PRAGMA temp_store = DEFAULT"];
  await Promise.all(statements.map((sql) => db.get(sql)));
}

/** Resolves to false if the file is large and was therefore left as it is. */
export async function rewriteFile(db: Database, evenIfLarge: boolean): Promise<boolean> {
  if (db.dialect !== "sqlite") return true;
  const sql =
    "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
  const isSmall = ((await db.get<{ bytes: number }>(sql))?.bytes ?? 0) <= SMALL_BYTES;
  if (!isSmall && !evenIfLarge) return false;
  const state = rewrites.get(db) ?? { notBefore: 0 };
  rewrites.set(db, state);
  await (state.next ??= sleep(Math.max(0, state.notBefore - performance.now())).then(async () => {
    const start = performance.now();
    await vacuum(db, isSmall).finally(() => {
      state.next = undefined;
      state.notBefore = performance.now() + REST * (performance.now() - start);
    });
  }));
  await db.eraseHistory();
  return true;
}
