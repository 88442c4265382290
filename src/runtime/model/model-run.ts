import type { Content } from "../../core/api/interceptor.ts";
import type { RunError } from "../../core/api/run.ts";
import type { ProfileSettings } from "../../core/config/settings.ts";
import type { Caller } from "../access/rules.ts";
import type { CallHost, CallObserver } from "../calls/call-host.ts";
import type { ChildOptions, RunPort } from "../calls/run-port.ts";
import type { RunEnded, TextPart } from "../log/entries.ts";
import type { Attempt } from "../log/event-cursor.ts";
import type { Conversation } from "./conversation.ts";
import type { Health } from "./health.ts";
import type { Model, ModelReply, ModelRequest } from "./model.ts";

/** What answers a run. A host is one too, for the agent's own model. */
export interface ModelSetup {
  models: Model[];
  settings: Partial<ProfileSettings>;
}

export interface Recollection {
  content: Content;
  /** What a model is told has been withheld, if `beforeContent` refuses it. */
  title: string;
}

export type Generate = (request: ModelRequest) => Promise<ModelReply>;

export interface ModelObserver extends CallObserver {
  /** Calls `generate` with the request, or with one that also reports to it. */
  model(run: ModelRun, model: Model, request: ModelRequest, generate: Generate): Promise<ModelReply>;
}

/** What one agent's model steps are carried out with. */
export interface ModelHost extends CallHost {
  /** The agent's own, then those of its features. */
  instructions: string;
  /** The model, then its fallbacks. */
  models: Model[];
  openProfile(name: string): Promise<ModelSetup>;
  healthOf(model: Model): Health;
  /** Features' own limits. Each says why a run may ask no model now, if that is so. */
  budgets: ((caller: Caller) => Promise<RunError | undefined>)[];
  /** Each gives what a feature knows of the user, if anything, for the start of a session. */
  recollections: ((caller: Caller, toolbox: CallHost["toolbox"]) => Promise<Recollection | undefined>)[];
  /** Asked before each step of an outermost run, once hooks have seen its message. One that gives an end takes the step's place. */
  standIns: ((active: ModelRun) => Promise<RunEnded | undefined>)[];
  telemetry: ModelObserver;
}

/** Where a step's text goes while it is written. */
export interface TextFeed {
  readonly attempt: Attempt | undefined;
  beginAttempt(number: number): void;
  stream(type: TextPart["type"], text: string): void;
}

/** A run, as the model's driver sees it. */
export interface ModelRun extends RunPort {
  readonly host: ModelHost;
  /** Set in a child run. */
  readonly parent?: ModelRun;
  readonly problemWith?: ChildOptions["problemWith"];
  readonly conversation: Conversation;
  /** Grows whenever a process takes the run up, which tells apart what each has streamed. */
  readonly epoch: number;
  readonly feed: TextFeed;
  readonly isBackground: boolean;
  /** Aborts when the process is about to end. Work under way may finish, and none begins. */
  readonly stopping: AbortSignal;
  /** Set for a hook's own request, whose text no trace may hold. */
  readonly isUnscreened?: boolean;
  /** What answers the step under way. */
  setup?: ModelSetup;
  /** Whether something has arrived for the run that is not logged yet. */
  hasMail(): boolean;
  /** Gives `host` the tools that its sources have now, waiting for those that are `wanted`. */
  renewTools(wanted: string[]): Promise<void>;
}

/** The run and those that it is part of, the outermost last. */
export const withAncestors = (run: ModelRun): ModelRun[] => [run, ...(run.parent ? withAncestors(run.parent) : [])];
