// Every call passes through here, whoever makes it: validation, hooks, approval, a place, the function, and hooks again.
import { setTimeout as sleep } from "node:timers/promises";
import type { HookCall } from "../../core/api/interceptor.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Arguments, Parsed } from "../../core/json/argument-reader.ts";
import { timerDelay } from "../../core/time/duration.ts";
import type { ToolOutcome, ValueTypes } from "../log/entries.ts";
import type { PipelineHost } from "./call-host.ts";
import { screenOf, screenValue } from "./hooks/screen-content.ts";
import { type HookedCall, type Screened, screenCall, screenResult } from "./hooks/tool-hooks.ts";
import { parseArguments, parsedForPerson } from "./parse-arguments.ts";
import { type Claim, Places } from "./places.ts";
import type { CallSite } from "./run-port.ts";
import { Interrupted, type Invocation } from "./tools/invoke.ts";
import { asksForApproval } from "./tools/needs-approval.ts";
import { toResult } from "./tools/result.ts";
import { supervise } from "./tools/supervisor.ts";
import type { Tool } from "./tools/tool.ts";
import { Wait } from "./wait.ts";

/** How far a call has come, so that it passes no stage twice. */
export type Stage =
  | "new"
  /** For the developer's own code, which nobody is asked about. */
  | "trusted"
  /** A person has approved these arguments. The hooks look again, but cannot change them. */
  | "approved"
  /** A person has approved arguments of their own, which no hook has seen. */
  | "edited"
  | "started";

/** What differs between those who make calls. */
export interface CallMaker {
  host: PipelineHost;
  invocation: Invocation;
  site?: CallSite;
  /** Bounds besides the tool's own. */
  places?: Places[];
  /** Whether the call needs approval whatever its tool says. */
  mustAsk?(tool: Tool, args: Arguments): boolean;
  /** Hears of the claim of a call that has to queue, and releases it to give the call up. */
  onQueued(claim: Claim): void;
  /** Runs just before the function, and resolves to false if that is not to start. */
  beforeStart?(tool: Tool, args: Arguments): Promise<boolean>;
  /** Hears of a result before it is held for long, and of any that takes its place. Throws if there is no room for it. */
  onResult?(result: unknown): void;
  onThrown?(error: unknown): Promise<void>;
  /** Set if a model reads the result, and so `beforeContent` has to see it. */
  isForModel?: boolean;
  /** Whether the caller gets the function's own value, and not masked JSON. */
  keepsValue?: boolean;
  /** The `parsedArguments` that a person has approved. */
  approvedAs?: unknown;
  /** The tool that is being called, where its `isInternal` and `flatten` may be set. */
  tool?: Tool;
}

export type Passage =
  | { is: "invalid"; message: string }
  /** A `beforeTool` hook refused the call or failed. */
  | { is: "stopped"; error: unknown }
  | { is: "unapproved"; arguments: Arguments; parsedArguments?: unknown }
  | { is: "unstarted" }
  | { is: "waiting"; arguments: Arguments; wait: Wait }
  | { is: "interrupted"; error: Interrupted }
  /** The function ran, and then a hook refused its result or failed. */
  | { is: "withheld"; error: unknown }
  | {
      is: "done";
      status: "ok" | "error";
      result: unknown;
      types?: ValueTypes;
      thrown?: unknown;
      backgroundRunId?: string;
    };

export const WITHHELD = "The tool ran, but its result is withheld.";

export const unknownOutcome = (cause: string): ToolOutcome => ({
  status: "unknown",
  result: `${cause} Its outcome is unknown: it may or may not have taken effect. Check before you repeat it.`,
});

const hookedOf = ({ host, invocation }: CallMaker): HookedCall => ({
  hooks: host.hooks,
  invocation,
  timeoutMs: host.limits.toolTimeout,
  resultBytes: host.limits.resultBytes,
});

function resultOf({ host, invocation, keepsValue }: CallMaker, name: string, value: unknown, isError = false): unknown {
  if (keepsValue || value === undefined) return value;
  // A message has a bound of its own.
  const mostBytes = isError && typeof value === "string" ? Infinity : host.limits.resultBytes;
  const convert = (): unknown => toResult(value, mostBytes, host.secrets.mask);
  if (typeof value !== "object") return convert();
  // Getters, iterators and toJSON are the tool's code too.
  return supervise({ source: `tool ${name}`, runId: invocation.context.runId, isRepeatable: true }, convert);
}

/** Shows the hooks a result, which may also be a hook's or a person's answer in the function's place. */
export async function passResult(
  maker: CallMaker,
  call: { name: string; arguments: Arguments },
  status: "ok" | "error",
  value: unknown,
  isScreened = maker.tool?.repeatsResults,
): Promise<Passage> {
  const { hooks, log } = maker.host;
  let result: unknown;
  let types: ValueTypes | undefined;
  try {
    const flat = status === "ok" ? maker.tool?.flatten?.(value) : undefined;
    types = flat?.types;
    result = resultOf(maker, call.name, flat ? flat.plain : value, status === "error");
    maker.onResult?.(result);
  } catch (cause) {
    const thrown = new AgentfoldError("unusable-result", `${WITHHELD} ${messageOf(cause)}`, { cause });
    log.warn("A tool's result is too large or cannot be read.", { tool: call.name, runId: maker.site?.run.id });
    return passError(maker, call, thrown);
  }
  const given = result;
  const replace = (changed: unknown): void => {
    if (changed === result) return;
    result = resultOf(maker, call.name, changed);
    maker.onResult?.(result);
  };
  try {
    if (hooks.has("afterTool") && !maker.tool?.isInternal)
      replace(await screenResult(hookedOf(maker), call, status, result));
    if (maker.isForModel && result !== undefined && !(isScreened && result === given))
      replace(await screenValue(screenOf(hookedOf(maker)), { source: "result", name: call.name }, result));
    return { is: "done", status, result, types };
  } catch (error) {
    return { is: "withheld", error };
  }
}

