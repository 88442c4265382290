// A store remembers what it has deleted, so that a restore does not bring it back. A record is a kind, a time and an
// id that says nothing: a random one, or else a digest.
import { createHash } from "node:crypto";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Transaction } from "./database.ts";

/** Of a row of `sessions`. The time tells apart the sessions to which stores of format 2 gave the same key. */
export const SESSION_IDENTITY = "CAST(key AS TEXT) || '-' || CAST(created_at AS TEXT)";

/** Finds the record of the session whose key is `?1`, as text. */
export const SESSION_DELETION = "kind = 'session' AND id > ?1 || '-' AND id < ?1 || '.'";

/** The id of what has only a name, such as a user or a credential. */
export const digestOf = (...names: string[]): string =>
  createHash("sha256").update(JSON.stringify(names)).digest("base64url").slice(0, 16);

/** Call it while the session's row is still there. */
export function recordSessionDeletion(tx: Transaction, session: SessionKey): void {
  const values = `SELECT 'session', ${SESSION_IDENTITY}, CAST(? AS BIGINT) FROM sessions WHERE key = ?`;
  tx.run(
    `INSERT INTO deletions (kind, id, at) ${values} ON CONFLICT (kind, id) DO UPDATE SET at = excluded.at`,
    Date.now(),
    session,
  );
}
