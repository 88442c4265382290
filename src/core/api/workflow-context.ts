// The compiler takes a tool for a workflow if a parameter's properties are declared in this file, so nothing else may live here.
import type { FileInfo } from "./run.ts";
import type { ToolContext } from "./tool-context.ts";
import type { User } from "./user.ts";
import type { ArgumentsOf, Duration, StepOptions, Stored } from "./workflow.ts";

/**
 * A tool with a parameter of this type is a workflow. Its function runs again from the top after a wait or a crash, and
 * each operation that has finished then gives its stored result. One that does not succeed throws a `StepError`.
 */
export interface WorkflowContext<Services = unknown> {
  /** Runs `work` and stores its result. It runs at most once, unless it is `idempotent` or has `retries`. */
  step<Result>(
    name: string,
    work: (context: ToolContext<Services>) => Result,
    options?: StepOptions,
  ): Promise<Stored<Awaited<Result>>>;
  /** Calls one of the agent's tools as the run's user. It may be another workflow. */
  call<Parameters extends unknown[], Result>(
    tool: (...parameters: Parameters) => Result,
    ...given: ArgumentsOf<Parameters>
  ): Promise<
    Stored<Result extends AsyncGenerator<infer Last, infer End> ? (End extends void ? Last : End) : Awaited<Result>>
  >;
  /** By name, which also reaches built-in tools and those of MCP servers and APIs. */
  call(tool: string, given?: Record<string, unknown>): Promise<unknown>;
  /** Asks the model once, with no tools. A file is a path in the workspace, an upload's id or what `attach` gave. */
  generate<Answer = string>(
    prompt: string,
    options?: { files?: (string | FileInfo)[]; profile?: string },
  ): Promise<NoInfer<Answer>>;
  /** Gives a subagent a task, and resolves to its answer. */
  delegate<Answer = string>(
    subagent: string,
    task: string,
    options?: { files?: (string | FileInfo)[] },
  ): Promise<NoInfer<Answer>>;
  /** Waits until a person approves, and throws if they reject or the time is up. `at` is in ISO 8601. */
  approve(
    question: string,
    options?: { details?: unknown; approvers?: string[]; timeout?: Duration },
  ): Promise<{ by: User; at: string }>;
  /** Asks the run's user, with a form that is made from the type. */
  ask<Answer = string>(question: string, options?: { timeout?: Duration }): Promise<NoInfer<Answer>>;
  sleep(until: Duration | Date): Promise<void>;
  /** The next signal with this key, or undefined when the time is up. */
  receive<Value = unknown>(key: string, options: { timeout?: Duration }): Promise<NoInfer<Value> | undefined>;
  receive<Value = unknown>(key: string): Promise<NoInfer<Value>>;
  /** An unguessable address. Until the run ends, what is posted to it is a signal with this key, for this run alone. */
  callbackUrl(key: string): string;
  /** False for a run that passed this point before this call was in the code, and true for any other. */
  since(name: string): boolean;
  /** When the last result that the function was given was stored, or else when it started. */
  readonly now: Date;
  readonly user: User;
  readonly runId: string;
  /** Tells whoever follows the run how it is going. */
  progress(message: string): void;
}
