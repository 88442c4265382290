import type { ApprovalStore, StoredApproval } from "../engine/store/store.ts";
import type { Database, Reader } from "./database.ts";
import { wordedFor } from "./deployments/formats.ts";
import { lockSessionOf, postToInbox, type RunRow, runRow, toRunRecord } from "./rows.ts";

interface WaitRow {
  id: string;
  session: number;
  run: string;
  is_pending: number;
  deciders: string;
  created_at: number;
  expires_at: number;
  details: string;
}

/** Larger ones are read one by one, as far as the page goes. */
const SMALL_DETAILS = 4096;

const MAY_DECIDE = {
  sqlite:
    "deciders ->> 'barred' IS NOT ? AND EXISTS (SELECT 1 FROM json_each(deciders, '$.keys') WHERE value = ANY(?))",
  postgres: "deciders::jsonb ->> 'barred' IS DISTINCT FROM ? AND jsonb_exists_any(deciders::jsonb -> 'keys', ?)",
};

const toApproval = async (db: Reader, row: WaitRow): Promise<StoredApproval> => ({
  ...JSON.parse(row.details),
  id: row.id,
  run: toRunRecord((await runRow(db, row.run)) as RunRow),
  deciders: JSON.parse(row.deciders),
  isPending: row.is_pending === 1 && row.expires_at > Date.now(),
  requestedAt: row.created_at,
  expiresAt: row.expires_at,
});

const find = (db: Reader, id: string): Promise<WaitRow | undefined> => db.get("SELECT * FROM waits WHERE id = ?", id);

export function createApprovalStore(db: Database): ApprovalStore {
  return {
    get: (id) =>
      db.read(async (reader) => {
        const row = await find(reader, id);
        return row && toApproval(reader, row);
      }),
    pending: ({ keys, owner, after = "", limit, mostBytes = Infinity }) =>
      db.read(async (reader) => {
        const sql = `SELECT id, run, is_pending, deciders, created_at, expires_at,
          CASE WHEN octet_length(details) <= ${SMALL_DETAILS} THEN details ELSE '' END AS details
          FROM waits INDEXED BY waits_pending WHERE is_pending = 1 AND id > ? AND expires_at > ?
          AND ${MAY_DECIDE[db.dialect]} ORDER BY id LIMIT ?`;
        const rows = await reader.all<WaitRow>(sql, after, Date.now(), owner, keys, limit);
        let [count, bytes] = [0, 0];
        for (const row of rows) {
          if (bytes > mostBytes) break;
          row.details ||= ((await find(reader, row.id)) as WaitRow).details;
          bytes += row.details.length;
          count++;
        }
        const approvals = await Promise.all(rows.slice(0, count).map((row) => toApproval(reader, row)));
        return approvals.map((approval, index) => ({ ...approval, hasNext: index + 1 < rows.length }));
      }),
    resolve: (resolution) =>
      db.write(true, async (tx) => {
        lockSessionOf(tx, "waits", resolution.id);
        const row = await find(tx, resolution.id);
        if (!row?.is_pending || (resolution.outcome !== "expired" && row.expires_at <= resolution.at)) return false;
        tx.run("UPDATE waits SET is_pending = 0 WHERE id = ?", row.id);
        postToInbox(tx, (await runRow(tx, row.run)) as RunRow, await wordedFor(tx, row.session, resolution));
        return true;
      }),
  };
}
