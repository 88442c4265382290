import type { Sql } from "../../engine/store/tables.ts";

/** JSON that one request leaves for a later one, which any process may get. */
export interface TicketStore {
  /** A key that exists changes nothing. The ticket is deleted with its `owner`. */
  put(key: string, value: unknown, expiresAt: number, owner?: string): Promise<void>;
  /** Durable. Only the first to ask gets the value. */
  take(key: string): Promise<unknown>;
}

export function createTicketStore(db: Sql): TicketStore {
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
