import type { RunError } from "../../core/run.ts";
import type { Feed } from "../events/feed.ts";
import type { Host } from "../host.ts";
import type { RunEnded } from "../log-entry.ts";
import { framesOf } from "../logger.ts";
import type { Refine } from "../output-schema.ts";
import { type Committed, type InboxItem, type Lease, SUSPECT_CRASHES } from "../store.ts";
import { overBudget } from "./budget.ts";
import type { Conversation } from "./conversation.ts";
import { failure, judgeAnswer, STEP_LIMIT_NOTICE } from "./ending.ts";
import { beforeEnding, isUnscreened, takeStep } from "./hooked-step.ts";
import { Journal } from "./journal.ts";
import type { Turn } from "./model-step.ts";
import { awaitsDecision, type CallState } from "./run-state.ts";
import { ToolCallRun, unknownOutcome } from "./tool-call.ts";

type Closing = RunEnded | { type: "run.waiting" };

const REFUSALS = ["model-rejected", "refused", "interceptor-failed"];

const CRASH_LOOP: RunError = {
  code: "crash-loop",
  message: `The process died each of the ${SUSPECT_CRASHES} times that this run was recovered, the last time with no other run in it.`,
};

/**
 * Carries one run on until it ends or waits. What comes next depends only on the log,
 * so a new run, an answered approval and a recovery all take this one path.
 */
export class RunLoop {
  readonly #turn: Turn;
  readonly #refine: () => Refine | undefined;
  readonly #running = new Map<CallState, ToolCallRun>();
  readonly #seen = new Set<number>();
  #inbox: InboxItem[] = [];
  #stepAbort: AbortController | undefined;
  #wake: (() => void) | undefined;
  #failure: RunError | undefined;
  #isStopping = false;
  #broken: unknown;

  constructor(host: Host, lease: Lease, feed: Feed, conversation: Conversation, refine: () => Refine | undefined) {
    const journal = new Journal(host, lease, feed, conversation, ({ inbox }) => this.receive(inbox));
    this.#turn = { host, lease, feed, journal };
    this.#refine = refine;
    if (lease.crashes > SUSPECT_CRASHES) this.#failure = CRASH_LOOP;
    this.receive(lease.inbox);
  }

  get hasProgressed(): boolean {
    return this.#turn.journal.hasProgressed;
  }

