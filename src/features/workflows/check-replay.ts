import { messageOf } from "../../core/errors/error.ts";
import type { Arguments, Parsed } from "../../core/json/argument-reader.ts";
import type { Host } from "../../engine/host.ts";
import { parametersDiffer, replayMismatch, TOOL_IS_GONE } from "../../runtime/calls/driver.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import type { Call } from "../../runtime/log/entries.ts";
import { argumentsOf, type CallState, isReplaying, RunState } from "../../runtime/log/run-state.ts";
import { hostOf } from "../../runtime/runs/host.ts";
import type { RunRecord, StoredRun } from "../../runtime/store/store.ts";
import type { CreateScript } from "./driver.ts";
import { asAtStart } from "./parsed-arguments.ts";
import { Replay } from "./replay.ts";

type ToolFor = (call: Call) => Tool | undefined;

const ownTools =
  (host: Host, run: RunRecord): ToolFor =>
  ({ name }) =>
    host.toolbox.findEvenHidden(name, run.caller.user);

async function mismatchOfCall(
  host: Host,
  run: RunRecord,
  call: CallState,
  toolFor: ToolFor,
): Promise<string | undefined> {
  const state = call.child?.state as RunState;
  if (!state.request.replays) {
    const subagent = host.subagents.get(state.request.agent ?? "") ?? host;
    return mismatchIn(subagent, run, state, ownTools(subagent, run));
  }
  const because = (cause: string): string => replayMismatch(call.part.name, host.secrets.mask(cause)).message;
  const tool = toolFor(call.part);
  // A model's program has its source in the log, so only the workflows that it has called can have changed.
  if (tool?.runsChild && !tool.createScript) return mismatchIn(host, run, state, ownTools(host, run));
  if (!tool?.createScript) return because(TOOL_IS_GONE);
  const reader = await tool.reader();
  const read = reader.read(argumentsOf(call));
  if (read.problem !== undefined) return because(parametersDiffer(read.problem));
  const parsed: Parsed<Arguments> = reader.parse
    ? asAtStart(call, await reader.parse(read.arguments).catch((error) => ({ problem: messageOf(error) })))
    : { value: reader.revive(read.arguments) };
  if (parsed.problem !== undefined) return because(parametersDiffer(parsed.problem));
  const replay = new Replay(state);
  const script = (tool.createScript as CreateScript)(parsed.value, replay, {
    host,
    run,
    within: [],
    report() {},
  });
  try {
    const verdict = await replay.catchUp(script);
    if (verdict.is === "mismatch") return because(verdict.cause);
    return await mismatchIn(host, run, state, (part) => replay.toolFor(part));
  } catch (error) {
    return because(messageOf(error));
  } finally {
    script.close?.();
  }
}

async function mismatchIn(host: Host, run: RunRecord, state: RunState, toolFor: ToolFor): Promise<string | undefined> {
  for (const call of [...state.open].filter(isReplaying)) {
    const mismatch = await mismatchOfCall(host, run, call, toolFor);
    if (mismatch) return mismatch;
  }
  return undefined;
}

/** Replays the workflows of a stored run, with no effect. Resolves to why this build could not go on with it, if so. */
export function findMismatch(root: Host, run: StoredRun): Promise<string | undefined> {
  const state = RunState.of(run.entries);
  const host = hostOf(root, state.request.agent) ?? root;
  return mismatchIn(host, run, state, ownTools(host, run));
}
