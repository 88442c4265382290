import type { ApprovalStore, StoredApproval } from "../runtime/store.ts";
import type { Database } from "./database.ts";
import { postToInbox, type RunRow, runRow, toRunRecord } from "./rows.ts";

interface WaitRow {
  id: string;
  run: string;
  is_pending: number;
  deciders: string;
  created_at: number;
  expires_at: number;
  details: string;
}

export function createApprovalStore(db: Database): ApprovalStore {
  const toApproval = (row: WaitRow): StoredApproval => ({
    ...JSON.parse(row.details),
    id: row.id,
    run: toRunRecord(runRow(db, row.run) as RunRow),
    deciders: JSON.parse(row.deciders),
    isPending: row.is_pending === 1 && row.expires_at > Date.now(),
    requestedAt: row.created_at,
    expiresAt: row.expires_at,
  });
  const find = (id: string): WaitRow | undefined => db.get("SELECT * FROM waits WHERE id = ?", id);

  return {
    get: async (id) =>
      db.read(() => {
        const row = find(id);
        return row && toApproval(row);
      }),
    pending: async ({ keys, owner, after = "", limit }) =>
      db.read(() =>
        db
          .all<WaitRow>(
            `SELECT * FROM waits INDEXED BY waits_pending WHERE is_pending = 1 AND id > ?
              AND expires_at > ? AND deciders ->> 'barred' IS NOT ?
              AND EXISTS (SELECT 1 FROM json_each(deciders, '$.keys') WHERE value IN (SELECT value FROM json_each(?)))
              ORDER BY id LIMIT ?`,
            after,
            Date.now(),
            owner,
            JSON.stringify(keys),
            limit,
          )
          .map(toApproval),
      ),
    decide: (decision) =>
      db.write(true, () => {
        const row = find(decision.id);
        if (!row?.is_pending || (decision.decision !== "expire" && row.expires_at <= decision.decidedAt)) return false;
        db.run("UPDATE waits SET is_pending = 0 WHERE id = ?", row.id);
        postToInbox(db, runRow(db, row.run) as RunRow, decision);
        return true;
      }),
  };
}
