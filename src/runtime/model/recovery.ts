// What is tried when a provider refuses a request or a reply is of no use. None of it depends on the provider's words.

import type { RunError } from "../../core/api/run.ts";
import { NO_USAGE } from "../../core/api/usage.ts";
import { type Entry, textOf } from "../log/entries.ts";
import type { Answered } from "./ask-model.ts";
import type { Unanswered } from "./ask-models.ts";
import { compact, planFor } from "./make-room.ts";
import type { ModelRun } from "./model-run.ts";

const ASKED_AGAIN = 2;
/** In characters. No window is so small that this much is too long. */
const SURELY_FITS = 12_000;

const FLAWS = {
  "empty-reply": {
    notice: "[Your reply was empty. Answer in words, or call a tool.]",
    message: "The model's reply was empty.",
  },
  "call-as-text": {
    notice: "[You wrote a tool call as text, so it was not run. Make the call properly, or answer in words.]",
    message: "The model wrote a tool call as text. Its server may need tool calling to be switched on.",
  },
};

type Recovery = RunError | "again" | undefined;

/** Resolves to "again" once the next request will differ, and to undefined if nothing is left to try. */
export async function recoverFromRefusal(
  active: ModelRun,
  { cause }: Unanswered,
  signal: AbortSignal,
): Promise<Recovery> {
  const { weight, measured, trials, hasUnansweredMedia } = active.conversation;
  if (cause.code !== "model-rejected" || cause.isFiltered) return undefined;
  const isGuess = !cause.isTooLong;
  if (isGuess && hasUnansweredMedia) {
    active.journal.record({ type: "compacted", withoutMedia: true, isTrial: true, usage: NO_USAGE });
    return "again";
  }
  if (isGuess && trials.has("smaller")) return undefined;
  // A guess gets one try, so it aims at a size that is known to pass.
  const budget = isGuess ? Math.min(weight / 2, Math.max(measured?.weight ?? 0, SURELY_FITS)) : weight / 2;
  const plan = planFor(active, budget);
  if (!plan) return undefined;
  const error = await compact(active, { ...plan, ...(isGuess && { isTrial: true }) }, budget, signal);
  return error ? (isGuess ? undefined : error) : "again";
}

/** An output limit is the one that was asked for, or a round number. An answer that stops anywhere else ran out of room. */
function ranOutOfRoom({ step: { stoppedBy, usage }, model }: Answered): boolean {
  const { inputTokens, outputTokens } = usage;
  const isAtLimit =
    outputTokens >= (model.maxOutputTokens ?? Infinity) * 0.9 || !(outputTokens % 50 && outputTokens % 64);
  return stoppedBy === "length" && !isAtLimit && inputTokens > outputTokens;
}

/** Its tokens count, and its text is void. */
function failedStep({ step: { provider, model, took, sent, usage, cost } }: Answered, error: RunError): Entry {
  return { type: "step.failed", provider, model, took, sent, usage, cost, error };
}

/** Like `recoverFromRefusal`, for a reply that is neither an answer nor calls. Resolves to undefined for one that is. */
export async function recoverFromReply(active: ModelRun, answered: Answered, signal: AbortSignal): Promise<Recovery> {
  const { journal, conversation } = active;
  const { parts, stoppedBy } = answered.step;
  const plan = ranOutOfRoom(answered) && !conversation.trials.size && planFor(active, conversation.weight / 2);
  if (plan) {
    journal.record(failedStep(answered, { code: "output-limit", message: "The context window filled up." }));
    journal.record({ type: "step.retried" });
    return (await compact(active, { ...plan, isTrial: true }, conversation.weight / 2, signal)) ?? "again";
  }
  // These end the run with an error of their own.
  if (stoppedBy || journal.state.isOutOfSteps || parts.some(({ type }) => type === "call")) return undefined;
  const code = answered.reply.isCallAsText ? "call-as-text" : textOf(parts).trim() ? undefined : "empty-reply";
  if (!code) return undefined;
  const { notice, message } = FLAWS[code];
  journal.record(failedStep(answered, { code, message }));
  if (journal.state.badReplies >= ASKED_AGAIN)
    return { code: `model-${code}`, message: `${message} It was asked ${ASKED_AGAIN + 1} times.` };
  journal.record({ type: "step.retried" });
  journal.record({ type: "notice", reason: "bad-reply", text: notice });
  return "again";
}
