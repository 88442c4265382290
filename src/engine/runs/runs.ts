import { type FileInfo, messageMarksOf, type RunResult, type ToolRun } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { checkId, invalidRequest, notFound, shuttingDown } from "../../core/errors/refusals.ts";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import { newId } from "../../core/system/ids.ts";
import { type Caller, isAdmin, maySee } from "../../runtime/access/rules.ts";
import type { PrefaceMessage, RunRequest } from "../../runtime/log/entries.ts";
import { EventCursor, type RunView, resultOf } from "../../runtime/log/event-cursor.ts";
import { isReplaying, RunState } from "../../runtime/log/run-state.ts";
import { checkClientTools } from "../../runtime/model/client-tools.ts";
import type { OutputParser, OutputParsers } from "../../runtime/model/output-parser.ts";
import { compileOutputSchema } from "../../runtime/model/output-schema.ts";
import { openProfile } from "../../runtime/model/profiles.ts";
import type { Dispatcher } from "../../runtime/runs/dispatcher.ts";
import { hostOf } from "../../runtime/runs/host.ts";
import type { RunRecord, StoredFile } from "../../runtime/store/store.ts";
import type { Host, ReadMessage } from "../host.ts";
import type { NewRun } from "../store/store.ts";
import { readCall } from "./call-request.ts";
import { type GivenFile, gatherFiles } from "./message-files.ts";
import { checkMessageSize } from "./message-size.ts";
import { type RetryOptions, storeRetry } from "./retry.ts";
import { type EventStream, RunWatch, streamEvents } from "./run-watch.ts";

export interface Submission extends Pick<RunRequest, "messageId" | "clientTools" | "isPatient"> {
  /** A message, or the one call of a run with no model. */
  input: string | ToolRun;
  /** Set if the project's own files ask for the call, which may then be any tool's. */
  isTrusted?: boolean;
  sessionId?: string;
  agent?: string;
  /** For this run only. */
  profile?: string;
  /** With false, input that starts with a slash is plain text. */
  commands?: boolean;
  /** Set for a client that chooses its session itself, and cannot be sent to another by a command. */
  keepsSession?: boolean;
  files?: GivenFile[];
  preface?: PrefaceMessage<GivenFile>[];
  outputSchema?: JsonSchema;
  /** The Standard Schema that `outputSchema` was made from. */
  parser?: OutputParser;
  startAt?: Date | string | number;
  idempotencyKey?: string;
  isBackground?: boolean;
}

/** Registers a listener for when nobody waits for the answer any more. */
type OnLeave = (listener: () => void) => void;

function timeOf(startAt: Submission["startAt"]): number | undefined {
  const time = startAt === undefined ? undefined : new Date(startAt).getTime();
  if (Number.isNaN(time)) throw invalidRequest('startAt must be a time, such as "2030-01-31T09:00:00Z".');
  return time;
}

/** Starts, follows and stops runs on a caller's behalf. Every surface uses this. */
export class Runs {
  readonly parsers: OutputParsers;
  readonly #host: Host;
  readonly #dispatcher: Dispatcher;
  #streams = 0;
  /** By the owner of the run, which for a guest is also whoever follows it. */
  readonly #guestStreams = new Map<string, number>();

  constructor(host: Host, dispatcher: Dispatcher) {
    this.parsers = dispatcher.parsers;
    this.#host = host;
    this.#dispatcher = dispatcher;
  }

