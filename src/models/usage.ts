import type { Usage } from "../core/api/run.ts";
import { ModelError } from "../runtime/model/model.ts";

const count = (value: unknown): number => Math.max(Number(value) || 0, 0);

/** From a provider's counts, which may be anything. A part that is zero is left out, and none exceeds its whole. */
export function toUsage(given: Partial<Record<keyof Usage, unknown>>): Usage {
  const usage: Usage = { inputTokens: count(given.inputTokens), outputTokens: count(given.outputTokens) };
  const read = Math.min(count(given.cacheReadTokens), usage.inputTokens);
  const written = Math.min(count(given.cacheWriteTokens), usage.inputTokens - read);
  const reasoning = Math.min(count(given.reasoningTokens), usage.outputTokens);
  if (read) usage.cacheReadTokens = read;
  if (written) usage.cacheWriteTokens = written;
  if (reasoning) usage.reasoningTokens = reasoning;
  return usage;
}

/** A reply that turns out to be a failure is paid for all the same. */
export function paidWith<Value>(usage: Usage, judge: () => Value): Value {
  try {
    return judge();
  } catch (error) {
    if (error instanceof ModelError && usage.inputTokens) error.usage = usage;
    throw error;
  }
}
