import { AgentfoldError } from "../core/errors/error.ts";
import { filesOf, startEntry } from "../runtime/log/entries.ts";
import { mayRunAtSide, SIDE_MARK, withoutSideMark } from "../runtime/store/side-session.ts";
import type { Lease, NewRun, RunRecord, RunStore } from "../runtime/store/store.ts";
import type { Holders, Transaction } from "./database.ts";
import { checkRoomForFiles, insertFile, linkFile } from "./file-store.ts";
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

const count = async (tx: Transaction, sql: string, ...values: number[]): Promise<number> =>
  (await tx.get<{ n: number | null }>(sql, ...values))?.n ?? 0;

export const nextPosition = async (tx: Transaction, session: number): Promise<number> =>
  (await count(tx, "SELECT max(position) AS n FROM log WHERE session = ?", session)) + 1;

async function checkRoomInQueue(
  tx: Transaction,
  session: SessionRow | undefined,
  { queuedRuns, queuedMessages }: Options,
): Promise<void> {
  if ((await count(tx, "SELECT queued AS n FROM counters")) >= queuedRuns) {
    throw new AgentfoldError(
      "queue-full",
      `${queuedRuns} runs are queued already (limits.queuedRuns). Try again later.`,
    );
  }
  const inSession = "SELECT count(*) AS n FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL";
  if (session && (await count(tx, inSession, session.key)) >= queuedMessages) {
    const message = `${queuedMessages} messages are queued in this session already (limits.queuedMessages). Try again later.`;
    throw new AgentfoldError("queue-full", message);
  }
}

async function touchSession(
  tx: Transaction,
  run: NewRun,
  found: SessionRow | undefined,
  holder: string | null,
  now: number,
): Promise<number> {
  const { sessionId, caller, request } = run;
  const [openRun, isBackground] = [holder && run.id, Number(run.isBackground)];
  const title = run.isAside || (found && !found.is_untitled) ? "" : titleOf(request);
  if (!found) {
    const sql = `INSERT INTO sessions (id, owner, tenant, title, created_at, updated_at, open_run, holder, epoch, is_background)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, ?) RETURNING key`;
    const tenant = caller.user.tenant ?? null;
    const values = [sessionId, caller.owner, tenant, title, now, now, openRun, holder, isBackground];
    return ((await tx.get(sql, ...values)) as SessionRow).key;
  }
  if (title) tx.run("UPDATE sessions SET title = ? WHERE key = ?", title, found.key);
  if (!holder) tx.run("UPDATE sessions SET updated_at = ? WHERE key = ?", now, found.key);
  else {
    const sql = `UPDATE sessions SET updated_at = ?, open_run = ?, holder = ?, epoch = epoch + 1, wake_at = NULL,
      is_background = ? WHERE key = ?`;
    tx.run(sql, now, openRun, holder, isBackground, found.key);
  }
  return found.key;
}

/** Stores a run: started and leased if nothing is in its way, and otherwise queued. */
export async function submit(
  tx: Transaction,
  holders: Holders,
  run: NewRun,
  options: Options,
): Promise<{ run: RunRecord; lease?: Lease }> {
  const { id, sessionId, caller, request, idempotencyKey, isBackground } = run;
  const earlier = idempotencyKey !== undefined && (await tx.get<RunRow>(RUN_BY_KEY, caller.owner, idempotencyKey));
  if (earlier) return { run: toRunRecord(earlier) };

  const now = Date.now();
  const startAt = Math.max(run.startAt ?? now, now);
  const sql =
    "SELECT key, open_run, wake_at, epoch, (title = '' AND is_title_indexed = 0) AS is_untitled FROM sessions WHERE id = ? AND owner = ? FOR UPDATE";
  const found = await tx.get<SessionRow>(sql, sessionId, caller.owner);
  const isBusy = found && (found.open_run || (found.wake_at ?? Infinity) <= now);
  if (isBusy && mayRunAtSide(run) && !sessionId.endsWith(SIDE_MARK))
    return submit(tx, holders, { ...run, sessionId: sessionId + SIDE_MARK }, options);
  const startsNow = options.start && startAt === now && !isBusy;
  if (!startsNow) await checkRoomInQueue(tx, found, options);
  if (run.uploads.length) await checkRoomForFiles(tx, caller, run.uploads, options);

  const session = await touchSession(tx, run, found, startsNow ? holders.enlist() : null, now);
  for (const file of run.uploads) insertFile(tx, file, caller);
  for (const file of filesOf(request)) linkFile(tx, session, file.id);
  const position = startsNow && found ? await nextPosition(tx, session) : 1;
  const status = startsNow ? "running" : "queued";
  tx.run(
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
  const record: RunRecord = { id, session, sessionId: withoutSideMark(sessionId), caller, status, startAt };
  if (!startsNow) {
    tx.run("UPDATE counters SET queued = queued + 1");
    if (!found?.open_run) await scheduleQueue(tx, session);
    tx.touch(session);
    return { run: record };
  }
  const started = { position, at: now, entry: startEntry(id, request) };
  appendToLog(tx, session, started);
  const epoch = (found?.epoch ?? 0) + 1;
  return { run: record, lease: { session, epoch, run: record, started, inbox: [], isBackground, crashes: 0 } };
}
