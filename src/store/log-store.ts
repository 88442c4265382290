// A query for many rows leaves the large ones out, and each of those is then read by itself. Both databases know a
// value's length without reading it.
import { pacer } from "../core/system/pacer.ts";
import type { Logged, QueuedRun } from "../runtime/log/entries.ts";
import type { LogStore } from "../runtime/store/log-store.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Reader, Value } from "./database.ts";
import { parseEntry } from "./stored-entry.ts";

const ROWS_AT_ONCE = 250;
const END = Number.MAX_SAFE_INTEGER;

const ifSmall = (column: string, bytes: number): string =>
  `CASE WHEN octet_length(${column}) <= ${bytes} THEN ${column} END AS json`;

const RANGE = "FROM log WHERE session = ? AND position > ? AND position <= ?";
const PAGE = `SELECT position, at, ${ifSmall("entry", 16_384)} ${RANGE}`;
const ENTRY = "SELECT entry AS json FROM log WHERE session = ? AND position = ?";
const QUEUE = "FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL";
// The run may have started since it was listed.
const REQUEST = `SELECT coalesce(request, (SELECT entry FROM log WHERE session = runs.session AND position = first_position))
  AS json FROM runs WHERE id = ?`;

/** A condition on a row of the inbox, which has no column for the type. */
export const IS_STEERING = `entry LIKE '{"type":"steered"%'`;
const UNREAD = `SELECT id, entry, (SELECT max(position) FROM log WHERE session = ?1) AS position FROM inbox
  WHERE session = ?1 AND ${IS_STEERING} ORDER BY id`;

type Stored = { json: string | null };

export async function* readLog(
  db: Reader,
  session: SessionKey,
  { after = 0, upTo = END, types }: Parameters<LogStore["read"]>[1] = {},
): AsyncGenerator<Logged> {
  const sql = `${PAGE} ${types ? "AND type = ANY(?)" : ""} ORDER BY position LIMIT ${ROWS_AT_ONCE}`;
  const pause = pacer();
  for (let last = after; ; ) {
    const rows = await db.all<Omit<Logged, "entry"> & Stored>(sql, session, last, upTo, ...(types ? [types] : []));
    for (const { position, at, json } of rows) {
      await pause();
      const text = json ?? (await db.get<Stored>(ENTRY, session, position))?.json;
      if (!text) return;
      yield { position, at, entry: parseEntry(text) };
      last = position;
    }
    if (rows.length < ROWS_AT_ONCE) return;
  }
}

async function* withRequests(db: Reader, rows: (Omit<QueuedRun, "request"> & Stored)[]): AsyncGenerator<QueuedRun> {
  const pause = pacer();
  for (const { id, startAt, json } of rows) {
    await pause();
    const text = json ?? (await db.get<Stored>(REQUEST, id))?.json;
    if (text) yield { id, startAt, request: JSON.parse(text) };
  }
}

export function createLogStore(db: Reader): LogStore {
  const sumOf = async (column: string, rows: string, ...values: Value[]): Promise<number> =>
    (await db.get<{ bytes: number | null }>(`SELECT sum(octet_length(${column})) AS bytes ${rows}`, ...values))
      ?.bytes ?? 0;
  return {
    read: (session, range) => readLog(db, session, range),
    async queued(session) {
      const sql = `SELECT id, start_at AS "startAt", ${ifSmall("request", 4096)} ${QUEUE} ORDER BY start_at, rowid`;
      return withRequests(db, await db.all(sql, session));
    },
    async unread(session) {
      const rows = await db.all<{ entry: string; position: number }>(UNREAD, session);
      return rows[0] && { texts: rows.map(({ entry }) => JSON.parse(entry).text), after: rows[0].position };
    },
    bytes: (session, { after = 0, upTo = END } = {}) => sumOf("entry", RANGE, session, after, upTo),
    bytesOfRun: (runId) =>
      sumOf(
        "entry",
        `FROM runs JOIN log ON log.session = runs.session AND position BETWEEN first_position AND coalesce(last_position, ${END})
          WHERE runs.id = ?`,
        runId,
      ),
    bytesQueued: (session) => sumOf("request", QUEUE, session),
  };
}
