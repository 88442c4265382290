import type { Feedback, NewFeedback } from "./feedback.ts";
import type { RunPage, RunQuery } from "./observing.ts";
import type {
  DecidedMany,
  Decision,
  FileInfo,
  JointDecision,
  MessageFile,
  RunEvent,
  RunResult,
  ToolRun,
} from "./run.ts";
import type { ApprovalPage, CredentialInfo, Note } from "./session.ts";
import type { User } from "./user.ts";
import type { SignalOptions, SignalReceipt } from "./workflow.ts";

/** The part of a Standard Schema (Zod, ArkType and others) that carries its type. */
export interface TypedSchema<Data> {
  readonly "~standard": { readonly types?: { readonly output: Data } | undefined };
}

export type AppUser = Pick<User, "id"> & Partial<User>;

export interface MountOptions<Received extends unknown[]> {
  /** The prefix under which the app has mounted the agent, such as "/agent". */
  basePath?: string;
  /** Says who is calling. `null` is answered with 401. It must leave the body unread. */
  authenticate(...received: Received): AppUser | null | Promise<AppUser | null>;
}

export interface AsUser {
  /** Defaults to the local user, an admin. */
  user?: AppUser;
}

export interface RunOptions<Data = unknown> extends AsUser {
  /** An id that the user has not used starts a new session. */
  sessionId?: string;
  /** A subagent that is to answer in this agent's place. */
  agent?: string;
  /** The model profile for this run only. */
  profile?: string;
  /** With false, input that starts with a slash is plain text. */
  commands?: boolean;
  files?: (MessageFile | string)[];
  /** A Standard Schema or a JSON Schema that the answer must fit. */
  outputSchema?: TypedSchema<Data> | Record<string, unknown>;
  /** A key that the user has used before gives that run again, and starts none. */
  idempotencyKey?: string;
  startAt?: Date | string | number;
  /** Called once the run is stored, with the id that `cancel` and `steer` need. */
  onStored?(runId: string): void;
}

/** Gives a run its Standard Schema again, in a process that did not start it. */
export type WithSchema<Data = unknown> = Pick<RunOptions<Data>, "outputSchema">;

export interface Agent {
  readonly name: string;
  /** Resolves when the run ends or waits. A run that is delayed, or behind one that waits, comes back as queued. */
  run<Data = unknown>(input: string | ToolRun, options?: RunOptions<Data>): Promise<RunResult<Data>>;
  /** Leaving the loop early does not stop the run. */
  stream(input: string | ToolRun, options?: RunOptions): AsyncGenerator<RunEvent, void>;
  /** Resolves once the run is stored. It is carried out behind interactive runs. */
  start(input: string | ToolRun, options?: RunOptions): Promise<RunResult>;
  /** The events of a run that exists, after the one whose id is `after`. */
  events(runId: string, options?: WithSchema & { after?: string }): AsyncGenerator<RunEvent, void>;
  /** The run as it is now. */
  get<Data = unknown>(runId: string, options?: WithSchema<Data>): Promise<RunResult<Data>>;
  /** Resolves when the run ends or waits for approval. */
  wait<Data = unknown>(runId: string, options?: WithSchema<Data>): Promise<RunResult<Data>>;
  /** Everyone's runs, the newest first. */
  runs(query?: RunQuery): Promise<RunPage>;
  /** With `force`, a workflow ends at once, without the steps of its `catch` and `finally`. */
  cancel(runId: string, options?: { force?: boolean }): Promise<RunResult>;
  /** Resolves once it is stored. The workflow that waits for the key receives it, now or within 7 days. */
  signal(key: string, value?: unknown, options?: SignalOptions & AsUser): Promise<SignalReceipt>;
  /** Carries a failed run on from its last stored step. Resolves as `run` does, or with `background` as `start` does. */
  retry<Data = unknown>(
    runId: string,
    options?: WithSchema<Data> & { background?: boolean; force?: boolean },
  ): Promise<RunResult<Data>>;
  /** Rates a run that has ended, in place of any earlier rating. With `user`, the run has to be that user's. */
  feedback(runId: string, feedback: NewFeedback & AsUser): Promise<Feedback>;
  deleteFeedback(runId: string, options?: AsUser): Promise<void>;
  /** Adds a message that the running turn reads at its next step. */
  steer(runId: string, input: string): Promise<void>;
  /** The pending approvals that the user may decide. */
  approvals(options?: AsUser & { limit?: number; cursor?: string }): Promise<ApprovalPage>;
  /** Resolves once the decision is stored. The run goes on by itself. */
  decide(approvalId: string, decision: Decision & AsUser): Promise<{ runId: string }>;
  /** Decides up to 1,000 calls of one tool. Each is recorded alone. */
  decideMany(approvalIds: string[], decision: JointDecision & AsUser): Promise<DecidedMany>;
  /** What the agent has noted about the user, newest first. */
  notes(options?: AsUser): Promise<Note[]>;
  deleteNote(id: string, options?: AsUser): Promise<void>;
  readonly knowledge: import("./knowledge.ts").Knowledge<AsUser & import("./knowledge.ts").DocumentScope>;
  /** What staff do with the sessions that `hand_over` has given them. */
  readonly handovers: import("./handover.ts").Handovers<AsUser>;
  /** The names of the user's secrets and sign-ins in the vault. Without a user, these three work on the agent's. */
  credentials(options?: AsUser): Promise<CredentialInfo[]>;
  setCredential(name: string, value: string, options?: AsUser): Promise<void>;
  deleteCredential(name: string, options?: AsUser): Promise<void>;
  /** Deletes all that is stored of a user, or of an owner such as "token/north/ada". Resolves to whether there was any. */
  deleteUser(user: AppUser | string): Promise<boolean>;
  file(id: string): Promise<FileInfo & { data: Uint8Array }>;
  /** As `file`, for one that is too large to hold in memory. */
  fileStream(id: string): Promise<FileInfo & { stream: AsyncIterable<Uint8Array> }>;
  /** The HTTP API as a `fetch` handler. Its second argument, if any, is passed on to `authenticate`. */
  handler<Context = unknown>(
    options: MountOptions<[request: Request, context: Context]>,
  ): (request: Request, context?: Context) => Promise<Response>;
  /** The HTTP API for Express or `node:http`. In Express, `basePath` defaults to where it is mounted. */
  middleware<Incoming>(
    options: MountOptions<[request: Incoming]>,
  ): (request: Incoming, response: object) => Promise<void>;
  /** Lets steps under way finish. Unfinished runs go on when the agent is next opened. */
  close(): Promise<void>;
}

export interface AgentOptions {
  /** Used instead of what `services.ts` makes. */
  services?: unknown;
  /** Where runs are stored. Defaults to `AGENTFOLD_DATA`, then `.data`. */
  data?: string;
}
