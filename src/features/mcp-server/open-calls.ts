import type { CallToolResult, ElicitRequestFormParams, ElicitResult } from "@modelcontextprotocol/server";
import type { Limits } from "../../core/config/settings.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { newId } from "../../core/system/ids.ts";
import { timerDelay } from "../../core/time/duration.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { type Asked, AskedForms } from "./asked-forms.ts";
import type { Fields, Id, Message } from "./json-rpc.ts";
import { OtherNodes } from "./other-nodes.ts";
import { createTicketStore } from "./tickets.ts";

/** Whoever sent a message, and the way back to them. */
export interface Client {
  caller: Caller;
  /** Request ids are unique within it. */
  session: string;
  /** What its `initialize` said. A modern request says so itself. */
  showsForms: boolean;
  /** The one that its `initialize` settled on. */
  revision?: string;
  send(message: Message): void;
  /** Whether it reads more slowly than it is sent to. */
  isBehind(): boolean;
  onLeave?(listener: () => void): void;
}

/** One `tools/call` request. */
export interface CallRequest {
  client: Client;
  id: Id;
  params: Fields;
  progressToken?: Id;
  isModern: boolean;
  showsForms: boolean;
}

/** What a tool can do with the client that called it. */
export interface Call {
  caller: Caller;
  /** Sets what happens when the client cancels or the server stops. An AbortSignal would cost more than most calls. */
  onStop(listener: () => void): void;
  isCancelled(): boolean;
  wantsProgress(): boolean;
  progress(message: string): void;
  canAsk(): boolean;
  /**
   * Resolves to `cancel` if no answer comes. For a modern client it always does so at first, and the form is the
   * response. The call is then made again with `place`, and asking about the same subject gives the answer.
   */
  ask(form: ElicitRequestFormParams, asked: Asked): Promise<ElicitResult>;
  place?: unknown;
}

interface OpenCall {
  readonly callRequest: CallRequest;
  /** Only the first counts. */
  respond(result: object | undefined): void;
  hasResponded?: boolean;
  isStopped?: boolean;
  onStop?(): void;
  isCancelled?: boolean;
  /** What a modern request brings an answer to. */
  answered?: string;
  /** Set while a legacy client is being asked. */
  takeAnswer?(result: unknown): void;
}

const LONGEST_WAIT_MS = 3_600_000;

const keyOf = ({ caller, session }: Client, id: unknown): string => `${caller.owner} ${session} ${typeof id} ${id}`;

const questionKeyOf = ({ caller }: Client, id: unknown): string => `${caller.owner} ${JSON.stringify(id)}`;

const toAnswer = (result: unknown): ElicitResult =>
  isRecord(result) ? (result as ElicitResult) : { action: "cancel" };

function stop(open: OpenCall): void {
  open.isStopped = true;
  open.onStop?.();
}

function cancel(open: OpenCall | undefined): void {
  if (!open || open.hasResponded) return;
  open.isCancelled = true;
  stop(open);
  open.takeAnswer?.(undefined);
  open.respond(undefined);
}

/** The calls that are running, or waiting for a legacy client's answer. */
export class OpenCalls {
  readonly #limits: Limits;
  readonly #forms: AskedForms;
  readonly #others: OtherNodes | undefined;
  readonly #all = new Map<OpenCall, Promise<void>>();
  readonly #byRequest = new Map<string, OpenCall>();
  readonly #byQuestion = new Map<string, OpenCall>();
  readonly #byGuest = new Map<string, number>();
  #isClosing = false;

