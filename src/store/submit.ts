import { AgentfoldError } from "../core/errors/error.ts";
import { notFound } from "../core/errors/refusals.ts";
import { oneLine } from "../core/text/one-line.ts";
import type { NewRun, RunStore } from "../engine/store/store.ts";
import { filesOf, startEntry } from "../runtime/log/entries.ts";
import type { Lease, RunRecord } from "../runtime/store/store.ts";
import type { Holders, Reader, Transaction } from "./database.ts";
import { FORMAT, raiseFormat } from "./deployments/formats.ts";
import { checkOwnSession, type Identity } from "./deployments/identity.ts";
import { checkRoomForFiles, insertFile, linkFile } from "./file-store.ts";
import { appendToLog, RUN_BY_KEY, type RunRow, scheduleQueue, toRunRecord } from "./rows.ts";
import { newSessionKey } from "./session-keys.ts";
import { mayRunAtSide, SIDE_MARK, withoutSideMark } from "./side-session.ts";

type Options = Parameters<RunStore["submit"]>[1];

interface SessionRow {
  key: number;
  open_run: string | null;
  wake_at: number | null;
  epoch: number;
  is_untitled: number;
  format: number;
  deployment: string;
}

const titleOf = ({ text, files }: NewRun["request"]): string =>
  oneLine((text.trim() || files?.[0]?.name || "").slice(0, 80));

const count = async (tx: Reader, sql: string, ...values: number[]): Promise<number> =>
  (await tx.get<{ n: number | null }>(sql, ...values))?.n ?? 0;

export const nextPosition = async (tx: Reader, session: number): Promise<number> =>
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

/**
 * Whether the session has work that goes before a new run. What a node with a faster clock has queued there is made
 * due by this one's clock, so that the order of arrival holds.
 */
async function hasWorkAhead(tx: Transaction, { key, open_run, wake_at }: SessionRow, now: number): Promise<boolean> {
  if (!open_run && wake_at === null) return false;
  const sql = `UPDATE runs INDEXED BY runs_queued SET start_at = ?1
    WHERE session = ?2 AND request IS NOT NULL AND start_at > ?1 AND is_immediate = 1 RETURNING 1`;
  const isPulledForward = (await tx.all(sql, now, key)).length > 0;
  if (isPulledForward) await scheduleQueue(tx, key);
  return isPulledForward || !!open_run || (wake_at ?? Infinity) <= now;
}

function touchSession(
  tx: Transaction,
  { deployment, abilities }: Identity,
  run: NewRun,
  found: SessionRow | undefined,
  holder: string | null,
  now: number,
): number {
  const { sessionId, caller, request } = run;
  const [openRun, isBackground] = [holder && run.id, Number(run.isBackground)];
  const title = run.isAside || (found && !found.is_untitled) ? "" : titleOf(request);
  if (!found) {
    const sql = `INSERT INTO sessions (key, id, owner, tenant, title, created_at, updated_at, open_run, holder, epoch, is_background,
      deployment, abilities, format) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ${FORMAT})`;
    const key = newSessionKey();
    const tenant = caller.user.tenant ?? null;
    const values = [
      key,
      sessionId,
      caller.owner,
      tenant,
      title,
      now,
      now,
      openRun,
      holder,
      isBackground,
      deployment,
      abilities,
    ];
    tx.run(sql, ...values);
    return key;
  }
  if (found.format < FORMAT) raiseFormat(tx, found.key);
  if (title) tx.run("UPDATE sessions SET title = ? WHERE key = ?", title, found.key);
  if (!holder) tx.run("UPDATE sessions SET updated_at = ? WHERE key = ?", now, found.key);
  else {
    const sql = `UPDATE sessions SET updated_at = ?, open_run = ?, holder = ?, epoch = epoch + 1, wake_at = NULL,
      leases = leases + 1, is_background = ?, deployment = ?, abilities = ? WHERE key = ?`;
    tx.run(sql, now, openRun, holder, isBackground, deployment, abilities, found.key);
  }
  return found.key;
}

/** Stores a run: started and leased if nothing is in its way, and otherwise queued. */
export async function submit(
  tx: Transaction,
  holders: Holders,
  self: Identity,
  run: NewRun,
  options: Options,
): Promise<{ run: RunRecord; lease?: Lease }> {
  const { id, sessionId, caller, request, idempotencyKey, isBackground } = run;
  const earlier = idempotencyKey !== undefined && (await tx.get<RunRow>(RUN_BY_KEY, caller.owner, idempotencyKey));
  if (earlier) return { run: toRunRecord(earlier) };

  const now = Date.now();
  const startAt = Math.max(run.startAt ?? now, now);
  const sql =
    "SELECT key, open_run, wake_at, epoch, format, deployment, (title = '' AND is_title_indexed = 0) AS is_untitled FROM sessions WHERE id = ? AND owner = ? FOR UPDATE";
  const found = await tx.get<SessionRow>(sql, sessionId, caller.owner);
  if (run.session !== undefined && run.session !== found?.key) throw notFound("session");
  if (found && found.format > FORMAT) {
    const message = "A newer agentfold has worked on this session. Send the message to one of its nodes.";
    throw new AgentfoldError("storage-too-new", message);
  }
  if (found) await checkOwnSession(tx, self, found);
  const isBusy = found && (await hasWorkAhead(tx, found, now));
  if (isBusy && mayRunAtSide(run) && !sessionId.endsWith(SIDE_MARK))
    return submit(tx, holders, self, { ...run, sessionId: sessionId + SIDE_MARK }, options);
  const startsNow = options.start && startAt === now && !isBusy;
  if (!startsNow) await checkRoomInQueue(tx, found, options);
  if (run.uploads.length) await checkRoomForFiles(tx, caller, run.uploads, options);

  const position = startsNow && found ? await nextPosition(tx, found.key) : 1;
  const session = touchSession(tx, self, run, found, startsNow ? holders.enlist() : null, now);
  for (const file of run.uploads) insertFile(tx, file, caller);
  for (const file of filesOf(request)) linkFile(tx, session, file.id);
  const status = startsNow ? "running" : "queued";
  tx.run(
    `INSERT INTO runs (id, session, agent, parent, owner, caller, status, request, idempotency_key, is_background,
      start_at, first_position, is_immediate, deployment, environment, build, abilities)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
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
    Number(startAt === now),
    ...[self.deployment, self.environment, self.build, self.abilities],
  );
  const record: RunRecord = { id, session, sessionId: withoutSideMark(sessionId), caller, status, startAt };
  if (!startsNow) {
    if (!found?.open_run) await scheduleQueue(tx, session);
    // Last, so that the row which all nodes need is locked only with the commit.
    tx.run("UPDATE counters SET queued = queued + 1");
    tx.touch(session);
    return { run: record };
  }
  const started = { position, at: now, entry: startEntry(id, request) };
  appendToLog(tx, session, started);
  const epoch = (found?.epoch ?? 0) + 1;
  return { run: record, lease: { session, epoch, run: record, started, inbox: [], isBackground, crashes: 0 } };
}
