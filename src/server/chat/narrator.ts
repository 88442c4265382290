// Turns a run's events into what chat protocols speak of: steps, blocks of text, calls and their results.
import { isDeepStrictEqual } from "node:util";
import type {
  CallStatus,
  FileInfo,
  PendingApproval,
  RunError,
  RunEvent,
  RunResult,
  Source,
} from "../../core/api/run.ts";
import { labelOf, noticeOfHandover } from "../../core/text/handover.ts";
import type { ShownRun } from "./turn.ts";

export type TextKind = "text" | "reasoning";

export interface Call {
  id: string;
  name: string;
  /** Undefined if the caller may not see them. */
  arguments: unknown;
}

export interface Request extends PendingApproval {
  callId: string;
}

export interface Outcome {
  callId: string;
  status: CallStatus;
  /** Undefined if the caller may not see it. */
  result: unknown;
  /** What the call last waited for. */
  request?: Request;
}

export interface Ending {
  result: RunResult;
  /** `isNews` is false for one that the client has been shown before. */
  pending: (Request & { mayDecide: boolean; isNews: boolean })[];
}

/** One protocol's way to say each thing. Each method gives whole server-sent events. */
export interface Writer {
  start(): string;
  /** Comes before the first thing that is news to a client that rejoins. What was written until then is not sent. */
  catchUp?(): string;
  /** Steps count from 1, and come out the same whenever a run is told. */
  step(number: number): string;
  openText?(kind: TextKind): string;
  text(kind: TextKind, delta: string): string;
  closeText?(kind: TextKind): string;
  /** The current step's text is void. */
  retry(): string;
  /** Comes again if the arguments change. */
  call?(call: Call): string;
  progress?(callId: string, message: string): string;
  decided?(request: Request, isApproved: boolean, isNews: boolean): string;
  outcome?(outcome: Outcome): string;
  /** Each comes once in a run. */
  source?(source: Source): string;
  file?(file: FileInfo): string;
  /** Comes before the calls that wait, if one of them is a subagent's. */
  beforeSubagent?(): string;
  end(ending: Ending): string;
  fail(error: RunError): string;
}

export const frame = (data: unknown): string => `data: ${JSON.stringify(data)}\n\n`;

export class Narrator {
  /** Text that goes ahead of the run's own. */
  opening = "";
  readonly #writer: Writer;
  readonly #turn: ShownRun;
  readonly #announced = new Map<string, unknown>();
  readonly #sources = new Set<string>();
  readonly #open = new Set<string>();
  /** By call id. */
  readonly #requests = new Map<string, Request>();
  /** The requests that the client has yet to hear of. It does so when the run waits. */
  readonly #untold = new Set<Request>();
  #out = "";
  #isCaughtUp: boolean;
  #steps = 0;
  #hasCalls = false;
  #block: TextKind | undefined;
  /** The log position that the current step's text follows. */
  #textAfter: number | undefined;

  constructor(writer: Writer, turn: ShownRun) {
    this.#writer = writer;
    this.#turn = turn;
    this.#isCaughtUp = turn.isNew;
  }

