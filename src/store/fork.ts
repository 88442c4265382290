// A log is copied in pieces, into a session that nothing lists or finds. The last transaction gives that its name.
import { AgentfoldError } from "../core/errors/error.ts";
import type { SessionRecord } from "../engine/store/store.ts";
import type { Caller } from "../runtime/access/rules.ts";
import { type Entry, filesOf, innermost } from "../runtime/log/entries.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { fitting, inPieces } from "./pieces.ts";
import { lockSession, setTitle } from "./rows.ts";
import { SAID } from "./search-terms.ts";
import { clearSessions, deleteSessions } from "./session-deletion.ts";
import { newSessionKey } from "./session-keys.ts";
import { parseEntry } from "./stored-entry.ts";

/** No client's id holds a control character. */
const DRAFT = "\u0001fork ";
const ABANDONED_MS = 10 * 60_000;
const ROWS_AT_ONCE = 400;

async function lockBoth(tx: Transaction, ...sessions: SessionKey[]): Promise<void> {
  for (const session of sessions)
    if (!(await lockSession(tx, session))) throw new AgentfoldError("not-found", "The session has been deleted.");
}

async function checkIdIsFree(db: Reader, id: string, owner: string): Promise<void> {
  if (await db.get("SELECT 1 FROM sessions WHERE id = ? AND owner = ?", id, owner))
    throw new AgentfoldError("session-exists", "You already have a session with that id.");
}

function fileIdsIn(whole: Entry): string[] {
  const entry = innermost(whole);
  if (entry.type === "run.started") return filesOf(entry).map(({ id }) => id);
  return entry.type === "file.created" ? [entry.file.id] : [];
}

/** Resolves to whether there is more to copy. */
async function copySome(tx: Transaction, source: SessionKey, draft: SessionKey, end: number): Promise<boolean> {
  await lockBoth(tx, source, draft);
  const sizes = `SELECT position, octet_length(entry) AS size FROM log WHERE session = ? AND position <= ?
    AND position > (SELECT coalesce(max(position), 0) FROM log WHERE session = ?) ORDER BY position LIMIT ${ROWS_AT_ONCE}`;
  const rows = fitting(await tx.all<{ position: number; size: number }>(sizes, source, end, draft));
  const [first, last] = [rows[0]?.position ?? 0, rows.at(-1)?.position ?? 0];
  const piece = "FROM log WHERE session = ? AND position BETWEEN ? AND ?";
  const copy = `INSERT INTO log (session, position, at, type, entry) SELECT ?, position, at, type, entry ${piece} ORDER BY position`;
  tx.run(copy, draft, source, first, last);
  const telling = `SELECT position, at, entry ${piece} AND (${SAID} OR type IN ('file.created', 'delegated'))`;
  const stored = await tx.all<{ position: number; at: number; entry: string }>(telling, source, first, last);
  const entries = stored.map((row) => ({ ...row, entry: parseEntry(row.entry) }));
  for (const logged of entries) tx.search.add(tx, draft, logged);
  const link = `INSERT INTO session_files SELECT CAST(? AS BIGINT), file FROM session_files WHERE session = ? AND file = ANY(?)
    ON CONFLICT DO NOTHING`;
  tx.run(
    link,
    draft,
    source,
    entries.flatMap(({ entry }) => fileIdsIn(entry)),
  );
  tx.run("UPDATE sessions SET updated_at = ? WHERE key = ?", Date.now(), draft);
  return rows.length > 0 && last < end;
}

const discard = async (db: Database, drafts: SessionKey[]): Promise<unknown> =>
  clearSessions(db, await db.write(false, (tx) => deleteSessions(tx, drafts)));

export async function fork(
  db: Database,
  source: SessionRecord,
  end: number,
  id: string,
  { owner, user }: Caller,
): Promise<SessionRecord> {
  const [key, createdAt] = [newSessionKey(), Date.now()];
  await db.write(false, async (tx) => {
    await lockBoth(tx, source.key);
    await checkIdIsFree(tx, id, owner);
    const sql = `INSERT INTO sessions (key, id, owner, tenant, title, created_at, updated_at, format, deployment)
      VALUES (?, ?, ?, ?, '', ?, ?, (SELECT format FROM sessions WHERE key = ?),
        (SELECT deployment FROM sessions WHERE key = ?))`;
    tx.run(sql, key, DRAFT + key, owner, user.tenant ?? null, createdAt, createdAt, source.key, source.key);
  });
  try {
    await inPieces(db, (tx) => copySome(tx, source.key, key, end));
    return await db.write(true, async (tx) => {
      await lockBoth(tx, source.key, key);
      await checkIdIsFree(tx, id, owner);
      const updatedAt = Date.now();
      const files =
        "INSERT INTO workspace_files SELECT ?, path, part, stamp, data FROM workspace_files WHERE session = ?";
      tx.run(files, key, source.key);
      const uploads =
        "INSERT INTO workspace_uploads SELECT ?, path, file, size, time FROM workspace_uploads WHERE session = ?";
      tx.run(uploads, key, source.key);
      const links = "INSERT INTO session_files SELECT session, file FROM workspace_uploads WHERE session = ?";
      tx.run(`${links} ON CONFLICT DO NOTHING`, key);
      tx.run("UPDATE sessions SET id = ?, updated_at = ? WHERE key = ?", id, updatedAt, key);
      await setTitle(tx, key, source.title);
      return { key, id, owner, title: source.title, createdAt, updatedAt };
    });
  } catch (error) {
    // If this fails too, housekeeping finds the draft.
    await discard(db, [key]).catch(() => {});
    throw error;
  }
}

/** Those of processes that died while they copied. */
export async function discardAbandonedForks(db: Database): Promise<void> {
  const sql = "SELECT key FROM sessions WHERE id > ? AND id < ? AND +updated_at < ?";
  const drafts = await db.all<{ key: SessionKey }>(sql, DRAFT, `${DRAFT}~`, Date.now() - ABANDONED_MS);
  if (drafts.length)
    await discard(
      db,
      drafts.map(({ key }) => key),
    );
}
