import type { RunError } from "../../core/api/run.ts";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { CANCELLED, type Driver, failure } from "../calls/driver.ts";
import { reportHookFailure } from "../calls/hooks/run-hooks.ts";
import type { RunEnded } from "../log/entries.ts";
import { overBudget } from "./budget.ts";
import { findClientTool } from "./client-tools.ts";
import { judgeAnswer, OUTPUT_LIMIT, STEP_LIMIT_NOTICE } from "./ending.ts";
import { takeStep } from "./hooked-step.ts";
import type { ModelRun } from "./model-run.ts";
import type { OutputParser } from "./output-parser.ts";
import { boundToRun } from "./read-result.ts";
import { isUnprepared, recordPrepared, screenMessage } from "./screen-message.ts";

const MOST_CUT_STEPS = 3;
const REFUSALS = ["model-rejected", "content-filter", "refused", "interceptor-failed"];

function isUnscreened(active: ModelRun): boolean {
  const { hooks } = active.host;
  const isUnseen = hooks.has("beforeContent") && !active.journal.state.request.isScreened;
  return isUnprepared(active) && (isUnseen || hooks.has("beforeRun"));
}

/** A refused message would get every later turn refused too, and one that no hook has seen must not slip through. */
const withdrawing = (active: ModelRun, ending: RunEnded): RunEnded =>
  REFUSALS.includes(ending.error?.code ?? "") || isUnscreened(active) ? { ...ending, withdraws: true } : ending;

function errorOf(active: ModelRun, thrown: unknown): RunError | undefined {
  const code = isAgentfoldError(thrown) && thrown.code;
  if (code === "cancelled") return undefined;
  if (code === "unknown-profile" || code === "model-profile") return { code, message: messageOf(thrown) };
  if (code !== "refused" && code !== "interceptor-failed") throw thrown;
  return reportHookFailure(active.host, thrown);
}

/** Does work that may ask a model or a hook, once the log is stored and if the budget allows it. */
export async function withinBudget(
  active: ModelRun,
  signal: AbortSignal,
  work: () => Promise<RunError | undefined>,
): Promise<RunEnded | "again"> {
  await active.journal.commit();
  let error = await overBudget(active);
  // What has arrived meanwhile is logged first, so that the step sees it.
  if (!error && !signal.aborted && !active.hasMail()) error = await work().catch((thrown) => errorOf(active, thrown));
  return error ? withdrawing(active, failure(error)) : "again";
}

async function prepare(active: ModelRun, signal: AbortSignal): Promise<undefined> {
  const screened = await screenMessage(active, signal);
  if (screened) await recordPrepared(active, screened, signal);
}

/** Lets the model decide: a step, then its calls, until a step makes none. */
export const modelDriver = (active: ModelRun, parser: () => OutputParser | undefined): Driver => ({
  toolFor({ name, arguments: args }) {
    const { host, run, journal } = active;
    const tool = host.toolbox.find(name, run.caller.user);
    // A subagent has no later turn for an outcome to come back in.
    if (tool?.inBackground && !active.parent) return tool.inBackground;
    return tool ? boundToRun(tool, args, active) : findClientTool(journal.state.request, host.toolbox, name);
  },
  async advance(signal) {
    const { journal, host } = active;
    const { state } = journal;
    if (state.open.size) return "idle";
    if (state.request.refusal) return { ...failure(state.request.refusal), withdraws: true };
    if (state.isCancelled) return withdrawing(active, CANCELLED);
    if (!state.needsStep) {
      const entry = await judgeAnswer(journal, host.limits.steps, parser(), active.problemWith);
      if (entry.type === "run.ended") return withdrawing(active, entry);
      journal.record(entry);
      return "again";
    }
    if (state.cutSteps >= MOST_CUT_STEPS) return failure(OUTPUT_LIMIT);
    if (active.stopping.aborted) return "idle";
    if (isUnscreened(active)) return withinBudget(active, signal, () => prepare(active, signal));
    for (const standIn of active.parent ? [] : host.standIns) {
      const ending = await standIn(active);
      if (ending) return ending;
    }
    if (state.steps >= host.limits.steps && !state.isOutOfSteps) journal.record(STEP_LIMIT_NOTICE);
    await active.renewTools([]);
    return withinBudget(active, signal, () => takeStep(active, signal));
  },
});
