/// <reference lib="esnext.disposable" preserve="true" />
import type { Agent, AsUser, RunOptions } from "../core/api/agent.ts";
import type { FileInfo, RunResult } from "../core/api/run.ts";
import type { ToolContext } from "../core/api/tool-context.ts";
import type { ExpectedCall, SeenCall } from "./expectations.ts";
import type { ScriptStep, SeenRequest } from "./steps.ts";

/** A tool's result, or a function that makes it from the validated arguments. */
// biome-ignore lint/suspicious/noExplicitAny: the arguments and services are whatever the tool's are
export type Stub = ((args: any, context: ToolContext<any>) => unknown) | object | string | number | boolean | null;

export interface TestOptions extends AsUser {
  /** The agent's folder. Defaults to the working directory. */
  folder?: string | URL;
  /** Defaults to `AGENTFOLD_ENV`, then "test". */
  environment?: string;
  /** The model's replies, in order. With neither this nor `recording`, the offline mock answers. */
  model?: ScriptStep[];
  /** The replies of subagents' models, by id. */
  subagents?: Record<string, ScriptStep[]>;
  /** Replays `tests/recordings/NAME.json`, which `agentfold test --record` makes. */
  recording?: string;
  /** By the tool's name, for subagents too. Any other tool really runs. */
  stubs?: Record<string, Stub>;
  /** The MCP servers and APIs to really use. The tools of any other can only be stubbed. */
  connect?: string[];
  /** Used instead of what `services.ts` makes. */
  services?: unknown;
  /** Variables for the settings, `services.ts` and `context.secret`. */
  env?: Record<string, string | undefined>;
}

export interface DecisionOptions extends AsUser {
  /** Which pending call, if there are several: its tool's name or the approval's id. */
  call?: string;
}

/** A run that has ended or waits. Each assertion returns the turn, or throws with the transcript. */
export interface Turn<Data = unknown> extends RunResult<Data> {
  /** Like `toolCalls`, with those of subagents in the same list. */
  readonly calls: SeenCall[];
  /** The session so far. */
  readonly transcript: string;
  /** There was a call that succeeded, with at least these arguments. */
  assertCalled(tool: string, args?: ExpectedCall["arguments"], more?: Omit<ExpectedCall, "tool" | "arguments">): this;
  /** The model did not even try the tool. */
  assertNotCalled(tool: string): this;
  /** Exactly these tools were called, in this order, whatever came of it. */
  assertCalls(tools: string[]): this;
  /** The run completed, and its answer contains the text or matches the pattern. */
  assertAnswer(expected: string | RegExp): this;
  /** The run completed, and the data that `outputSchema` asked for has at least these values. */
  assertData(expected: unknown): this;
  assertWaiting(tool?: string): this;
  assertFailed(code?: string): this;
  /** Each of these carries the run on, and resolves when it next ends or waits. */
  approve(options?: DecisionOptions & { arguments?: Record<string, unknown> }): Promise<Turn<Data>>;
  reject(reason?: string, options?: DecisionOptions): Promise<Turn<Data>>;
  answer(answer: unknown, options?: DecisionOptions): Promise<Turn<Data>>;
}

/** `handler` and `middleware` mount it in your own app, as they do the real one. */
export interface TestAgent<Services = unknown> extends AsyncDisposable, Pick<Agent, "handler" | "middleware"> {
  /** What the tools get as `context.services`. A restart makes new ones. */
  readonly services: Services;
  /** Everything that a model was sent, oldest first. */
  readonly requests: readonly SeenRequest[];
  /** Messages go to one session, unless `sessionId` names another. */
  send<Data = unknown>(input: string, options?: RunOptions<Data>): Promise<Turn<Data>>;
  /** Runs a file of `schedules/` and delivers nothing. A function that returns no run's result gives `undefined`. */
  runSchedule(name: string, options?: { dueAt?: Date | string }): Promise<Turn | undefined>;
  /** Adds to the model's script, or to a subagent's. */
  script(steps: ScriptStep[], subagent?: string): void;
  stub(tool: string, stub: Stub): void;
  /** The tool's next call takes effect, and the process dies before its result is stored. A new one recovers the run. */
  crashIn(tool: string): void;
  /** Replaces the process with a new one on the same store. */
  restart(): Promise<void>;
  /** No step of any script is left over. */
  assertScriptDone(): void;
  /** A file that a tool attached. */
  file(id: string): Promise<FileInfo & { data: Uint8Array }>;
  /** Disposes of the services and deletes the store. */
  close(): Promise<void>;
}
