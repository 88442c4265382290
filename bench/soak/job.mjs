// The steps that jobs share: starting a run on either server, waiting for its end, and judging it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { answerTo } from "../full-agent/tasks.mjs";

export const JOB_LIMIT_MS = 120_000;
const POLL_MS = 500;
const PROVIDER_FAILURES = ["model-unavailable", "model-rate-limited"];

export const hasEnded = ({ status }) => ["completed", "failed", "cancelled"].includes(status);
const callsOf = ({ toolCalls = [] }) => toolCalls.flatMap((call) => [call, ...callsOf(call)]);

export async function until(what, look, pollMs = POLL_MS) {
  for (const end = performance.now() + JOB_LIMIT_MS; performance.now() < end; await sleep(pollMs)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** One user's errand. It begins at `first`, which may be killed, and is followed up at `steady`. */
export class Job {
  constructor({ id, first, steady, admin, replies, tally, bookings }) {
    Object.assign(this, { id, first, steady, admin, replies, tally, bookings });
  }

  /** Does `work` at the first server. Only if that was killed may the connection break, and `otherwise` follows. */
  async atFirst(work, otherwise = () => {}) {
    try {
      return await work(this.first);
    } catch (error) {
      if (!this.first.wasKilled() || !["ECONNRESET", "ECONNREFUSED", "EPIPE"].includes(error.code)) throw error;
      this.tally("Connections cut by a kill");
      return otherwise();
    }
  }

  /** For a request that is safe to repeat. */
  send(...request) {
    return this.atFirst(
      (first) => first.call(...request),
      () => this.steady.call(...request),
    );
  }

  start(input, options) {
    return this.send("POST /api/runs", { input, sessionId: this.id, ...options }, { "idempotency-key": this.id });
  }

  /** Gives the run once it has ended, or once `isReady`. */
  async follow(run, isReady = hasEnded) {
    if (isReady(run)) return run;
    return until(`run ${run.runId}`, async () => {
      const latest = await this.steady.call(`GET /api/runs/${run.runId}`);
      return isReady(latest) && latest;
    });
  }

  /** Waits for the run's end, which must be the right answer or a failure with a known cause. Tells which. */
  async judge(run, kind, { id = this.id, isRejected = false, isCancelled = false } = {}) {
    const ended = await this.follow(run);
    const { status, output, error } = ended;
    const isUnknown = callsOf(ended).some((call) => call.status === "unknown");
    const describe = () => JSON.stringify(ended).slice(0, 1500);
    if (isRejected) this.bookings.set(id, 0);
    if (status === "cancelled" && isCancelled) return this.#count("cancelled", false);
    if (status === "failed" && PROVIDER_FAILURES.includes(error.code))
      return this.#count(`failed with ${error.code}`, false);
    assert(status === "completed", `The run did not complete: ${describe()}`);
    if (output === answerTo(kind, id, false).join("")) {
      if (isRejected) return this.#count("completed after a rejection", false);
      if (isUnknown) return this.#count("completed with a call left unknown by a kill", false);
      if (PROVIDER_FAILURES.some((code) => describe().includes(code)))
        return this.#count("completed after its subagent failed", false);
    }
    assert(!isRejected && output === answerTo(kind, id).join(""), `Wrong answer: ${describe()}`);
    if (["charge", "refund", "delegate", "ship"].includes(kind)) this.bookings.set(id, 1);
    return this.#count("completed with the right answer", true);
  }

  #count(outcome, isRight) {
    this.tally(`Runs ${outcome}`);
    return isRight;
  }
}
