import type { RunError } from "../../core/api/run.ts";
import { ToolCallRun } from "../calls/tool-call.ts";
import type { Turn } from "../calls/turn.ts";
import type { RunEnded } from "../log/entries.ts";
import { awaitsDecision, type CallState } from "../log/run-state.ts";
import { overBudget } from "../model/budget.ts";
import { failure, judgeAnswer, lastResults, STEP_LIMIT_NOTICE } from "../model/ending.ts";
import { beforeEnding, isUnscreened, takeStep } from "../model/hooked-step.ts";
import type { Refine } from "../model/output-schema.ts";
import { framesOf } from "../observe/logger.ts";
import { type Committed, type InboxItem, mayPass, SUSPECT_CRASHES } from "../store/store.ts";
import type { Host } from "./host.ts";
import type { Closing } from "./journal.ts";
import { personalHost } from "./personal-host.ts";

const REFUSALS = ["model-rejected", "refused", "interceptor-failed"];

const CRASH_LOOP: RunError = {
  code: "crash-loop",
  message: `The process died, or could not store the run, each of the ${SUSPECT_CRASHES} times that it was recovered, the last time with no other run beside it.`,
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

  constructor(turn: Turn, refine: () => Refine | undefined = () => undefined) {
    this.#turn = turn;
    this.#refine = refine;
    if (turn.lease.crashes > SUSPECT_CRASHES) this.fail(CRASH_LOOP);
  }

  /** Call it before `run`, which then only ends the run. */
  fail(error: RunError): void {
    this.#failure = error;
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

  /** Tells the loop that a decision or a cancellation has been logged. */
  nudge(): void {
    if (this.#turn.journal.state.isCancelled) this.#stepAbort?.abort();
    for (const call of this.#running.values()) call.inner?.nudge();
    this.#wake?.();
  }

  /** Lets what is under way finish, and starts nothing more. */
  stop(): void {
    this.#isStopping = true;
    for (const call of this.#running.values()) call.inner?.stop();
  }

  /** Drops what is under way, as a crash would. */
  abandon(): void {
    this.#isStopping = true;
    this.#turn.journal.isAbandoned = true;
    this.#stepAbort?.abort();
    for (const call of this.#running.values()) {
      call.inner?.abandon();
      call.interrupt("shutdown", "The process is shutting down.");
    }
    this.#wake?.();
  }

  /** Resolves to the commit that gave up the lease, or to undefined if the loop was stopped first. */
  run(): Promise<Committed | undefined> {
    return this.#turn.host.telemetry.run(this.#turn, () => this.#carryOn());
  }

  async #carryOn(): Promise<Committed | undefined> {
    const { journal, lease } = this.#turn;
    const host = await personalHost(this.#turn.host, lease.run.caller);
    this.#turn.host = host;
    while (!journal.isAbandoned) {
      if (host.toolbox.hasSources) await this.#renewTools(host);
      if (journal.isAbandoned) break;
      if (this.#broken) throw this.#broken;
      for (const item of this.#inbox.splice(0)) {
        journal.drain(item);
        this.nudge();
      }
      const next = await this.#advance();
      if (next === "stopped") break;
      if (!next || this.#inbox.length) continue;
      const closing = next.type === "run.ended" && this.#watchesEnd ? await this.#showEnding(next) : next;
      if (journal.isAbandoned) break;
      const committed = await journal.close(closing);
      if (committed.isClosed) return committed;
    }
    if (this.#broken) throw this.#broken;
    if (!journal.isAbandoned) await journal.commit();
    return undefined;
  }

  async #renewTools(host: Host): Promise<void> {
    const { lease, journal } = this.#turn;
    const { open, needsStep, isCancelled } = journal.state;
    if (isCancelled || this.#failure || !(open.size || needsStep)) return;
    const request = { caller: lease.run.caller, secrets: host.secrets, wanted: [...open].map(({ part }) => part.name) };
    this.#turn.host = { ...host, toolbox: await host.toolbox.completed(request) };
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
    if (this.#failure || this.#inbox.length || journal.isAbandoned || journal.state.isCancelled) return;
    this.#stepAbort = new AbortController();
    try {
      this.#failure = await takeStep(this.#turn, this.#stepAbort.signal);
    } catch (error) {
      // The step is taken again once the store is back.
      if (mayPass(error)) throw error;
      host.log.error("A step failed unexpectedly.", { runId: lease.run.id, error, at: framesOf(error) });
      this.#failure = { code: "internal", message: "The step failed unexpectedly. The server's log has the cause." };
    }
  }

  async #advanceCalls(): Promise<Closing | "stopped" | undefined> {
    const { journal, host } = this.#turn;
    const ready = [...journal.state.open].filter((call) => !this.#running.has(call) && !awaitsDecision(call));
    if (!this.#isStopping) for (const call of ready) this.#start(call);
    if (this.#running.size) return this.#untilSomethingHappens();
    if (ready.length) return "stopped";
    const decidedAt = Date.now();
    for (const { id, expiresAt } of journal.state.pending) {
      if (expiresAt > decidedAt) continue;
      // Through the inbox, where it cannot overtake a person's decision.
      await host.store.approvals.decide({ type: "approval.decided", id, decision: "expire", decidedAt });
    }
    return { type: "run.waiting" };
  }

  #start(call: CallState): void {
    const run = new ToolCallRun(this.#turn, call, () => this.#isStopping);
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
    const { isCancelled } = journal.state;
    // A subagent winds up by itself, so that its own calls get their results.
    for (const call of this.#running.values())
      if (!call.inner) call.interrupt("cancelled", "The run was cancelled during this call.");
    if (this.#running.size) return this.#untilSomethingHappens();
    for (const entry of lastResults(journal.state, isCancelled ? "The run was cancelled" : "The run failed"))
      journal.record(entry);
    const ending: RunEnded =
      this.#failure && !isCancelled ? failure(this.#failure) : { type: "run.ended", status: "cancelled" };
    // A refused message would get every later turn refused too, and one that no hook has seen must not slip through.
    const withdraws = REFUSALS.includes(ending.error?.code ?? "") || isUnscreened(this.#turn);
    return withdraws ? { ...ending, withdraws } : ending;
  }
}
