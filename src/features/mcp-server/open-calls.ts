import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ElicitRequestFormParams, ElicitResult } from "@modelcontextprotocol/server";
import { timerDelay } from "../../core/duration.ts";
import { AgentfoldError } from "../../core/errors.ts";
import { isRecord } from "../../core/json-schema.ts";
import type { Limits } from "../../core/settings.ts";
import type { Caller } from "../../runtime/access.ts";
import { newId } from "../../runtime/ids.ts";
import { type Fields, type Id, invalidParams, type Message } from "./json-rpc.ts";

/** Whoever sent a message, and the way back to them. */
export interface Client {
  caller: Caller;
  /** Request ids are unique within it. */
  session: string;
  /** What its `initialize` said. A modern request says so itself. */
  showsForms: boolean;
  send(message: Message): void;
  /** Whether it reads more slowly than it is sent to. */
  isBehind(): boolean;
  onLeave?(listener: () => void): void;
}

/** One `tools/call` request. A modern client answers a question by sending another, so a call can span several. */
export interface Leg {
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
  /** Resolves to `cancel` if no answer comes. */
  ask(form: ElicitRequestFormParams): Promise<ElicitResult>;
}

interface OpenCall {
  readonly first: Leg;
  isStopped?: boolean;
  onStop?(): void;
  isCancelled?: boolean;
  leg?: Leg & { resolve(result: object | undefined): void; reject(error: unknown): void };
  question?: { key: string; request: Message; answer(result: unknown): void };
}

const LONGEST_WAIT_MS = 3_600_000;

const keyOf = ({ caller, session }: Client, id: unknown): string => `${caller.owner} ${session} ${typeof id} ${id}`;

function stop(open: OpenCall): void {
  open.isStopped = true;
  open.onStop?.();
}

/** The calls that are running or waiting for an answer. */
export class OpenCalls {
  readonly #limits: Limits;
  readonly #all = new Map<OpenCall, Promise<void>>();
  readonly #byRequest = new Map<string, OpenCall>();
  readonly #byQuestion = new Map<unknown, OpenCall>();
  readonly #byGuest = new Map<string, number>();
  #isClosing = false;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Resolves to the request's result, or to undefined if it was cancelled. */
  start(leg: Leg, work: (call: Call) => Promise<CallToolResult>): Promise<object | undefined> {
    const { caller } = leg.client;
    this.#checkRoom(caller);
    const open: OpenCall = { first: leg };
    const result = this.#attach(open, leg);
    this.#count(caller, 1);
    const ended = work(this.#callOf(open))
      .then(
        (value) => this.#detach(open)?.resolve(value),
        (error) => this.#detach(open)?.reject(error),
      )
      .then(() => {
        this.#count(caller, -1);
        this.#all.delete(open);
      });
    this.#all.set(open, ended);
    return result;
  }

  /** Goes on with the call that a modern client repeats with its answer. */
  resume(leg: Leg): Promise<object | undefined> {
    const { requestState, inputResponses, name, arguments: args } = leg.params;
    const open = this.#asking(leg.client, requestState);
    if (
      !open?.first.isModern ||
      name !== open.first.params.name ||
      !isDeepStrictEqual(args, open.first.params.arguments)
    )
      throw invalidParams("This requestState has expired, was used or belongs to another call. Call the tool again.");
    const result = this.#attach(open, leg);
    const { answer } = Object(inputResponses);
    if (answer === undefined) this.#pose(open);
    else open.question?.answer(answer);
    return result;
  }

  /** Takes a legacy client's response to a question. */
  answer(client: Client, { id, result }: Message): void {
    const open = this.#asking(client, id);
    if (!open?.first.isModern) open?.question?.answer(result);
  }

  cancel(client: Client, id: unknown): void {
    const open = this.#byRequest.get(keyOf(client, id));
    if (open) this.#cancel(open);
  }

  /** Takes no more calls or answers. Those that run get `graceMs` to finish, and are then cancelled. */
  async close(graceMs: number): Promise<void> {
    this.#isClosing = true;
    for (const open of this.#byQuestion.values()) open.question?.answer(undefined);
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

  #asking({ caller }: Client, key: unknown): OpenCall | undefined {
    const open = this.#byQuestion.get(key);
    return open?.first.client.caller.owner === caller.owner ? open : undefined;
  }

  #attach(open: OpenCall, leg: Leg): Promise<object | undefined> {
    return new Promise((resolve, reject) => {
      const attached = { ...leg, resolve, reject };
      open.leg = attached;
      this.#byRequest.set(keyOf(leg.client, leg.id), open);
      leg.client.onLeave?.(() => {
        if (open.leg !== attached) return;
        // Hanging up is how a modern client cancels. A legacy one may only have lost its connection.
        if (leg.isModern) return this.#cancel(open);
        attached.showsForms = false;
        open.question?.answer(undefined);
      });
    });
  }

  #detach(open: OpenCall): OpenCall["leg"] {
    const { leg } = open;
    open.leg = undefined;
    if (leg) this.#byRequest.delete(keyOf(leg.client, leg.id));
    return leg;
  }

  #cancel(open: OpenCall): void {
    open.isCancelled = true;
    stop(open);
    open.question?.answer(undefined);
    this.#detach(open)?.resolve(undefined);
  }

  #pose(open: OpenCall): void {
    if (!open.question) return;
    const { key, request } = open.question;
    if (!open.first.isModern) open.leg?.client.send({ id: key, ...request });
    else
      this.#detach(open)?.resolve({
        resultType: "input_required",
        inputRequests: { answer: request },
        requestState: key,
      });
  }

  #ask(open: OpenCall, params: ElicitRequestFormParams): Promise<ElicitResult> {
    return new Promise((resolve) => {
      const key = newId("question");
      const answer = (result: unknown): void => {
        clearTimeout(timer);
        this.#byQuestion.delete(key);
        open.question = undefined;
        if (result === undefined && !open.first.isModern)
          open.leg?.client.send({ method: "notifications/cancelled", params: { requestId: key } });
        resolve(isRecord(result) ? (result as ElicitResult) : { action: "cancel" });
      };
      const timer = setTimeout(answer, Math.min(this.#limits.approvalWait, LONGEST_WAIT_MS)).unref();
      open.question = { key, answer, request: { method: "elicitation/create", params: { mode: "form", ...params } } };
      this.#byQuestion.set(key, open);
      this.#pose(open);
    });
  }

  #callOf(open: OpenCall): Call {
    let progress = 0;
    const canAsk = (): boolean => !this.#isClosing && open.leg?.showsForms === true;
    return {
      caller: open.first.client.caller,
      onStop(listener) {
        open.onStop = listener;
        if (open.isStopped) listener();
      },
      isCancelled: () => open.isCancelled === true,
      wantsProgress: () => open.leg?.progressToken !== undefined,
      progress(message) {
        const { client, progressToken } = open.leg ?? {};
        if (progressToken === undefined || client?.isBehind()) return;
        client?.send({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } });
      },
      canAsk,
      ask: async (form) => (canAsk() ? this.#ask(open, form) : { action: "cancel" }),
    };
  }
}