  /** Resolves once the run is on disk. */
  async submit(caller: Caller, submission: Submission): Promise<RunRecord> {
    const { input, profile, outputSchema, idempotencyKey, isBackground = false } = submission;
    const { settings, limits } = this.#host;
    const isText = typeof input === "string";
    if (isText ? !input.trim() && !submission.files?.length : !isRecord(input)) {
      throw invalidRequest("The message is empty. Give some text or a file.");
    }
    const { messageId, preface = [] } = submission;
    const clientTools = submission.clientTools?.length ? submission.clientTools : undefined;
    const extras = [...preface.map(({ text }) => text), clientTools, outputSchema].filter(Boolean);
    checkMessageSize(
      extras.length ? "The message, with its history and schemas," : "The message",
      limits,
      input,
      extras,
    );
    const agent = submission.agent === settings.name ? undefined : submission.agent;
    if (agent !== undefined && !(caller.isMember && this.#host.subagents.has(agent))) throw notFound("agent");
    checkId("sessionId", submission.sessionId);
    checkId("The idempotency key", idempotencyKey);
    if (outputSchema !== undefined) await compileOutputSchema(outputSchema);
    const host = hostOf(this.#host, agent) as Host;
    if (profile !== undefined) await openProfile(host, String(profile), caller);
    // Whoever asks for data is a program, and a command's answer would not fit its schema.
    const isPlain = submission.commands === false || outputSchema !== undefined;
    const reading = isText
      ? !isPlain && host.readMessage(caller, input, host, submission.keepsSession)
      : readCall(host, caller, input, submission);
    const message: ReadMessage = reading ? await reading : { text: String(input) };
    const sessionId = (message.startsSession ? undefined : submission.sessionId) ?? newId("session");
    const uploads: StoredFile[] = [];
    checkId("A message's id", messageId);
    if (clientTools) checkClientTools(clientTools, host.toolbox);
    const given = [submission, ...preface].flatMap(({ files = [] }) => files);
    // Gathered together, so that no two have one name, and then dealt out again.
    const gathered = given.length ? (await gatherFiles(this.#host, caller, given, uploads)).values() : undefined;
    const said = (text: string, files?: GivenFile[]): Pick<RunRequest, "text" | "files"> => ({
      text: text.toWellFormed(),
      files: files?.length ? files.map(() => gathered?.next().value as FileInfo) : undefined,
    });
    const startAt = timeOf(submission.startAt);
    const request: RunRequest = {
      ...said(message.text, submission.files),
      driver: message.driver,
      ...messageMarksOf(message),
      call: message.call,
      isPatient: submission.isPatient || (startAt ?? 0) > Date.now() || undefined,
      profile,
      outputSchema,
      outputParser: submission.parser?.kind,
      agent,
      messageId,
      clientTools,
    };
    if (preface.length)
      request.preface = preface.map(({ id, role, text, files }) => ({ id, role, ...said(text, files) }));
    const draft = {
      id: newId("run"),
      sessionId,
      caller,
      agent: agent ?? settings.name,
      request,
      uploads,
      isBackground,
      isAside: message.isAside,
      onlyReads: message.onlyReads,
      startAt,
      idempotencyKey,
    };
    if (message.call || !host.hooks.has("beforeContent")) return this.store(draft, submission.parser);
    return this.store(await (await import("./screen-request.ts")).screenRun(host, draft), submission.parser);
  }

  /** For a request that needs no checks, as one that a feature has made. Resolves once the run is on disk. */
  async store(given: Omit<NewRun, "id"> & { id?: string }, parser?: OutputParser): Promise<RunRecord> {
    const { store, limits } = this.#host;
    const draft = { ...given, id: given.id ?? newId("run") };
    const { id, request, isBackground } = draft;
    if (this.#dispatcher.isStopping) throw shuttingDown();
    const { queuedRuns, queuedMessages, fileBytes, guestFileBytes } = limits;
    const admit = (trace?: RunRequest["trace"]) => {
      if (trace) request.trace = trace;
      return this.#dispatcher.admit(isBackground, (start) =>
        store.runs.submit(draft, { start, queuedRuns, queuedMessages, fileBytes, guestFileBytes }),
      );
    };
    const { run, lease } = await (this.#host.telemetry.tracing?.submit(id, admit) ?? admit());
    if (parser && run.id === id) this.parsers.hold(id, parser);
    this.#dispatcher.adopt(run.session);
    if (!lease) this.#dispatcher.sweep();
    return run;
  }

  /** Another user's run does not exist. */
  async find(caller: Caller, runId: string): Promise<RunRecord> {
    const run = await this.#host.store.runs.record(runId);
    if (!run || !maySee(caller, run.caller)) throw notFound("run");
    return run;
  }

  /** The unfinished run of the caller's own session of this id, or else its latest. */
  current(caller: Caller, sessionId: string): Promise<RunRecord | undefined> {
    return this.#host.store.runs.current(caller.owner, sessionId);
  }

  /** Resolves once the run leaves the queue, or to true if a run ahead of it waits for a person. */
  async isBlockedAtStart(run: RunRecord, onLeave?: OnLeave): Promise<boolean> {
    const view = await this.#viewWhen(run, ({ status, isBlocked }) => status !== "queued" || !!isBlocked, onLeave);
    return view.status === "queued";
  }

  result(run: RunRecord): Promise<RunResult> {
    return this.#resultWhen(run, () => true);
  }

  /** Resolves when the run has ended or waits for a person. */
  settled(run: RunRecord): Promise<RunResult> {
    this.#dispatcher.adopt(run.session);
    return this.#resultWhen(run, ({ status }) => status !== "queued" && status !== "running");
  }

  /** Like `settled`, but does not sit out a start time or another run's wait for a person. */
  answer(run: RunRecord, onLeave?: OnLeave): Promise<RunResult> {
    const isDelayed = run.startAt > Date.now();
    const isAnswer = ({ status, isBlocked }: RunView): boolean =>
      status === "queued" ? isDelayed || isBlocked === true : status !== "running";
    return this.#resultWhen(run, isAnswer, onLeave);
  }

  events(run: RunRecord, lastEventId?: string): EventStream {
    // A command line that follows a run whose process has died is the one to carry it on.
    this.#dispatcher.adopt(run.session);
    const stream = streamEvents(this.#dispatcher.hub, this.#host.store.runs, run, lastEventId);
    const count = (change: number): void => {
      const { owner, isMember } = run.caller;
      this.#streams += change;
      const open = (this.#guestStreams.get(owner) ?? 0) + change;
      if (open && !isMember) this.#guestStreams.set(owner, open);
      else this.#guestStreams.delete(owner);
    };
    let isOpen = true;
    count(1);
    const close = (): void => {
      if (isOpen) count(-1);
      isOpen = false;
      stream.close();
    };
    return { ...stream, close };
  }

  /** False only if the run has ended and `lastEventId` is its last event. Throws if the run cannot be followed now. */
  async hasEventsAfter(run: RunRecord, lastEventId?: string): Promise<boolean> {
    const cursor = new EventCursor(run, lastEventId);
    return cursor.advance(await this.#viewWhen(run, () => true)).length > 0 || !cursor.isFinished;
  }

  /** Call it before storing a run that is to be streamed, so that a refusal leaves no run behind. */
  checkRoomForStream({ owner }: Caller): void {
    const { openStreams, guestStreams } = this.#host.limits;
    if ((this.#guestStreams.get(owner) ?? 0) >= guestStreams) {
      throw new AgentfoldError("rate-limited", `You have ${guestStreams} streams open already (limits.guestStreams).`);
    }
    // Any run that is being stored may be about to open one.
    if (this.#streams + this.#dispatcher.admitting < openStreams) return;
    throw new AgentfoldError("rate-limited", `${openStreams} streams are open already (limits.openStreams).`);
  }

  /** Whether the run is in code that is replayed. A new message must not cancel it then, whatever it does to others. */
  async isReplaying(run: RunRecord): Promise<boolean> {
    return [...RunState.of((await this.#viewWhen(run, () => true)).entries).open].some(isReplaying);
  }

  /** Resolves to the run once it has ended, or at once if no process is there to end it. */
  async cancel(run: RunRecord, { forcedBy }: { forcedBy?: Caller } = {}): Promise<RunResult> {
    if (forcedBy && !isAdmin(forcedBy.user))
      throw new AgentfoldError("forbidden", "Only an admin may cancel with force, which lets no workflow tidy up.");
    await this.#host.store.runs.post(run.id, { type: "cancelled", force: forcedBy && true });
    this.noticeInbox(run);
    const { isOwn, isServed } = await this.#host.store.roster.ownerOf(run.id);
    return isOwn || isServed ? this.settled(run) : this.result(run);
  }

  /** Resolves once it is stored that the failed run goes on. */
  async retry(caller: Caller, run: RunRecord, options: RetryOptions = {}): Promise<RunRecord> {
    if (this.#dispatcher.isStopping) throw shuttingDown();
    await storeRetry(this.#host.store.runs, caller, run.id, options);
    this.noticeInbox(run);
    return { ...run, status: "running" };
  }

  async steer(run: RunRecord, text: string, idempotencyKey?: string): Promise<void> {
    if (typeof text !== "string" || !text.trim()) throw invalidRequest("The message is empty.");
    const { store, limits } = this.#host;
    checkMessageSize("The message", limits, text);
    checkId("The idempotency key", idempotencyKey);
    const started = (await this.#viewWhen(run, () => true)).entries[0]?.entry;
    if (started?.type === "run.started" && started.call)
      throw invalidRequest("The run is one call with no model, so nothing would read the message. Cancel it instead.");
    // Otherwise steering would be a way around whatever guards a run's first message.
    const host = hostOf(this.#host, started?.type === "run.started" ? started.agent : undefined) ?? this.#host;
    let entry = { type: "steered" as const, text: text.toWellFormed() };
    if (host.hooks.has("beforeContent") || host.hooks.has("beforeRun"))
      entry = await (await import("./screen-request.ts")).screenSteering(host, run, entry.text);
    await store.runs.post(run.id, { ...entry, key: idempotencyKey }, limits.messageBytes);
    this.noticeInbox(run);
  }

  /** Makes this process notice that something was stored for the run. */
  noticeInbox(run: RunRecord): void {
    this.#dispatcher.adopt(run.session);
    this.#dispatcher.hub.wake(run.session);
    this.#dispatcher.deliver();
  }

  async #resultWhen(run: RunRecord, isReady: (view: RunView) => boolean, onLeave?: OnLeave): Promise<RunResult> {
    return resultOf(run, await this.#viewWhen(run, isReady, onLeave));
  }

  async #viewWhen(run: RunRecord, isReady: (view: RunView) => boolean, onLeave?: OnLeave): Promise<RunView> {
    const watch = new RunWatch(this.#dispatcher.hub, this.#host.store.runs, run);
    onLeave?.(() => watch.close());
    try {
      for (let view = await watch.next(); view; view = await watch.next()) if (isReady(view)) return view;
      throw invalidRequest("The client left before the answer.");
    } finally {
      watch.close();
    }
  }
}
