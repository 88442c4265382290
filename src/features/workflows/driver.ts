import type { ToolContext } from "../../core/api/tool-context.ts";
import { StepError } from "../../core/api/workflow.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { framesOf } from "../../core/system/logger.ts";
import { withCallsMade } from "../../runtime/calls/calls-made.ts";
import { CANCELLED, type Driver, failure, Halted, replayMismatch } from "../../runtime/calls/driver.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import { toResult } from "../../runtime/calls/tools/result.ts";
import { Wait } from "../../runtime/calls/wait.ts";
import type { Call, Entry, RunEnded } from "../../runtime/log/entries.ts";
import { isBlocked, type RunState } from "../../runtime/log/run-state.ts";
import { withAncestors } from "../../runtime/model/model-run.ts";
import type { DrivenRun } from "../../runtime/runs/host.ts";
import { Replay, type Script, tooMany, type Verdict } from "./replay.ts";
import { flatten, restore } from "./values.ts";

/** What a script sees of its run. A replay that only checks has no more than this. */
export interface ScriptRun extends Pick<DrivenRun, "host" | "run"> {
  /** The names of the tools whose scripts are running, this one included. */
  within: string[];
  report(message: string): void;
}

export interface DrivenScript extends Script, Pick<Driver, "answersWithinMs"> {
  /** Set if nobody maintains the code. It gets no chance to tidy up, and a mismatch is only its own failure. */
  isDisposable?: boolean;
  /** For what has to be stored elsewhere before the log speaks of it. */
  beforeRecording?(entries: Entry[]): Promise<unknown> | undefined;
  /** It is called again if a crash comes before the end is stored. */
  beforeEnding?(state: RunState): Promise<unknown> | undefined;
  close?(): void;
}

export type CreateScript = (args: Arguments, replay: Replay, run: ScriptRun) => DrivenScript;

const STUCK = "It awaits something that can never come. Await only its own calls and steps.";

function endingOf({ host, run }: DrivenRun, name: string, verdict: Verdict): RunEnded {
  const { secrets, limits, log } = host;
  const failed = (text: string): RunEnded =>
    failure({ code: "tool-failed", message: secrets.mask(text).toWellFormed() });
  if (verdict.is === "thrown") {
    const { error, failedAt } = verdict;
    if (error instanceof StepError) return { ...failed(`"${error.step}" did not succeed: ${error.message}`), failedAt };
    log.warn("A tool threw.", { tool: name, runId: run.id, at: framesOf(error) });
    return { ...failed(messageOf(error)), failedAt };
  }
  if (verdict.is !== "returned") return failed(STUCK);
  try {
    const { plain, types } = flatten(verdict.value, limits.resultBytes, secrets.mask);
    return { type: "run.ended", status: "completed", data: toResult(plain, limits.resultBytes), types };
  } catch (error) {
    return failed(`It has run to its end, but its result cannot be stored. ${messageOf(error)}`);
  }
}

function replayDriver(active: DrivenRun, { id, name }: Call, scriptOf: (replay: Replay) => DrivenScript): Driver {
  const { journal, wholeState } = active;
  const { state } = journal;
  const { workflowSteps } = active.host.limits;
  const replay = new Replay(state, id, workflowSteps);
  const script = scriptOf(replay);
  const end = async (ending: RunEnded): Promise<RunEnded> => {
    await script.beforeEnding?.(state);
    return ending;
  };
  const close = (): void => script.close?.();
  const isCutOff = (): boolean => state.isForced || (state.isCancelled && !!script.isDisposable);
  const canGoOn = (): boolean => {
    for (const call of state.open) if (!isBlocked(call)) return true;
    return false;
  };
  return {
    toolFor: (call) => replay.toolFor(call),
    answersWithinMs: script.answersWithinMs,
    close,
    async advance(signal) {
      if (script.isDisposable) signal.addEventListener("abort", close);
      // A workflow that it has called tidies up, and only a replay finds that call's tool.
      const isReplayed = !isCutOff() || (!state.isForced && [...state.open].some(({ child }) => child));
      const verdict = isReplayed ? await replay.catchUp(script) : undefined;
      if (!verdict || isCutOff()) return state.open.size ? "idle" : end(CANCELLED);
      if (verdict.is === "mismatch" && script.isDisposable)
        return failure({ code: "tool-failed", message: `It could not be resumed, because ${verdict.cause}.` });
      if (verdict.is === "mismatch")
        return new Halted(replayMismatch(name, active.host.secrets.mask(verdict.cause))).ending;
      if (verdict.is === "thrown") return end(endingOf(active, name, verdict));
      const fresh = replay.takeFresh();
      if (fresh.length && wholeState.openedCalls > workflowSteps) {
        replay.end(tooMany(workflowSteps));
        return "again";
      }
      if (fresh.length) await script.beforeRecording?.(fresh);
      if (journal.isAbandoned) return "again";
      for (const entry of fresh) journal.record(entry);
      // After the code has returned, what is under way may finish. What only waits is withdrawn.
      if (verdict.is === "returned" ? canGoOn() : state.open.size) return "idle";
      return end(endingOf(active, name, verdict));
    },
  };
}

/** Does the work of a call as a child run that replays a script. Called again, it rejoins that run. */
export async function runScript(
  createScript: CreateScript,
  args: Arguments,
  context: ToolContext,
  site: CallSite,
  brief?: unknown,
): Promise<unknown> {
  const { name } = site.call.part;
  const driver = (active: DrivenRun): Driver => {
    const run: ScriptRun = {
      run: active.run,
      // It changes as tools come and go.
      get host() {
        return active.host;
      },
      within: withAncestors(active).flatMap(({ journal: { state } }) =>
        state.request.replays ? state.request.text : [],
      ),
      report: context.progress,
    };
    return replayDriver(active, site.call.part, (replay) => createScript(args, replay, run));
  };
  const child = await site.runChild({ text: name, driver: "replay", replays: true, brief }, { driver });
  if (!child?.ended) return new Wait();
  const { status, data, types, error } = child.ended;
  if (status === "completed") return restore(data, types);
  throw new Error(withCallsMade(error ? `${name} failed. ${error.message}` : `${name} was cancelled.`, child));
}
