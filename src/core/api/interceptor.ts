import type { ToolInfo } from "../config/definition.ts";
import type { JsonSchema } from "../json/json-schema.ts";
import type { FileInfo, RunError, RunResult } from "./run.ts";
import type { ToolContext } from "./tool-context.ts";

export interface GenerateOptions {
  /** One of the agent's `profiles`. The default is its own model. */
  profile?: string;
  instructions?: string;
}

interface AsksModels {
  /** Asks a model once, with no tools and no history. No hook sees the exchange, and nothing stores or traces its text. */
  generate(prompt: string, options?: GenerateOptions): Promise<string>;
}

export type ToolHookContext<Services = unknown> = ToolContext<Services> & AsksModels;

export type HookContext<Services = unknown> = Omit<
  ToolHookContext<Services>,
  "callId" | "approval" | "attach" | "progress"
>;

/** A text that is about to enter a model's context. */
export interface Content {
  source: /** A person's or a caller's words: a message, steering, an answer, or what goes with a decision. */
    | "message"
    /** An earlier message that a chat client has sent along, or a gateway quotes. */
    | "history"
    /** A caller's `outputSchema` or tools, as JSON. */
    | "schema"
    | "upload"
    /** A file that a tool shows the model. */
    | "attachment"
    | "note"
    /** The result or error of a call that a model has made. One that is no string comes as JSON. */
    | "result"
    /** What code or another model has written for the model, such as a subagent's task or a command's prompt. */
    | "prompt"
    | "summary";
  text: string;
  /** Of the tool or the file. */
  name?: string;
  /** Of the file. */
  mediaType?: string;
}

export interface DeletedUser {
  id: string;
  tenant?: string;
  /** Tells apart equal ids that different sources vouch for, as in "token//ada". */
  owner: string;
}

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
  beforeContent?(
    content: Content,
    context: Omit<HookContext<Services>, "workspace">,
  ): Outcome<{ text?: string; refuse?: string }>;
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
    context: ToolHookContext<Services>,
  ): Outcome<{ arguments?: Record<string, unknown>; approval?: boolean; result?: unknown; refuse?: string }>;
  afterTool?(
    call: HookCall & { status: "ok" | "error"; result: unknown },
    context: ToolHookContext<Services>,
  ): Outcome<{ result?: unknown; refuse?: string }>;
  afterRun?(result: RunResult, context: HookContext<Services>): unknown;
  onError?(error: RunError & { tool?: string }, context: HookContext<Services>): unknown;
  /** Runs before anything of the user is deleted. If it throws, nothing is. */
  onDeleteUser?(
    user: DeletedUser,
    context: Pick<HookContext<Services>, "services" | "secret" | "log" | "signal" | "generate">,
  ): unknown;
}

export type HookName = keyof Interceptor;

export const HOOK_NAMES: HookName[] = [
  "beforeContent",
  "beforeRun",
  "beforeModel",
  "afterModel",
  "beforeTool",
  "afterTool",
  "afterRun",
  "onError",
  "onDeleteUser",
];
