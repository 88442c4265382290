import { setTimeout as sleep } from "node:timers/promises";
import { isSqliteError } from "../../core/system/sqlite-driver.ts";

export const LONGEST_WAIT_MS = 10_000;
const RETRY_MS = 2;

/** Tries again while another connection holds a lock. SQLite's own `busy_timeout` would block the event loop. */
export async function whenFree<Result>(attempt: () => Result): Promise<Result> {
  for (const deadline = performance.now() + LONGEST_WAIT_MS; ; await sleep(RETRY_MS)) {
    try {
      return attempt();
    } catch (error) {
      if (!isSqliteError(error, "busy") || performance.now() > deadline) throw error;
    }
  }
}