async function passError(maker: CallMaker, call: HookCall, thrown: unknown): Promise<Passage> {
  const passage = await passResult(maker, call, "error", messageOf(thrown));
  return passage.is === "done" ? { ...passage, thrown } : passage;
}

async function execute(maker: CallMaker, tool: Tool, real: () => Arguments, args: Arguments): Promise<Passage> {
  const { host, invocation, site } = maker;
  const call = { name: tool.info.name, arguments: args };
  if ((await maker.beforeStart?.(tool, args)) === false) return { is: "unstarted" };
  let value: unknown;
  try {
    value = await invocation.run(host.standInFor?.(tool) ?? tool, real(), host.limits.toolTimeout, site);
  } catch (thrown) {
    if (thrown instanceof Interrupted) return { is: "interrupted", error: thrown };
    await maker.onThrown?.(thrown);
    return passError(maker, call, thrown);
  }
  if (value instanceof Wait) return { is: "waiting", arguments: args, wait: value };
  if (tool.givesReceipt) return { is: "done", status: "ok", result: value, backgroundRunId: Object(value).runId };
  return passResult(maker, call, "ok", value);
}

function observed(passage: Passage, tool: Tool): ToolOutcome | undefined {
  if (passage.is === "done") return passage;
  if (passage.is === "withheld") return { status: "error", result: WITHHELD };
  if (passage.is !== "interrupted") return undefined;
  return { status: tool.idempotent ? "error" : "unknown", result: passage.error.message };
}

async function executeInTurn(maker: CallMaker, tool: Tool, real: () => Arguments, args: Arguments): Promise<Passage> {
  const { host, invocation, places = [] } = maker;
  // Its child's calls need the places, and would otherwise wait for their own parent.
  const shared = tool.runsChild || tool.onlyWaits ? [] : places;
  const claim = Places.claim(tool.places ? [tool.places, ...shared] : shared);
  let passage: Passage | undefined;
  try {
    if (claim.granted) {
      maker.onQueued(claim);
      if (!(await claim.granted)) return { is: "unstarted" };
    }
    const work = (): Promise<Passage> => execute(maker, tool, real, args);
    const call = { tool, callId: invocation.context.callId, arguments: args, mask: host.secrets.mask };
    passage = await (host.telemetry?.tool(call, work, (passage) => observed(passage, tool)) ?? work());
    return passage;
  } finally {
    if (passage?.is === "interrupted" && tool.places) {
      // The function may still be at work. One that never returns must not keep the place for ever.
      const patience = sleep(timerDelay(tool.timeoutMs ?? host.limits.toolTimeout), undefined, { ref: false });
      Promise.race([invocation.lastWork, patience]).then(claim.release, claim.release);
    } else claim.release();
  }
}

/** Takes a call from its stage as far as it can go. */
export async function passCall(maker: CallMaker, tool: Tool, given: unknown, stage: Stage): Promise<Passage> {
  const { hooks, log } = maker.host;
  const { name } = tool.info;
  const reader = await tool.reader();
  const read = reader.read(given);
  const invalid = (problem: string): Passage => ({
    is: "invalid",
    message: `Invalid arguments for ${name}: ${problem.replace(/\.$/, "")}.`,
  });
  if (read.problem !== undefined) return invalid(read.problem);
  const parse = (args: Arguments): Promise<Parsed<Arguments>> =>
    parseArguments(hookedOf(maker), name, reader, args, maker.approvedAs);
  let parsed: Parsed<Arguments> | undefined;
  let screened: Screened = { arguments: read.arguments, needsApproval: false };
  try {
    parsed = reader.parse && (await parse(read.arguments));
    if (parsed && maker.site) parsed = tool.parsedBefore?.(maker.site.call, parsed) ?? parsed;
    if (parsed?.problem !== undefined) return invalid(parsed.problem);
    if (stage !== "started" && !tool.isInternal && hooks.has("beforeTool"))
      screened = await screenCall(hookedOf(maker), { name, arguments: read.arguments }, reader, stage === "approved");
    if (parsed && screened.arguments !== read.arguments) parsed = await parse(screened.arguments);
    if (parsed?.problem !== undefined) return invalid(parsed.problem);
  } catch (error) {
    return { is: "stopped", error };
  }
  const { arguments: args, needsApproval, answer } = screened;
  const value = parsed?.value;
  const real = (): Arguments => value ?? reader.revive(args);
  const asks =
    stage === "new" &&
    (needsApproval ||
      maker.mustAsk?.(tool, args) ||
      (maker.site && (await tool.asksInRun?.(args, maker.site, maker.invocation.context))) ||
      (await asksForApproval(hookedOf(maker), tool, real, args, log)));
  if (asks) return { is: "unapproved", arguments: args, parsedArguments: parsedForPerson(value, args) };
  if (answer) return passResult(maker, { name, arguments: args }, "ok", answer.result);
  return executeInTurn(maker, tool, real, args);
}
