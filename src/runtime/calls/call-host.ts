import type { Log } from "../../core/api/run.ts";
import type { Limits, Settings } from "../../core/config/settings.ts";
import type { Secrets } from "../access/secrets.ts";
import type { ToolOutcome, TraceCarrier } from "../log/entries.ts";
import type { LoopStore } from "../store/store.ts";
import type { Hooks } from "./hooks/hooks.ts";
import type { Tool } from "./tools/tool.ts";
import type { Toolbox } from "./tools/toolbox.ts";
import type { WaitRules } from "./wait.ts";

export interface ObservedCall {
  tool: Tool;
  callId: string;
  arguments: unknown;
  mask(text: string): string;
}

/** Undefined for a call that waits. */
export type OutcomeOf<Value> = (value: Value) => ToolOutcome | undefined;

export interface CallObserver {
  tool<Value>(call: ObservedCall, work: () => Promise<Value>, outcomeOf: OutcomeOf<Value>): Promise<Value>;
  carrier(): TraceCarrier | undefined;
}

/** What any call is carried out with, in a run or not. */
export interface PipelineHost {
  hooks: Hooks;
  secrets: Secrets;
  log: Log;
  limits: Limits;
  telemetry?: CallObserver;
  /** Set by tests and evals: what is executed in the place of a tool. */
  standInFor?(tool: Tool): Tool;
  /** Set by tests that skip time: what replayed code takes a real time for. */
  clockAt?(time: number): number;
}

/** What one agent's calls in runs are carried out with. */
export interface CallHost extends PipelineHost {
  /** A subagent's names from the root, such as "researcher/checker". */
  id?: string;
  settings: Settings;
  toolbox: Toolbox;
  /** By kind. */
  waitRules: Record<string, WaitRules>;
  services: unknown;
  store: LoopStore;
  telemetry: CallObserver;
}
