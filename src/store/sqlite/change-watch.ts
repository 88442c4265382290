import type { Store } from "../../engine/store/store.ts";
import type { Connection } from "./connection.ts";

const POLL_MS = 100;

/** SQLite has no notifications, but its data version changes whenever another connection commits. */
export function watchChanges(db: Connection, listener: Parameters<Store["watch"]>[0]): NodeJS.Timeout {
  const look = (): { version: number; removals: number; last: number } =>
    db.get(
      `SELECT (SELECT data_version FROM pragma_data_version) AS version, removals,
        coalesce((SELECT max(id) FROM log), 0) AS last FROM counters`,
    ) as never;
  let seen = look();
  return setInterval(() => {
    try {
      const [before, now] = [seen, look()];
      seen = now;
      if (now.version === before.version) return;
      if (now.removals !== before.removals) return listener("all");
      const rows = db.all<{ session: number }>(
        "SELECT DISTINCT +session AS session FROM log WHERE id > ?",
        before.last,
      );
      listener(rows.map(({ session }) => session));
    } catch {
      // Whatever ails the store also fails the sweep for due work, which reports it.
      seen = { ...seen, version: -1, removals: -1 };
    }
  }, POLL_MS).unref();
}
