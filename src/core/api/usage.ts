import type { Usage } from "./run.ts";

/** The counts that are parts of `inputTokens` or `outputTokens`. One that is zero is left out. */
export const USAGE_PARTS = ["cacheReadTokens", "cacheWriteTokens", "reasoningTokens"] as const;

export const NO_USAGE: Usage = Object.freeze({ inputTokens: 0, outputTokens: 0 });

/** All of `usages` together, less what was `countedBefore`. It has no fields but those of `Usage`. */
export function sumUsage(usages: readonly Usage[], countedBefore = NO_USAGE): Usage {
  const sumOf = (key: keyof Usage): number =>
    usages.reduce((sum, usage) => sum + (usage[key] ?? 0), 0) - (countedBefore[key] ?? 0);
  const total: Usage = { inputTokens: sumOf("inputTokens"), outputTokens: sumOf("outputTokens") };
  for (const key of USAGE_PARTS) {
    const tokens = sumOf(key);
    if (tokens) total[key] = tokens;
  }
  return total;
}
