import { AgentfoldError } from "../core/errors.ts";
import { filesOf } from "../runtime/log-entry.ts";
import { type Lease, type NewRun, type RunRecord, type RunStore, startEntry } from "../runtime/store.ts";
import type { Database } from "./database.ts";
import { insertFile, linkFile } from "./file-store.ts";
import type { Holders } from "./holders.ts";
import { appendToLog, RUN_BY_KEY, type RunRow, scheduleQueue, toRunRecord } from "./rows.ts";

type Options = Parameters<RunStore["submit"]>[1];

interface SessionRow {
  key: number;
  open_run: string | null;
  wake_at: number | null;
  epoch: number;
  is_untitled: number;
}

const titleOf = ({ text, files }: NewRun["request"]): string =>
  (text.trim() || files?.[0]?.name || "")
    .slice(0, 80)
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, " ");

export const nextPosition = (db: Database, session: number): number =>
  (db.get<{ last: number | null }>("SELECT max(position) AS last FROM log WHERE session = ?", session)?.last ?? 0) + 1;

function checkRoomInQueue(
  db: Database,
  session: SessionRow | undefined,
  { queuedRuns, queuedMessages }: Options,
): void {
  const count = (sql: string, ...values: number[]): number => db.get<{ n: number }>(sql, ...values)?.n ?? 0;
  if (count("SELECT queued AS n FROM counters") >= queuedRuns) {
    throw new AgentfoldError(
      "queue-full",
      `${queuedRuns} runs are queued already (limits.queuedRuns). Try again later.`,
    );
  }
  const inSession = "SELECT count(*) AS n FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL";
  if (session && count(inSession, session.key) >= queuedMessages) {
    const message = `${queuedMessages} messages are queued in this session already (limits.queuedMessages). Try again later.`;
    throw new AgentfoldError("queue-full", message);
  }
}

function touchSession(
  db: Database,
  run: NewRun,
  found: SessionRow | undefined,
  holder: string | null,
  now: number,
): number {
  const { sessionId, caller, request } = run;
  const [openRun, isBackground] = [holder && run.id, Number(run.isBackground)];
  const title = run.isAside || (found && !found.is_untitled) ? "" : titleOf(request);
  if (!found) {
    const sql = `INSERT INTO sessions (id, owner, tenant, title, created_at, updated_at, open_run, holder, epoch, is_background)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, ?)`;
    const tenant = caller.user.tenant ?? null;
    return db.run(sql, sessionId, caller.owner, tenant, title, now, now, openRun, holder, isBackground).lastInsertRowid;
  }
  if (title) db.run("UPDATE sessions SET title = ? WHERE key = ?", title, found.key);
  if (!holder) db.run("UPDATE sessions SET updated_at = ? WHERE key = ?", now, found.key);
  else {
    const sql = `UPDATE sessions SET updated_at = ?, open_run = ?, holder = ?, epoch = epoch + 1, wake_at = NULL,
      is_background = ? WHERE key = ?`;
    db.run(sql, now, openRun, holder, isBackground, found.key);
  }
  return found.key;
}

/** Stores a run: started and leased if nothing is in its way, and otherwise queued. */
export function submit(
  db: Database,
  holders: Holders,
  run: NewRun,
  options: Options,
): { run: RunRecord; lease?: Lease } {
  const { id, sessionId, caller, request, idempotencyKey, isBackground } = run;
  const earlier = idempotencyKey === undefined ? undefined : db.get<RunRow>(RUN_BY_KEY, caller.owner, idempotencyKey);
  if (earlier) return { run: toRunRecord(earlier) };

  const now = Date.now();
  const startAt = Math.max(run.startAt ?? now, now);
  const sql =
    "SELECT key, open_run, wake_at, epoch, (title = '' AND is_title_indexed = 0) AS is_untitled FROM sessions WHERE id = ? AND owner = ?";
  const found = db.get<SessionRow>(sql, sessionId, caller.owner);
  const startsNow = options.start && startAt === now && !found?.open_run && (found?.wake_at ?? Infinity) > now;
  if (!startsNow) checkRoomInQueue(db, found, options);

  const session = touchSession(db, run, found, startsNow ? holders.enlist() : null, now);
  for (const file of run.uploads) insertFile(db, file, caller);
  for (const file of filesOf(request)) linkFile(db, session, file.id);
  const position = startsNow && found ? nextPosition(db, session) : 1;
  const status = startsNow ? "running" : "queued";
  db.run(
    `INSERT INTO runs (id, session, agent, parent, owner, caller, status, request, idempotency_key, is_background,
      start_at, first_position) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    id,
    session,
    run.agent,
    run.parent ?? null,
    caller.owner,
    JSON.stringify(caller),
    status,
    startsNow ? null : JSON.stringify(request),
    idempotencyKey ?? null,
    Number(isBackground),
    startAt,
    startsNow ? position : null,
  );
  const record: RunRecord = { id, session, sessionId, caller, status, startAt };
  if (!startsNow) {
    db.run("UPDATE counters SET queued = queued + 1");
    if (!found?.open_run) scheduleQueue(db, session);
    return { run: record };
  }
  const started = { position, at: now, entry: startEntry(id, request) };
  appendToLog(db, session, started);
  const epoch = (found?.epoch ?? 0) + 1;
  return { run: record, lease: { session, epoch, run: record, started, inbox: [], isBackground, crashes: 0 } };
}
