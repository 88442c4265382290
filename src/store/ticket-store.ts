import type { TicketStore } from "../runtime/store/store.ts";
import type { Database } from "./database.ts";

export function createTicketStore(db: Database): TicketStore {
  return {
    put: (key, value, expiresAt, owner) =>
      db.write(false, (tx) => {
        const sql = "INSERT INTO tickets VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        tx.run(sql, key, JSON.stringify(value), expiresAt, owner ?? null);
      }),
    async take(key) {
      const sql = "DELETE FROM tickets WHERE key = ? AND expires_at > ? RETURNING value";
      const row = await db.write(true, (tx) => tx.get<{ value: string }>(sql, key, Date.now()));
      return row && JSON.parse(row.value);
    },
  };
}
