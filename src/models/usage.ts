import type { Usage } from "../core/api/run.ts";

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

export function addedUsage(first: Usage, second: Usage): Usage {
  const sum = { ...first };
  for (const [key, tokens] of Object.entries(second) as [keyof Usage, number][]) sum[key] = (sum[key] ?? 0) + tokens;
  return sum;
}
