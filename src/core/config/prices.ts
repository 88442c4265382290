import type { Usage } from "../api/run.ts";

const DAY = 86_400_000;

/** For a million tokens. Reasoning is output. Cached tokens that have no price of their own cost as input. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** Of a model's rates, the last whose conditions hold applies. */
export interface Rate extends Price {
  from?: number;
  /** Since midnight UTC. The end may lie before the start. */
  hours?: [start: number, end: number];
  /** For requests with more input tokens than this. */
  above?: number;
}

function isWithin([start, end]: [number, number], time: number): boolean {
  return end < start ? time >= start || time < end : time >= start && time < end;
}

export function costAt(rates: Rate[], usage: Usage, now: number): number | undefined {
  const { inputTokens, outputTokens, cacheReadTokens: read = 0, cacheWriteTokens: written = 0 } = usage;
  const rate = rates.findLast(
    ({ from = 0, hours, above = -1 }) => now >= from && inputTokens > above && (!hours || isWithin(hours, now % DAY)),
  );
  if (!rate) return undefined;
  const { input, output, cacheRead = input, cacheWrite = input } = rate;
  const cached = read * cacheRead + written * cacheWrite;
  return ((inputTokens - read - written) * input + cached + outputTokens * output) / 1e6;
}
