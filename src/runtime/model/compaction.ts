import type { Compacted } from "../log/entries.ts";
import type { Message } from "./model.ts";
import { shortened, sum, weightOf } from "./weights.ts";

const OLD_RESULT_LIMIT = 500;
/** A compaction that is expected to keep more than this share is not worth losing detail for. */
export const LARGEST_KEPT_SHARE = 0.8;

export const SUMMARY_HEADING = "[A summary of the conversation so far]\n";

export type Plan = Pick<Compacted, "oldResults" | "latestResults" | "summarised" | "isTrial">;

const latestResultsAt = (messages: readonly Message[]): number => {
  const at = messages.findLastIndex(({ role }) => role !== "user");
  return messages[at]?.role === "tool" ? at : -1;
};

export function withShorterResults(messages: readonly Message[], { oldResults, latestResults }: Plan): Message[] {
  const latest = latestResultsAt(messages);
  return messages.map((message, index) => {
    const limit = index === latest ? latestResults : oldResults;
    return message.role === "tool" && limit !== undefined ? shortened(message, limit) : message;
  });
}

/**
 * The gentlest way to bring the messages down to `budget`: shorter results first, then a summary of the oldest messages.
 * `question` is the index of the run's own message, which always stays. Undefined if too little can be gained.
 */
export function planCompaction(messages: readonly Message[], question: number, budget: number): Plan | undefined {
  const weight = sum(messages, weightOf);
  const latest = messages[latestResultsAt(messages)];
  const plan: Plan = { oldResults: OLD_RESULT_LIMIT };
  // The model has yet to read the latest results, so they keep most of the budget.
  if (latest?.role === "tool" && weightOf(latest) > budget * 0.6) {
    plan.latestResults = Math.max(200, Math.floor((budget * 0.6) / latest.results.length));
  }
  const weights = withShorterResults(messages, plan).map(weightOf);
  let kept = sum(weights, (each) => each);
  if (kept > budget) {
    // What the model has not answered in this run stays, and a result stays with its call.
    const answered = latest ? latestResultsAt(messages) - 1 : messages.findLastIndex(({ role }) => role !== "user") + 1;
    const last = Math.max(answered, question);
    let [count, dropped] = [0, 0];
    for (; count < last && (kept - dropped > budget * 0.7 || messages[count]?.role === "tool"); count++) {
      if (count !== question) dropped += weights[count] ?? 0;
    }
    // Less than this, and the summary could be as long as what it replaces.
    if (dropped > kept * 0.2) [plan.summarised, kept] = [count, kept - dropped];
  }
  return kept <= weight * LARGEST_KEPT_SHARE ? plan : undefined;
}
