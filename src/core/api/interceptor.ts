import type { ToolInfo } from "../config/definition.ts";
import type { JsonSchema } from "../json/json-schema.ts";
import type { FileInfo, RunError, RunResult } from "./run.ts";
import type { ToolContext } from "./tool-context.ts";

export type HookContext<Services = unknown> = Omit<
  ToolContext<Services>,
  "callId" | "approval" | "attach" | "progress"
>;

/** A message as the model will see it, without its files and reasoning. */
export type HookMessage = { role: "user" | "assistant"; text: string } | { role: "tool"; name: string; text: string };

export interface HookCall {
  name: string;
  /** As JSON, after repairs and defaults. */
  arguments: Record<string, unknown>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only looks returns nothing
type Outcome<Changes> = Changes | undefined | void | Promise<Changes | undefined | void>;

/** A file under `interceptors/` exports any of these. `refuse` holds the reason, and `answer` stands in for the model. */
export interface Interceptor<Services = unknown> {
  beforeRun?(
    message: {
      input: string;
      files: FileInfo[];
      outputSchema?: JsonSchema;
      clientTools?: ToolInfo[];
      isSteering: boolean;
      command?: string;
    },
    context: HookContext<Services>,
  ): Outcome<{ input?: string; context?: string; answer?: string; refuse?: string }>;
  beforeModel?(
    request: { instructions: string; tools: readonly ToolInfo[]; readonly messages: readonly HookMessage[] },
    context: HookContext<Services>,
  ): Outcome<{ instructions?: string; tools?: readonly ToolInfo[]; answer?: string; refuse?: string }>;
  afterModel?(
    reply: { text: string; calls: HookCall[] },
    context: HookContext<Services>,
  ): Outcome<{ text?: string; refuse?: string }>;
  beforeTool?(
    call: HookCall,
    context: ToolContext<Services>,
  ): Outcome<{ arguments?: Record<string, unknown>; approval?: boolean; result?: unknown; refuse?: string }>;
  afterTool?(
    call: HookCall & { status: "ok" | "error"; result: unknown },
    context: ToolContext<Services>,
  ): Outcome<{ result?: unknown; refuse?: string }>;
  afterRun?(result: RunResult, context: HookContext<Services>): unknown;
  onError?(error: RunError & { tool?: string }, context: HookContext<Services>): unknown;
}

export type HookName = keyof Interceptor;

export const HOOK_NAMES: HookName[] = [
  "beforeRun",
  "beforeModel",
  "afterModel",
  "beforeTool",
  "afterTool",
  "afterRun",
  "onError",
];
