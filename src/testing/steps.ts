// What a script is made of.

import type { HookMessage } from "../core/api/interceptor.ts";
import type { ToolInfo } from "../core/config/definition.ts";

/** What the model was sent. */
export interface SeenRequest {
  /** The subagent whose model was asked. */
  agent?: string;
  instructions: string;
  tools: readonly ToolInfo[];
  messages: HookMessage[];
}

export interface ScriptedCall {
  type: "call";
  tool: string;
  arguments: Record<string, unknown>;
}

export interface ScriptedFailure {
  type: "failure";
  code:
    | "model-unavailable"
    | "model-rate-limited"
    | "model-quota"
    | "model-auth"
    | "model-not-found"
    | "model-rejected";
}

/** One reply of the model: text, a call, or a list of these that come together. */
export type Reply = string | ScriptedCall | (string | ScriptedCall)[] | ScriptedFailure | { type: "crash" };

export type ScriptStep = Reply | ((request: SeenRequest) => Reply | Promise<Reply>);

/** The model calls a tool. */
export const call = (tool: string, args: Record<string, unknown> = {}): ScriptedCall => ({
  type: "call",
  tool,
  arguments: args,
});

/** The provider fails. If that is worth a retry, the retry takes the next step, with no delay. */
export const failure = (code: ScriptedFailure["code"] = "model-unavailable"): ScriptedFailure => ({
  type: "failure",
  code,
});

/** The process dies while the model is answering. After the recovery, the model takes the next step. */
export const crash = (): Reply => ({ type: "crash" });
