import { setTimeout as sleep } from "node:timers/promises";
import { NO_USAGE } from "../../core/api/usage.ts";
import type { Sent, Step } from "../log/entries.ts";
import type { Permit } from "./health.ts";
import {
  asksForPause,
  costOf,
  isTemporaryModelError,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
} from "./model.ts";
import type { ModelRun } from "./model-run.ts";
import { type Trace, toStep } from "./to-step.ts";

const FIRST_DELAY_MS = 500;
/** The longest that a run waits for a provider in memory: one whose user is there, and one that can wait in the store. */
const PATIENCE_MS = { interactive: 60_000, patient: 5000 };

export interface Question {
  request: ModelRequest;
  sent?: Sent;
  /** Whether the run may wait out an outage in the store. */
  isPatient: boolean;
  hasFallback: boolean;
}

export interface Answered {
  step: Step;
  model: Model;
  reply: ModelReply;
}

/** What the user read before cancelling stays in the conversation. */
function keepPartialText(active: ModelRun, model: Model, trace: Trace): undefined {
  const text = active.feed.attempt?.text;
  if (!text || active.journal.isAbandoned) return;
  active.journal.record(toStep(active, model, { parts: [{ type: "text", text }], usage: NO_USAGE }, trace));
}

async function askOnce(
  active: ModelRun,
  model: Model,
  { request, sent }: Question,
  permit: Permit,
): Promise<Answered | ModelError | undefined> {
  const { host, epoch, journal, feed } = active;
  const askedAt = Date.now();
  const trace = (): Trace => ({ took: Date.now() - askedAt, sent: sent && { ...sent, setup: model.setup } });
  try {
    feed.beginAttempt(epoch);
    const isRetry = journal.entries.at(-1)?.entry.type === "step.retried";
    const reply = await host.telemetry.model(active, model, request, (seen) => model.generate({ ...seen, isRetry }));
    permit.answered();
    return { step: toStep(active, model, reply, trace()), model, reply };
  } catch (error) {
    if (request.signal.aborted) return keepPartialText(active, model, trace());
    if (!(error instanceof ModelError)) throw error;
    permit.failed(error);
    const failure = { code: error.code, message: host.secrets.mask(error.message).toWellFormed() };
    const attempt = { ...trace(), ...(error.usage && { usage: error.usage, cost: costOf(model, error.usage) }) };
    journal.record({ type: "step.failed", provider: model.provider, model: model.name, error: failure, ...attempt });
    return error;
  }
}

/** Tells followers that the text of the attempt that has just failed is void. */
export async function voidFailedAttempt({ host, run, journal }: ModelRun, next?: Model): Promise<void> {
  const failed = journal.entries.at(-1)?.entry;
  if (failed?.type !== "step.failed") return;
  const fields = { runId: run.id, model: `${failed.provider}/${failed.model}`, code: failed.error.code };
  if (next) host.log.warn(`A model call failed, so the fallback ${next.provider}/${next.name} is asked.`, fields);
  else host.log.warn("A model call failed and is tried again.", fields);
  journal.record({ type: "step.retried" });
  await journal.commit();
}

/** Asks one model, in its turn among all runs, until it answers or more tries are pointless. Undefined if the run is stopped. */
export async function askModel(
  active: ModelRun,
  model: Model,
  question: Question,
): Promise<Answered | ModelError | undefined> {
  const { request, isPatient, hasFallback } = question;
  const health = active.host.healthOf(model);
  const canDoWithout = isPatient || hasFallback;
  const patienceMs = PATIENCE_MS[isPatient ? "patient" : "interactive"];
  const waiting = (): AbortSignal => AbortSignal.any([request.signal, active.stopping]);
  const isStopped = (): boolean => request.signal.aborted || active.stopping.aborted;
  for (let failures = 0; ; failures++) {
    // A user who has no other model is best served by trying all the same.
    if (!failures && !health.admits() && canDoWithout) return health.lastError;
    const permit =
      health.tryEnter() ?? (await health.enter({ isUrgent: !active.isBackground, patienceMs, signal: waiting() }));
    if (!permit) return isStopped() ? undefined : health.lastError;
    const outcome = await askOnce(active, model, question, permit);
    if (!(outcome instanceof ModelError)) return outcome;
    const isPaced = asksForPause(outcome);
    if (failures >= active.host.limits.retries || !(isTemporaryModelError(outcome) || outcome.isBadGeneration))
      return outcome;
    if ((outcome.retryAfterMs ?? 0) > patienceMs || (isPatient && health.isDown)) return outcome;
    await voidFailedAttempt(active);
    const delay = Math.min(FIRST_DELAY_MS * 2 ** failures * (1 + Math.random() / 2), PATIENCE_MS.interactive);
    if (!isPaced && !outcome.isBadGeneration) await sleep(delay, undefined, { signal: waiting() }).catch(() => {});
    if (isStopped()) return undefined;
  }
}
