import fs from "node:fs/promises";
import path from "node:path";
import type { FileInfo, RunError } from "../../core/api/run.ts";
import { MOST_TOOLS } from "../../core/config/feature-config.ts";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { RunHooks, reportHookFailure } from "../calls/hooks/run-hooks.ts";
import { withClientTools } from "../calls/tools/client-tools.ts";
import type { Turn } from "../calls/turn.ts";
import { filesOf, type PrefaceMessage, type RunEnded, type Step } from "../log/entries.ts";
import { workspaceOf } from "../store/files.ts";
import type { Plan } from "./compaction.ts";
import { hashOfPrompt } from "./fingerprint.ts";
import { budgetNearWindow, compact, planFor } from "./make-room.ts";
import { askModels } from "./model-step.ts";
import { setupOf } from "./profiles.ts";
import { withReadResult } from "./read-result.ts";

export const answerStep = ({ lease }: Turn, text: string): Step => ({
  type: "step",
  parts: [{ type: "text", text: text.toWellFormed() }],
  provider: "interceptor",
  model: "",
  attempt: lease.epoch,
  usage: { inputTokens: 0, outputTokens: 0 },
});

/** Whether the run's message has yet to pass `beforeRun`, or its command yet to run. */
export const isUnscreened = ({ host, journal: { state } }: Turn): boolean =>
  !state.isPrepared && !state.steps && (host.hooks.has("beforeRun") || !!state.request.command);

/** Tools would otherwise find the refused files later. */
async function removeFiles({ host, lease, journal }: Turn, files: FileInfo[] = []): Promise<void> {
  const workspace = workspaceOf(host.store, lease.session);
  for (const { name } of journal.isAbandoned ? [] : files) await fs.rm(path.join(workspace, name), { force: true });
}

/** A client's history would otherwise be a way around the hooks. What they refuse is left out. */
async function screenPreface(turn: Turn, hooks: RunHooks): Promise<void> {
  const { preface = [] } = turn.journal.state.request;
  const passed: PrefaceMessage[] = [];
  for (const message of preface) {
    try {
      const { input } = await hooks.beforeRun(message, true);
      passed.push(input === message.text ? message : { ...message, text: input });
    } catch (error) {
      if (!isAgentfoldError(error) || error.code !== "refused") throw error;
      await removeFiles(turn, message.files);
    }
  }
  if (preface.some((message, index) => message !== passed[index]))
    turn.journal.record({ type: "preface.screened", preface: passed });
}

async function prepare(turn: Turn, hooks: RunHooks, signal: AbortSignal): Promise<RunError | undefined> {
  const { journal } = turn;
  const { request } = journal.state;
  const isFirst = journal.conversation.position === 1;
  const { input, context, answer } = await screenPreface(turn, hooks)
    .then(() => hooks.beforeRun(request, false))
    .catch(async (error: unknown) => {
      await removeFiles(turn, isFirst ? filesOf(request) : request.files);
      throw error;
    });
  const changed = { input: input === request.text ? undefined : input, context: context.join("\n") || undefined };
  if (request.command && answer === undefined) {
    return (await import("../commands/run-command.ts")).runCommand(turn, { ...changed, input }, signal);
  }
  journal.record({ type: "run.prepared", ...changed });
  if (answer !== undefined) journal.record(answerStep(turn, answer));
  return undefined;
}

async function step(turn: Turn, hooks: RunHooks, signal: AbortSignal): Promise<RunError | undefined> {
  const { host, lease, journal } = turn;
  const { instructions } = host;
  const tools = host.toolbox.offeredTo(lease.run.caller.user);
  const prompt = await hooks.beforeModel({ instructions, tools }, journal.conversation.messages);
  if (prompt.answer !== undefined) return void journal.record(answerStep(turn, prompt.answer));
  const chosen = prompt.tools === tools ? undefined : prompt.tools.map(({ name }) => name);
  prompt.tools = withClientTools(prompt.tools, journal.state.request, host.toolbox);
  if (journal.state.request.clientTools && prompt.tools.length > MOST_TOOLS) {
    return {
      code: "too-many-tools",
      message: `With the agent's own, there are more than ${MOST_TOOLS} tools. Send fewer.`,
    };
  }
  turn.setup = await setupOf(turn);
  const budget = budgetNearWindow(turn, prompt);
  const plan = budget === undefined ? undefined : planFor(turn, budget);
  if (plan) return compact(turn, plan, budget ?? 0, signal);

  const { messages, hasCutResults, weight } = journal.conversation;
  const request = { ...prompt, messages, tools: hasCutResults ? withReadResult(host, prompt.tools) : prompt.tools };
  const isRewritten = prompt.instructions !== instructions || undefined;
  const sent = { prompt: hashOfPrompt(request.instructions, request.tools), tools: chosen, isRewritten };
  const planHalving = (): Plan | undefined => planFor(turn, weight / 2);
  // Text that a hook may yet change or refuse must not reach anyone first.
  const outcome = await askModels(
    turn,
    { ...request, sent },
    !host.hooks.has("afterModel"),
    signal,
    () => !!planHalving(),
  );
  if (!outcome) return undefined;
  if ("error" in outcome) {
    const remedy = outcome.isTooLong ? planHalving() : undefined;
    return remedy ? compact(turn, remedy, weight / 2, signal) : outcome.error;
  }
  try {
    journal.record(await hooks.afterModel(outcome));
    return undefined;
  } catch (error) {
    // The tokens were spent all the same.
    if (!journal.isAbandoned) journal.record({ ...outcome, parts: [] });
    throw error;
  }
}

/** Takes the run's next step, with the hooks around it. Resolves to an error if the run has to fail. */
export async function takeStep(turn: Turn, signal: AbortSignal): Promise<RunError | undefined> {
  const hooks = new RunHooks(turn.host, turn.lease.run, signal);
  try {
    return await (isUnscreened(turn) ? prepare(turn, hooks, signal) : step(turn, hooks, signal));
  } catch (error) {
    const code = isAgentfoldError(error) && error.code;
    if (code === "cancelled") return undefined;
    if (code === "unknown-profile" || code === "model-profile") return { code, message: messageOf(error) };
    if (code !== "refused" && code !== "interceptor-failed") throw error;
    return reportHookFailure(turn.host, error);
  }
}

/** Shows the hooks how the run is about to end. If `afterRun` throws, a run that would complete fails. */
export async function beforeEnding(
  { host, lease, journal }: Turn,
  ending: RunEnded,
  signal: AbortSignal,
): Promise<RunEnded> {
  const hooks = new RunHooks(host, lease.run, signal);
  const { status, error, data } = ending;
  if (status === "failed" && error) await hooks.onError(error);
  try {
    await hooks.afterRun({ ...journal.state.result({ ...lease.run, status }), error, data });
    return ending;
  } catch (thrown) {
    // The loop is about to hear of the cancellation or the shutdown, and will not store this ending.
    if (signal.aborted) return ending;
    const failure = reportHookFailure(host, thrown);
    if (status !== "completed") return ending;
    await hooks.onError(failure);
    return { type: "run.ended", status: "failed", error: failure };
  }
}