  receive(items: InboxItem[]): void {
    for (const item of items) {
      if (this.#seen.has(item.id)) continue;
      this.#seen.add(item.id);
      this.#inbox.push(item);
      if (item.entry.type === "cancelled") this.#stepAbort?.abort();
      this.#wake?.();
    }
  }

  /** Lets what is under way finish, and starts nothing more. */
  stop(): void {
    this.#isStopping = true;
  }

  /** Drops what is under way, as a crash would. */
  abandon(): void {
    this.#isStopping = true;
    this.#turn.journal.isAbandoned = true;
    this.#stepAbort?.abort();
    for (const call of this.#running.values()) call.interrupt("shutdown", "The process is shutting down.");
    this.#wake?.();
  }

  /** Resolves to the commit that gave up the lease, or to undefined if the loop was stopped first. */
  async run(): Promise<Committed | undefined> {
    const { journal } = this.#turn;
    while (!journal.isAbandoned) {
      if (this.#broken) throw this.#broken;
      for (const item of this.#inbox.splice(0)) journal.drain(item);
      const next = await this.#advance();
      if (next === "stopped") break;
      if (!next || this.#inbox.length) continue;
      const closing = next.type === "run.ended" && this.#watchesEnd ? await this.#showEnding(next) : next;
      if (journal.isAbandoned) break;
      const committed = await journal.close(closing);
      if (committed.isClosed) return committed;
    }
    if (!journal.isAbandoned) await journal.commit();
    return undefined;
  }

  get #watchesEnd(): boolean {
    const { hooks } = this.#turn.host;
    return hooks.has("afterRun") || hooks.has("onError");
  }

  #showEnding(ending: RunEnded): Promise<RunEnded> {
    this.#stepAbort = new AbortController();
    return beforeEnding(this.#turn, ending, this.#stepAbort.signal);
  }

  async #advance(): Promise<Closing | "stopped" | undefined> {
    const { journal, host } = this.#turn;
    const { state } = journal;
    if (state.isCancelled || this.#failure) return this.#windUp();
    if (state.open.size) return this.#advanceCalls();
    if (!state.needsStep) {
      const entry = await judgeAnswer(state, host.limits.steps, this.#refine());
      if (entry.type === "run.ended") return entry;
      journal.record(entry);
      return undefined;
    }
    if (this.#isStopping) return "stopped";
    if (state.steps >= host.limits.steps && !state.isOutOfSteps) journal.record(STEP_LIMIT_NOTICE);
    await this.#step();
    return undefined;
  }

  async #step(): Promise<void> {
    const { journal, host, lease } = this.#turn;
    await journal.commit();
    this.#failure = await overBudget(this.#turn);
    if (this.#failure || this.#inbox.length || journal.isAbandoned) return;
    this.#stepAbort = new AbortController();
    try {
      this.#failure = await takeStep(this.#turn, this.#stepAbort.signal);
    } catch (error) {
      // If it was the store that failed, recording this fails too and the run stays recoverable.
      host.log.error("A step failed unexpectedly.", { runId: lease.run.id, error, at: framesOf(error) });
      this.#failure = { code: "internal", message: "The step failed unexpectedly. The server's log has the cause." };
    }
  }

  async #advanceCalls(): Promise<Closing | "stopped" | undefined> {
    const { journal, host } = this.#turn;
    const open = [...journal.state.open];
    const ready = open.filter((call) => !this.#running.has(call) && !awaitsDecision(call));
    if (!this.#isStopping) for (const call of ready) this.#start(call);
    if (this.#running.size) return this.#untilSomethingHappens();
    if (ready.length) return "stopped";
    const decidedAt = Date.now();
    for (const { requested } of open.filter(awaitsDecision)) {
      if (requested.expiresAt > decidedAt) continue;
      // Through the inbox, where it cannot overtake a person's decision.
      await host.store.approvals.decide({ type: "approval.decided", id: requested.id, decision: "expire", decidedAt });
    }
    return { type: "run.waiting" };
  }

  #start(call: CallState): void {
    const run = new ToolCallRun(this.#turn, call);
    this.#running.set(call, run);
    const settle = (error?: unknown): void => {
      this.#broken ??= error;
      this.#running.delete(call);
      this.#wake?.();
    };
    run.advance().then(settle, settle);
  }

  #untilSomethingHappens(): Promise<undefined> {
    return new Promise((resolve) => {
      this.#wake = () => resolve(undefined);
    });
  }

  /** Gives every open call a result, so that the history stays valid for the next turn. */
  async #windUp(): Promise<Closing | undefined> {
    const { journal } = this.#turn;
    const { isCancelled, open } = journal.state;
    for (const call of this.#running.values()) call.interrupt("cancelled", "The run was cancelled during this call.");
    if (this.#running.size) return this.#untilSomethingHappens();
    const cause = isCancelled ? "The run was cancelled" : "The run failed";
    for (const { part, started } of [...open]) {
      const outcome = started
        ? unknownOutcome(`${cause} during this call.`)
        : { status: "error" as const, result: `${cause} before this call started.` };
      journal.record({ type: "tool.finished", callId: part.id, ...outcome });
    }
    const ending: RunEnded =
      this.#failure && !isCancelled ? failure(this.#failure) : { type: "run.ended", status: "cancelled" };
    // A refused message would get every later turn refused too, and one that no hook has seen must not slip through.
    const withdraws = REFUSALS.includes(ending.error?.code ?? "") || isUnscreened(this.#turn);
    return withdraws ? { ...ending, withdraws } : ending;
  }
}
