/// <reference lib="esnext.disposable" preserve="true" />
import type { Agent, AsUser, RunOptions } from "../core/api/agent.ts";
import type { FileInfo, RunResult } from "../core/api/run.ts";
import type { ToolContext } from "../core/api/tool-context.ts";
import type { Duration, SignalOptions, SignalReceipt } from "../core/api/workflow.ts";
import type { ExpectedCall, SeenCall } from "./expectations.ts";
import type { ScriptStep, SeenRequest } from "./steps.ts";

/** A tool's result, or a function that makes it from the validated arguments. */
// biome-ignore lint/suspicious/noExplicitAny: the arguments and services are whatever the tool's are
export type Stub = ((args: any, context: ToolContext<any>) => unknown) | object | string | number | boolean | null;

/** A step's result, or a function that runs in the place of the step's own. */
// biome-ignore lint/suspicious/noExplicitAny: the services are whatever the workflow's are
export type StepStub = ((context: ToolContext<any>) => unknown) | object | string | number | boolean | null | undefined;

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
  /** For the steps of workflows, by name. Any other step really runs. */
  steps?: Record<string, StepStub>;
  /** The MCP servers and APIs to really use. The tools of any other can only be stubbed. */
  connect?: string[];
  /** Used instead of what `services.ts` makes. */
  services?: unknown;
  /** Variables for the settings, `services.ts` and `context.secret`. */
  env?: Record<string, string | undefined>;
}

export interface DecisionOptions extends AsUser {
  /** Which pending call, if there are several: its tool's name, its question or the approval's id. */
  call?: string;
}

/** A run that has ended or waits. Each assertion returns the turn, or throws with the transcript. */
export interface Turn<Data = unknown> extends RunResult<Data> {
  /** Like `toolCalls`, with those of subagents and the operations of workflows in the same list. */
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
  /** The run completed, and the workflow's result, or the data that `outputSchema` asked for, has at least these values. */
  assertData(expected: unknown): this;
  /** For a tool's approval, or in a workflow for a signal's key, "approve", "ask" or "sleep". */
  assertWaiting(what?: string): this;
  assertFailed(code?: string): this;
  /** Each of these carries the run on, and resolves when it next ends or waits. */
  approve(options?: DecisionOptions & { arguments?: Record<string, unknown> }): Promise<Turn<Data>>;
  reject(reason?: string, options?: DecisionOptions): Promise<Turn<Data>>;
  answer(answer: unknown, options?: DecisionOptions): Promise<Turn<Data>>;
  /** Sends the signal that the run waits for. */
  signal(key: string, value?: unknown): Promise<Turn<Data>>;
  /** Moves the workflows' clock on by this long, to this date, or else to the run's next deadline. */
  skip(time?: Duration | Date): Promise<Turn<Data>>;
  cancel(options?: { force?: boolean }): Promise<Turn<Data>>;
}

/** Takes a new agent through a test. If it returns anything but a turn, that is compared in place of the last turn. */
export type Scenario<Services = unknown> = (agent: TestAgent<Services>) => unknown;

export interface CrashedRun {
  /** The name of the step or tool, and which of those with that name it was, from 1. */
  step: string;
  occurrence: number;
  /** "during" loses the step's result, and "after" keeps it. */
  when: "during" | "after";
  /** Whether a step was left with an unknown outcome, so that the run may rightly have ended otherwise. */
  isUnknown: boolean;
  /** The last that the scenario came to. */
  turn: Turn;
}

/** `handler` and `middleware` mount it in your own app, as they do the real one. */
export interface TestAgent<Services = unknown> extends AsyncDisposable, Pick<Agent, "handler" | "middleware"> {
  /** What the tools get as `context.services`. A restart makes new ones. */
  readonly services: Services;
  /** Everything that a model was sent, oldest first. */
  readonly requests: readonly SeenRequest[];
  /** Messages go to one session, unless `sessionId` names another. */
  send<Data = unknown>(input: string, options?: RunOptions<Data>): Promise<Turn<Data>>;
  /** Starts a workflow or any other tool with no model, in a session of its own. */
  run<Data = unknown>(tool: string, args?: Record<string, unknown>, options?: RunOptions): Promise<Turn<Data>>;
  /** As `signal` of the real agent, so it may also come before any run waits for it. */
  signal(key: string, value?: unknown, options?: SignalOptions & AsUser): Promise<SignalReceipt>;
  /** Runs a file of `schedules/` and delivers nothing. A function that returns no run's result gives `undefined`. */
  runSchedule(name: string, options?: { dueAt?: Date | string }): Promise<Turn | undefined>;
  /** Adds to the model's script, or to a subagent's. */
  script(steps: ScriptStep[], subagent?: string): void;
  stub(tool: string, stub: Stub): void;
  stubStep(name: string, stub: StepStub): void;
  /** The tool's or step's next call takes effect, and the process dies before its result is stored. A new one recovers the run. */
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
