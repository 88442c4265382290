import { setTimeout as sleep } from "node:timers/promises";
import type { RunError } from "../../core/api/run.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { toJson } from "../../core/json/to-json.ts";
import { newId } from "../../core/system/ids.ts";
import type { CallPart, Sent, Step, StepPart } from "../log/entries.ts";
import { costOf, type Model, ModelError, type ModelReply, type ModelRequest, type RawCall } from "./model.ts";
import type { ModelRun } from "./model-run.ts";

type Trace = Pick<Step, "took" | "sent">;

/** Several times what any model can write in one reply. */
const LONGEST_ARGUMENTS = 8 * 1024 * 1024;
const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 60_000;

function readCall(raw: RawCall, isCutOff: boolean, takenIds: (id: string) => boolean): CallPart {
  const isEmpty = raw.json.trim() === "";
  const refusal = raw.json.length > LONGEST_ARGUMENTS ? `is longer than ${LONGEST_ARGUMENTS} characters` : raw.problem;
  let read = refusal ? { problem: refusal } : readJson(isEmpty && !isCutOff ? "{}" : raw.json);
  if (typeof read.value === "string") read = readJson(read.value);
  const value = read.problem ? undefined : (read.value ?? {});
  const problem = read.problem ?? (isRecord(value) ? undefined : "is not an object");
  return {
    type: "call",
    id: newId("call"),
    wireId: raw.wireId && !takenIds(raw.wireId) ? raw.wireId : undefined,
    name: raw.name,
    arguments: isRecord(value) ? (toJson(value) as Record<string, unknown>) : {},
    problem: problem && `The call was not run: the JSON of its arguments ${problem}.`,
    data: raw.data,
  };
}

function toStep(
  { epoch, journal, conversation }: ModelRun,
  model: Model,
  { parts, usage, stoppedBy }: ModelReply,
  trace: Trace,
): Step {
  const inThisStep = new Set<string>();
  const isTaken = (id: string): boolean => conversation.wireIds.has(id) || inThisStep.size === inThisStep.add(id).size;
  const stored = parts.flatMap((part, index): StepPart[] => {
    if (part.type !== "call") return [{ ...part, text: part.text.toWellFormed() }];
    const isCutOff = stoppedBy === "length" && index === parts.length - 1;
    return journal.state.isOutOfSteps ? [] : [readCall(part, isCutOff, isTaken)];
  });
  const { provider, name } = model;
  const cost = costOf(model, usage);
  return { type: "step", parts: stored, provider, model: name, attempt: epoch, usage, cost, stoppedBy, ...trace };
}

/** A step that something gave in the model's place. */
export const answerStep = ({ epoch }: ModelRun, text: string): Step => ({
  type: "step",
  parts: [{ type: "text", text: text.toWellFormed() }],
  provider: "interceptor",
  model: "",
  attempt: epoch,
  usage: { inputTokens: 0, outputTokens: 0 },
});

/** How long to wait before trying the same model again, or undefined if that is pointless. */
function retryDelay(error: ModelError, failures: number, hasFallback: boolean): number | undefined {
  if (error.code !== "model-unavailable" && error.code !== "model-rate-limited") return undefined;
  if (error.retryAfterMs === undefined) {
    return Math.min(FIRST_DELAY_MS * 2 ** failures * (1 + Math.random() / 2), LONGEST_DELAY_MS);
  }
  return error.retryAfterMs > LONGEST_DELAY_MS && hasFallback
    ? undefined
    : Math.min(error.retryAfterMs, LONGEST_DELAY_MS);
}

/** Resolves to the next step, to an error if every model failed, or to undefined once `signal` aborts. */
export async function askModels(
  active: ModelRun,
  { instructions, tools, messages, sent }: Pick<ModelRequest, "instructions" | "tools" | "messages"> & { sent?: Sent },
  isStreamed: boolean,
  signal: AbortSignal,
  canShorten = (): boolean => true,
): Promise<Step | { error: RunError; isTooLong: boolean } | undefined> {
  const { host, run, epoch, journal, feed } = active;
  const request: ModelRequest = {
    instructions,
    messages,
    tools,
    forbidCalls: journal.state.isOutOfSteps,
    signal,
    readFile: async (id) => (await host.store.files.data(id)) ?? new Uint8Array(),
    onDelta: (type, text) => isStreamed && feed.stream(type, text),
  };
  const { models } = active.setup ?? host;
  const reasons: string[] = [];
  for (let index = 0, failures = 0; ; ) {
    const model = models[index] as Model;
    const askedAt = Date.now();
    const trace = (): Trace => ({ took: Date.now() - askedAt, sent: sent && { ...sent, setup: model.setup } });
    try {
      feed.beginAttempt(epoch);
      return toStep(
        active,
        model,
        await host.telemetry.model(active, model, request, (sent) => model.generate(sent)),
        trace(),
      );
    } catch (error) {
      if (signal.aborted) return keepPartialText(active, model, trace());
      if (!(error instanceof ModelError)) throw error;
      // A wrong key is the operator's to fix, and a request that can be shortened ours: a fallback would hide both.
      const hasFallback =
        index + 1 < models.length && error.code !== "model-auth" && !(error.isTooLong && canShorten());
      const delay = failures < host.limits.retries ? retryDelay(error, failures, hasFallback) : undefined;
      const name = `${model.provider}/${model.name}`;
      const failure = { code: error.code, message: host.secrets.mask(error.message).toWellFormed() };
      journal.record({ type: "step.failed", provider: model.provider, model: model.name, error: failure, ...trace() });
      if (delay === undefined) reasons.push(`${name}: ${failure.message}`);
      if (delay === undefined && !hasFallback) {
        return { error: { code: error.code, message: reasons.join("\n") }, isTooLong: error.isTooLong };
      }
      host.log.warn("A model call failed and is tried again.", { runId: run.id, model: name, code: error.code });
      journal.record({ type: "step.retried" });
      await journal.commit();
      if (delay === undefined) [index, failures] = [index + 1, 0];
      else {
        failures++;
        await sleep(delay, undefined, { signal }).catch(() => {});
      }
      if (signal.aborted) return undefined;
    }
  }
}

/** What the user read before cancelling stays in the conversation. */
function keepPartialText(active: ModelRun, model: Model, trace: Trace): undefined {
  const text = active.feed.attempt?.text;
  if (!text || active.journal.isAbandoned) return;
  const usage = { inputTokens: 0, outputTokens: 0 };
  active.journal.record(toStep(active, model, { parts: [{ type: "text", text }], usage }, trace));
}
