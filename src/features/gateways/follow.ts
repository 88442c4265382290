// Turns what a run does into messages: drafts while it writes, requests while it waits, and its answer.
import { hasEnded, type RunResult } from "../../core/api/run.ts";
import { withLabel } from "../../core/text/handover.ts";
import { fenced } from "../../core/text/markdown.ts";
import { isUnattended } from "../../core/text/waits.ts";
import type { Engine } from "../../engine/engine.ts";
import { viewFor } from "../../engine/guest-view.ts";
import type { Job, JobOutcome, NewJob } from "../../engine/store/jobs.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { type Following, originOf } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import { cannotSend, post } from "./outbox.ts";
import { switchSession } from "./threads.ts";
import { announce } from "./waits.ts";

/** Telegram allows a group 20 messages a minute, and edits count. */
const DRAFT_MS = { private: 1500, shared: 3500 };

/** A shorter pause passes for ordinary work. */
const SILENT_WAIT_MS = 60_000;
const TAKES_LONG = "This takes a while. I will answer here when it is done. /stop cancels it.";

interface Follower {
  engine: Engine;
  gateway: Gateway;
}

async function enqueue({ engine, gateway }: Follower, { caller }: RunRecord, jobs: NewJob[]): Promise<void> {
  if (!jobs.length) return;
  await engine.host.store.jobs.add(jobs.map((job) => ({ ...job, owner: caller.owner })));
  engine.jobs.look(`${gateway.name} send`);
}

/** Text after a wait goes into a new message, below the request. */
const slotOf = (run: RunRecord, waits: number): string => `${run.id} ${waits}`;

/** Resolves once the run ends or waits, with the slot that its drafts went to, or to nothing once it is held up. */
async function watch(follower: Follower, run: RunRecord, { thread, isReply }: Following, signal: AbortSignal) {
  const { engine, gateway } = follower;
  const events = engine.runs.events(run);
  const state = { text: "", shown: "", waits: 0, isStepOver: false };
  let drafting: Promise<void> | undefined;
  const draft = (): void => {
    if (drafting || state.text === state.shown) return;
    state.shown = state.text;
    const content = {
      text: state.text.slice(0, gateway.platform.maxLength).toWellFormed(),
      slot: slotOf(run, state.waits),
      isDraft: true,
    };
    drafting = enqueue(follower, run, post(gateway, { thread }, `${run.id} ${Date.now()}`, content))
      .catch(() => {})
      .finally(() => (drafting = undefined));
  };
  const streams = isReply && gateway.stream && gateway.platform.edit;
  const draftMs = DRAFT_MS[originOf(run.caller)?.isPrivate ? "private" : "shared"];
  const timer = streams ? setInterval(draft, Math.max(draftMs, gateway.platform.pauseMs ?? 0)) : undefined;
  signal.addEventListener("abort", events.close);
  try {
    signal.throwIfAborted();
    for (let batch = await events.next(true); batch; batch = await events.next(true)) {
      for (const event of batch) {
        if (event.type === "run.waiting" || event.type === "run.finished")
          return { result: event.result, slot: streams ? slotOf(run, state.waits) : undefined };
        // What a subagent writes is for its parent.
        if (event.parentCallId && event.type !== "approval.decided") continue;
        if (event.type === "text.delta") state.text = (state.isStepOver ? "" : state.text) + event.text;
        if (event.type === "approval.decided") Object.assign(state, { text: "", shown: "", waits: state.waits + 1 });
        if (event.type !== "reasoning.delta") state.isStepOver = event.type !== "text.delta";
      }
    }
    signal.throwIfAborted();
    return undefined;
  } finally {
    signal.removeEventListener("abort", events.close);
    clearInterval(timer);
    events.close();
    await drafting;
  }
}

/** What a tool has returned. As with an empty answer, nothing is posted for nothing. */
const shownData = (data: unknown): string =>
  typeof data === "string" || data === undefined || data === null
    ? (data ?? "")
    : fenced(JSON.stringify(data, null, 2), "json");

function answerOf(
  { engine, gateway }: Follower,
  run: RunRecord,
  thread: string,
  result: RunResult,
  slot?: string,
): NewJob[] {
  if (result.status === "cancelled") return [];
  // Others may read the thread, so even an admin's errors are worded as for a guest.
  const { output, data, error, files } = viewFor(engine.host, { ...run.caller, isMember: false }).result(result);
  const { sendsFiles } = gateway.platform;
  const unsent = sendsFiles ? [] : files.map(cannotSend);
  // A retry's answer follows the failure's.
  const key = error ? `${run.id} ${error.code}` : run.id;
  const text = [withLabel(result, output) || shownData(data), error?.message, ...unsent].filter(Boolean).join("\n\n");
  return [
    ...post(gateway, { thread }, key, { text, data, slot }),
    ...(sendsFiles ? files : []).flatMap((file) => post(gateway, { thread }, file.id, { text: "", file })),
  ];
}

/** Whether a workflow will now be silent for long, with no request to show for it. */
const isLongSilence = ({ waits = [] }: RunResult): boolean =>
  waits.length > 0 &&
  waits.every((wait) => isUnattended(wait) && (!wait.until || Date.parse(wait.until) > Date.now() + SILENT_WAIT_MS));

export async function follow(follower: Follower, job: Job<Following>, signal: AbortSignal): Promise<JobOutcome> {
  const { engine, gateway } = follower;
  const { store } = engine.host;
  const { runId, thread, isReply, isOnlyForWaits, notice } = job.payload;
  if (notice) return { is: "done", next: post(gateway, { thread }, `${runId} notice`, { text: notice }) };
  const mark = await store.jobs.markOf(runId);
  const run = await store.runs.record(runId);
  if (!run) return { is: "done" };
  // A crowd of scheduled runs must not take the places of replies.
  if (run.status === "queued" && !isReply) return { is: "parked", at: mark };
  const seen = await watch(follower, run, job.payload, signal);
  if (!seen) return { is: "parked", at: mark };
  const { result, slot } = seen;
  if (hasEnded(result.status)) {
    const { action } = result;
    // The session of /new was taken up when it was sent, and a later /new must not be undone.
    if (isReply && action?.type === "switch-session" && action.sessionId !== run.sessionId)
      await switchSession(engine, gateway, thread, run.caller, action.sessionId);
    const againIfRetried = result.status === "failed" ? mark : undefined;
    return { is: "done", next: isOnlyForWaits ? [] : answerOf(follower, run, thread, result, slot), againIfRetried };
  }
  const jobs = isReply ? post(gateway, { thread }, `${run.id} ${result.output}`, { text: result.output, slot }) : [];
  if (isReply && isLongSilence(result))
    jobs.push(...post(gateway, { thread }, `${run.id} waits`, { text: TAKES_LONG }));
  for (const { id } of result.approvals) {
    const wait = await store.approvals.get(id);
    if (wait?.isPending) jobs.push(...(await announce(engine, gateway, thread, wait)));
  }
  await enqueue(follower, run, jobs);
  return { is: "parked", at: { ...mark, status: "waiting" } };
}
