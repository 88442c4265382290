import type { RunError } from "../../core/api/run.ts";
import { Postponed } from "../calls/driver.ts";
import type { Offer } from "../calls/tools/tool.ts";
import { innermost, type Sent } from "../log/entries.ts";
import { type Answered, askModel, voidFailedAttempt } from "./ask-model.ts";
import type { Health } from "./health.ts";
import { isTemporaryModelError, type Model, ModelError, type ModelRequest } from "./model.ts";
import { type ModelRun, withAncestors } from "./model-run.ts";

/** How often a request may fail while the provider answers others, before it counts as the request's fault. */
const FAILURES_BESIDE_ANSWERS = 12;
/** Only this process knows of a pause. After a restart or with a new key, the run should not sit it out. */
const LONGEST_PAUSED_REST_MS = 30_000;

export interface Unanswered {
  error: RunError;
  /** The last model's. */
  cause: ModelError;
}

/** Whether nobody is waiting for the run's answer, and it has not been held up for too long. */
function isPatient(active: ModelRun): boolean {
  const runs = withAncestors(active);
  const { host, journal, isBackground } = runs.at(-1) as ModelRun;
  if (!isBackground && !runs.some((run) => run.journal.state.request.isPatient)) return false;
  const progress = journal.entries.findLast(({ entry }) => !/^step\.(failed|retried)$/.test(innermost(entry).type));
  return Date.now() < (progress?.at ?? 0) + host.limits.outageWait;
}

/** When to ask the model again, or undefined if waiting will not help. */
function resumeTime({ host, journal }: ModelRun, model: Model, error: ModelError): number | undefined {
  if (!isTemporaryModelError(error)) return undefined;
  const health = host.healthOf(model);
  const sinceStep = journal.entries.slice(journal.entries.findLastIndex(({ entry }) => entry.type === "step") + 1);
  const failures = sinceStep.filter(
    ({ entry }) => entry.type === "step.failed" && entry.error.code === "model-unavailable",
  );
  if (error.code === "model-unavailable" && !health.isDown && failures.length >= FAILURES_BESIDE_ANSWERS)
    return undefined;
  return Math.max(health.resumeAt, Math.min(health.pausedUntil, Date.now() + LONGEST_PAUSED_REST_MS));
}

/** A run may fail for a pause that the provider asked of another, with no request of its own. */
function describePause({ pausedUntil: until }: Health): string {
  return until > Date.now() + LONGEST_PAUSED_REST_MS
    ? ` It is not asked again until ${new Date(until).toISOString()}.`
    : "";
}

/**
 * Asks the run's model and then its fallbacks. Resolves to undefined if the run is stopped first. Throws `Postponed` if
 * none can be reached and the run can wait.
 */
export async function askModels(
  active: ModelRun,
  { sent, ...prompt }: Offer & Pick<ModelRequest, "messages" | "outputSchema" | "isSummary"> & { sent?: Sent },
  isStreamed: boolean,
  signal: AbortSignal,
  canShorten = (): boolean => true,
): Promise<Answered | Unanswered | undefined> {
  const { host, journal, feed } = active;
  const request: ModelRequest = {
    ...prompt,
    forbidCalls: journal.state.isOutOfSteps,
    signal,
    readFile: async (id) => (await host.store.files.data(id)) ?? new Uint8Array(),
    onDelta: (type, text) => isStreamed && feed.stream(type, text),
  };
  const { models } = active.setup ?? host;
  const question = { request, sent, isPatient: isPatient(active) };
  const reasons: string[] = [];
  let resumeAt = Infinity;
  for (let index = 0; ; index++) {
    const model = models[index] as Model;
    const hasFallback = index + 1 < models.length;
    const outcome = await askModel(active, model, { ...question, hasFallback });
    if (!(outcome instanceof ModelError)) return outcome;
    const said = host.secrets.mask(outcome.message).toWellFormed();
    reasons.push(`${model.provider}/${model.name}: ${said}${describePause(host.healthOf(model))}`);
    if (question.isPatient) resumeAt = Math.min(resumeAt, resumeTime(active, model, outcome) ?? Infinity);
    const canBeShortened = outcome.isTooLong && canShorten();
    // A wrong key is the operator's to fix, and a request that can be shortened ours: a fallback would hide both.
    const isLast = !hasFallback || outcome.code === "model-auth" || canBeShortened;
    const error = { code: outcome.code, message: reasons.join("\n") };
    if (isLast && (resumeAt === Infinity || canBeShortened)) return { error, cause: outcome };
    await voidFailedAttempt(active, isLast ? undefined : models[index + 1]);
    if (!isLast) continue;
    if (journal.state.delayedBy?.code !== error.code) journal.record({ type: "step.retried", delayedBy: error });
    throw new Postponed(resumeAt);
  }
}