  tell(events: RunEvent[]): string {
    for (const event of events) {
      const position = Number.parseInt(event.id, 10);
      const isLast = event.type === "run.waiting" || event.type === "run.finished";
      if (!this.#isCaughtUp && (position > this.#turn.shown || isLast)) this.#catchUp();
      this.#tell(event, position);
    }
    return this.#take();
  }

  /** `decidable` holds the ids of the pending items that the caller may decide. */
  end(result: RunResult, decidable: Set<string>): string {
    const unanswered = noticeOfHandover(result);
    if (unanswered) this.#write("text", unanswered, -1);
    this.#closeText();
    const requests = new Map([...this.#requests.values()].map((request) => [request.id, request]));
    const pending = result.approvals.flatMap(({ id }) => {
      const request = requests.get(id);
      return request ? [{ ...request, mayDecide: decidable.has(id), isNews: this.#untold.has(request) }] : [];
    });
    const news = pending.filter(({ isNews }) => isNews);
    if (news.some(({ agent }) => agent)) this.#say(this.#writer.beforeSubagent?.());
    for (const request of news) this.#announceFor(request);
    const error = result.status === "failed" && result.error;
    return this.#take() + (error ? this.#writer.fail(error) : this.#writer.end({ result, pending }));
  }

  /** Text of the server's own, in place of the run's. */
  notice(text: string): string {
    if (!this.#isCaughtUp) this.#catchUp();
    this.#write("text", text, 0);
    return this.#take();
  }

  #catchUp(): void {
    for (const request of this.#untold) this.#announceFor(request);
    this.#untold.clear();
    this.#isCaughtUp = true;
    this.#say(this.#writer.catchUp?.());
  }

  #tell(event: RunEvent, position: number): void {
    const writer = this.#writer;
    switch (event.type) {
      case "run.started":
        if (this.opening) this.#write("text", this.opening, 0);
        break;
      case "text.delta":
        this.#write("text", labelOf(event.author) + event.text, position);
        break;
      case "reasoning.delta":
        this.#write("reasoning", event.text, position);
        break;
      case "step.retried":
        // The log also notes attempts whose text this stream never carried. Its own is two entries on, after the failure.
        if (this.#hasCalls || position > (this.#textAfter ?? -Infinity) + 2) break;
        this.#closeText();
        this.#textAfter = undefined;
        this.#say(writer.retry());
        break;
      case "tool.started": {
        // A client may run its tool as soon as it hears of the call, so that waits until the run does.
        const isClients = this.#turn.clientTools.some(({ name }) => name === event.name);
        if (event.parentCallId && !this.#announced.has(event.callId)) break;
        this.#enter(event.callId);
        if (!isClients) this.#announce({ id: event.callId, name: event.name, arguments: event.arguments });
        break;
      }
      case "tool.progress":
        if (this.#announced.has(event.callId)) this.#say(writer.progress?.(event.callId, event.message));
        break;
      case "approval.requested": {
        const request = { ...event.approval, callId: event.callId };
        this.#enter(event.callId);
        this.#requests.set(event.callId, request);
        this.#untold.add(request);
        break;
      }
      case "approval.decided": {
        const request = [...this.#requests.values()].find(({ id }) => id === event.approvalId);
        if (!request) break;
        const isNews = this.#untold.delete(request);
        this.#announceFor(request);
        this.#say(writer.decided?.(request, event.decision === "approve", isNews));
        break;
      }
      case "tool.finished":
        if (!event.parentCallId || this.#requests.has(event.callId)) this.#finish(event);
        break;
      case "sources.found":
        for (const source of event.sources) {
          const key = source.url ?? source.title;
          if (!this.#sources.has(key)) this.#say(writer.source?.(source));
          this.#sources.add(key);
        }
        break;
      case "file.created":
        this.#say(writer.file?.(event.file));
        break;
    }
  }

  #finish({ callId, name, status, result }: Extract<RunEvent, { type: "tool.finished" }>): void {
    const request = this.#requests.get(callId);
    this.#enter(callId);
    this.#announce({ id: callId, name, arguments: this.#announced.has(callId) ? undefined : request?.arguments });
    this.#open.delete(callId);
    if (request) this.#untold.delete(request);
    const shown = result === undefined && status === "ok" ? this.#turn.given.get(callId) : result;
    this.#say(this.#writer.outcome?.({ callId, status, result: shown, request }));
  }

  #write(kind: TextKind, delta: string, position: number): void {
    if (!this.#steps || this.#hasCalls || (this.#textAfter ?? position) !== position) this.#beginStep();
    this.#textAfter = position;
    if (this.#block !== kind) {
      this.#closeText();
      this.#block = kind;
      this.#say(this.#writer.openText?.(kind));
    }
    this.#say(this.#writer.text(kind, delta));
  }

  #closeText(): void {
    if (this.#block) this.#say(this.#writer.closeText?.(this.#block));
    this.#block = undefined;
  }

  #beginStep(): void {
    this.#closeText();
    this.#hasCalls = false;
    this.#textAfter = undefined;
    this.#say(this.#writer.step(++this.#steps));
  }

  /** A call that comes when all before it have finished is the next step's. */
  #enter(callId: string): void {
    if (!this.#steps || (this.#hasCalls && !this.#open.size)) this.#beginStep();
    this.#closeText();
    this.#hasCalls = true;
    this.#open.add(callId);
  }

  #announceFor({ callId, tool, arguments: args }: Request): void {
    this.#announce({ id: callId, name: tool, arguments: args });
  }

  #announce(call: Call): void {
    const isKnown = call.arguments === undefined || isDeepStrictEqual(this.#announced.get(call.id), call.arguments);
    if (this.#announced.has(call.id) && isKnown) return;
    this.#announced.set(call.id, call.arguments);
    this.#say(this.#writer.call?.(call));
  }

  #say(text = ""): void {
    if (this.#isCaughtUp) this.#out += text;
  }

  #take(): string {
    const out = this.#out;
    this.#out = "";
    return out;
  }
}
