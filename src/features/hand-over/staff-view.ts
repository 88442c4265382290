// Staff are shown a session by picking out what was said. So whatever else a log holds, now or later, stays hidden.
import type { HandedMessage } from "../../core/api/handover.ts";
import type { SessionRun } from "../../core/api/session.ts";
import { type Logged, type PrefaceMessage, type RunRequest, textOf } from "../../runtime/log/entries.ts";
import type { LogStore } from "../../runtime/store/log-store.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import { type Brief, DRIVER } from "./turns.ts";

type Said = Pick<HandedMessage, "role" | "text"> & Partial<HandedMessage>;

/** How a client's history holds the result of its own tool, and a gateway's the words of others. */
const NOT_A_MESSAGE = /^\[(The user's application ran|Someone else in this thread)/;

const quoted = ({ role, text, files }: PrefaceMessage): Said[] =>
  role === "system" || NOT_A_MESSAGE.test(text) ? [] : [{ role, text, files, isQuoted: true }];

const askedIn = ({ brief, call, text, files }: RunRequest): Said[] =>
  brief || call ? [] : [{ role: "user", text, files }];

function saidIn({ position, entry }: Logged): Said[] {
  if (entry.type === "steered") return [{ role: "user", text: entry.text }];
  // A client's history counts only in a session that has none.
  if (entry.type === "run.started")
    return [...((position === 1 && entry.preface) || []).flatMap(quoted), ...askedIn(entry)];
  // What a command answers may come from the user's other sessions.
  if (entry.type !== "step" || (entry.isAside && !entry.author)) return [];
  const text = textOf(entry.parts);
  return text.trim() ? [{ role: "assistant", text, author: entry.author }] : [];
}

function queuedIn(request: RunRequest): Said[] {
  const brief = request.driver === DRIVER ? (request.brief as Brief) : undefined;
  if (brief?.is !== "reply") return askedIn(request);
  return [{ role: "assistant", text: brief.text, author: { type: "staff", name: brief.name } }];
}

const toMessage = ({ files = [], ...said }: Said, runId: string, at: number): HandedMessage => ({
  ...said,
  runId,
  at: new Date(at).toISOString(),
  files,
  toolCalls: [],
});

/** As `transcriptOf`: the runs are known once the messages have been read. */
export function staffView(
  log: LogStore,
  session: SessionKey,
  after = 0,
): { messages: AsyncIterable<HandedMessage>; runs: AsyncIterable<SessionRun> } {
  const runs = new Map<string, SessionRun>();
  async function* messages(): AsyncGenerator<HandedMessage> {
    // The queue first, so that a run which starts in between is not missed.
    const queue = await log.queued(session);
    let run: SessionRun | undefined;
    for await (const logged of log.read(session, { after, types: ["run.started", "steered", "step", "run.ended"] })) {
      const { position, at, entry } = logged;
      if (entry.type === "run.started")
        runs.set(entry.runId, (run = { runId: entry.runId, status: "running", approvals: [] }));
      if (!run) continue;
      run.lastEventId = `${position}`;
      run.status = entry.type === "run.ended" ? entry.status : "running";
      for (const said of saidIn(logged)) yield toMessage(said, run.runId, at);
    }
    for await (const { id, startAt, request } of queue) {
      // A message for later has not been said yet.
      if (runs.has(id) || startAt > Date.now()) continue;
      runs.set(id, { runId: id, status: "queued", approvals: [] });
      for (const said of queuedIn(request)) yield toMessage({ ...said, isQueued: true }, id, startAt);
    }
  }
  async function* readRuns(): AsyncGenerator<SessionRun> {
    yield* runs.values();
  }
  return { messages: messages(), runs: readRuns() };
}
