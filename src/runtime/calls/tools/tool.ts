import type { ApprovalPredicate } from "../../../core/api/annotation.ts";
import type { HookMessage } from "../../../core/api/interceptor.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { Binding, ToolInfo, ToolPolicy } from "../../../core/config/definition.ts";
import type { ArgumentReader, Arguments, Parsed } from "../../../core/json/argument-reader.ts";
import type { ValueTypes } from "../../log/entries.ts";
import { Places } from "../places.ts";
import type { CallSite } from "../run-port.ts";
import type { WaitRequest, WaitRules } from "../wait.ts";

/** Tools that the model is shown only once a result names them. */
export interface Deferral {
  tools: readonly ToolInfo[];
  /** The others. */
  always: readonly ToolInfo[];
  foundIn(tool: string, result: string): string[];
}

export interface Offer {
  instructions: string;
  /** The same array for as long as the tools are the same. Deferred tools are among them once they are found. */
  tools: readonly ToolInfo[];
  deferred?: Deferral;
}

export interface Tool extends Omit<ToolPolicy, "approval"> {
  info: ToolInfo;
  approval: boolean | ApprovalPredicate;
  computedDefaults?: string[][];
  resultSchema?: string;
  /** Such a tool can be called, but is offered only when the runtime sees a use for it. */
  isOnDemand?: boolean;
  /** Set if it reads or changes what is the user's alone. It does not exist where others read the answers. */
  isPrivate?: boolean;
  /** Its bound in this process, if it has `concurrency`. */
  places?: Places;
  /** Set if the call's work is a child run, whose own calls take the places in its run. */
  runsChild?: boolean;
  /** What the model of an outermost run calls in its place. */
  inBackground?: Tool;
  /** Set if it returns `{ runId }` of the run that does the work. That is no result for `afterTool` to see. */
  givesReceipt?: boolean;
  /** Set if the call only waits, and so takes no place either. */
  onlyWaits?: boolean;
  /** Set on a part of a driver's own code, such as a workflow's step, which the hooks for tools do not see. */
  isInternal?: boolean;
  /** Set if it gives only what `beforeContent` has passed already. */
  repeatsResults?: boolean;
  /** Whether a call needs approval because of what the session has held so far. */
  asksInRun?(args: Arguments, site: CallSite, context: ToolContext): Promise<boolean>;
  /** In place of those that the host has for the kind of wait. */
  waitRules?: WaitRules;
  /** The wait before the next try, if there is to be one after so many have failed. */
  retryAfter?(failures: number): WaitRequest | undefined;
  /** For a caller that wants more of the function's value than JSON holds. */
  flatten?(value: unknown): { plain: unknown; types?: ValueTypes };
  /** For one of the project's own: the function, and where its parameters come from. */
  code?: {
    functions: unknown[];
    bindings: Binding[];
    call(args: Arguments, context: unknown): unknown;
    useServices(services: unknown): void;
  };
  /** For a tool that keeps what its schemas first made of a call's arguments. */
  parsedBefore?(call: CallSite["call"], fresh: Parsed<Arguments>): Parsed<Arguments>;
  /** Set if its child run replays code, which can then also be checked against a log without being run for real. */
  createScript?: unknown;
  /** The id of the subagent that does the call's work. */
  subagent?: string;
  /** Set on a tool that finds others. It defers them. */
  narrow?(offer: Offer, messages: readonly HookMessage[]): Offer;
  /** Set on a tool that calls others. It says what a model has to know of those, to have them called. */
  declare?(tools: Tool[]): string;
  /** Whether this call needs approval because it may repeat an earlier one. */
  asksAgain?(args: Arguments): boolean;
  reader(): Promise<ArgumentReader> | ArgumentReader;
  /** `site` is absent when the tool is called with no run. */
  execute(args: Arguments, context: ToolContext, site?: CallSite): unknown;
}

/** Whether a call whose outcome a crash has hidden may start again. One with a child run rejoins that. */
export const isRepeatable = ({ idempotent, runsChild }: Tool): boolean | undefined => idempotent || runsChild;

export const placesFor = ({ concurrency }: ToolPolicy): Places | undefined =>
  concurrency === undefined ? undefined : new Places(concurrency);