  constructor(limits: Limits, store?: Pick<Store, "sql" | "peers">) {
    const tickets = store && createTicketStore(store.sql);
    this.#limits = limits;
    this.#forms = new AskedForms(tickets);
    this.#others =
      tickets &&
      store.peers &&
      new OtherNodes(store.peers, tickets, {
        cancel: (request) => cancel(this.#byRequest.get(request)),
        answerer: (question) => this.#byQuestion.get(question)?.takeAnswer,
      });
  }

  /** Resolves to the request's result, or to undefined if it was cancelled. */
  start(callRequest: CallRequest, work: (call: Call) => Promise<CallToolResult>): Promise<object | undefined> {
    const { client, isModern, params } = callRequest;
    const key = keyOf(client, callRequest.id);
    this.#checkRoom(client.caller);
    this.#count(client.caller, 1);
    return new Promise((resolve, reject) => {
      const respond: OpenCall["respond"] = (result) => {
        open.hasResponded = true;
        if (this.#byRequest.get(key) === open) this.#byRequest.delete(key);
        resolve(result);
      };
      const open: OpenCall = { callRequest, respond };
      this.#byRequest.set(key, open);
      client.onLeave?.(() => {
        // Hanging up is how a modern client cancels. A legacy one may only have lost its connection.
        if (isModern) return cancel(open);
        callRequest.showsForms = false;
        open.takeAnswer?.(undefined);
      });
      const call = this.#callOf(open);
      const resume = ({ subject, place }: Asked): Promise<CallToolResult> => {
        open.answered = subject;
        return work({ ...call, place });
      };
      const ended = (
        isModern && params.requestState !== undefined ? this.#forms.take(callRequest).then(resume) : work(call)
      )
        .catch((error: unknown) => void reject(error))
        .then((result) => {
          respond(result);
          this.#count(client.caller, -1);
          this.#all.delete(open);
        });
      this.#all.set(open, ended);
    });
  }

  /** Takes a legacy client's response to a question. */
  async answer(client: Client, { id, result }: Message): Promise<void> {
    const key = questionKeyOf(client, id);
    const open = this.#byQuestion.get(key);
    if (open) open.takeAnswer?.(result);
    else await this.#others?.answer(key, result, client.caller.owner);
  }

  cancel(client: Client, id: unknown): void {
    const key = keyOf(client, id);
    if (this.#byRequest.has(key)) cancel(this.#byRequest.get(key));
    else this.#others?.cancel(key);
  }

  /** Takes no more calls or answers. Those that run get `graceMs` to finish, and are then cancelled. */
  async close(graceMs: number): Promise<void> {
    this.#isClosing = true;
    for (const open of this.#byQuestion.values()) open.takeAnswer?.(undefined);
    const timer = setTimeout(() => {
      for (const open of this.#all.keys()) stop(open);
    }, timerDelay(graceMs));
    await Promise.all(this.#all.values());
    clearTimeout(timer);
  }

  #checkRoom({ owner }: Caller): void {
    const { openStreams, guestStreams } = this.#limits;
    if (this.#isClosing) throw new AgentfoldError("shutting-down", "The server is shutting down. Try again.");
    if ((this.#byGuest.get(owner) ?? 0) >= guestStreams)
      throw new AgentfoldError("rate-limited", `You have ${guestStreams} calls open already (limits.guestStreams).`);
    if (this.#all.size >= openStreams)
      throw new AgentfoldError("rate-limited", `${openStreams} calls are open already (limits.openStreams).`);
  }

  #count({ owner, isMember }: Caller, change: number): void {
    if (isMember) return;
    const open = (this.#byGuest.get(owner) ?? 0) + change;
    if (open) this.#byGuest.set(owner, open);
    else this.#byGuest.delete(owner);
  }

  async #ask(open: OpenCall, form: ElicitRequestFormParams, asked: Asked): Promise<ElicitResult> {
    const { callRequest } = open;
    const { answer } = Object(callRequest.params.inputResponses);
    if (open.answered === asked.subject && answer !== undefined) {
      open.answered = undefined;
      return toAnswer(answer);
    }
    const id = newId("question");
    const request = { method: "elicitation/create", params: { mode: "form", ...form } };
    const waitMs = Math.min(this.#limits.approvalWait, LONGEST_WAIT_MS);
    if (!callRequest.isModern) return toAnswer(await this.#askInStream(open, { id, ...request }, waitMs));
    await this.#forms.keep(callRequest, id, asked, Date.now() + waitMs);
    open.respond({ resultType: "input_required", inputRequests: { answer: request }, requestState: id });
    return { action: "cancel" };
  }

  #askInStream(open: OpenCall, request: Message, waitMs: number): Promise<unknown> {
    const { client } = open.callRequest;
    const key = questionKeyOf(client, request.id);
    return new Promise((resolve) => {
      const takeAnswer = (result: unknown): void => {
        if (!this.#byQuestion.delete(key)) return;
        clearTimeout(timer);
        open.takeAnswer = undefined;
        if (result === undefined) client.send({ method: "notifications/cancelled", params: { requestId: request.id } });
        resolve(result);
      };
      const timer = setTimeout(takeAnswer, waitMs).unref();
      open.takeAnswer = takeAnswer;
      this.#byQuestion.set(key, open);
      client.send(request);
    });
  }

  #callOf(open: OpenCall): Call {
    const { callRequest } = open;
    const { client, progressToken } = callRequest;
    let progress = 0;
    // A legacy client's answer would come too late for a server that is stopping.
    const canAsk = (): boolean =>
      callRequest.showsForms && !open.hasResponded && (callRequest.isModern || !this.#isClosing);
    return {
      caller: client.caller,
      onStop(listener) {
        open.onStop = listener;
        if (open.isStopped) listener();
      },
      isCancelled: () => open.isCancelled === true,
      wantsProgress: () => progressToken !== undefined,
      progress(message) {
        if (progressToken === undefined || open.hasResponded || client.isBehind()) return;
        client.send({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } });
      },
      canAsk,
      ask: async (form, asked) => (canAsk() ? this.#ask(open, form, asked) : { action: "cancel" }),
    };
  }
}
