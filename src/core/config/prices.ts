import type { Usage } from "../api/run.ts";

const DAY = 86_400_000;

/** For a million tokens. Of a model's rates, the last whose conditions hold applies. */
export interface Rate {
  input: number;
  output: number;
  from?: number;
  /** Since midnight UTC. The end may lie before the start. */
  hours?: [start: number, end: number];
  /** For requests with more input tokens than this. */
  above?: number;
}

export type PriceRow = [pattern: string, rates: Rate[]];

/** By provider type. */
export type PriceList = Record<string, PriceRow[]>;

export function findPriceRow(rows: PriceRow[] | undefined, model: string): PriceRow | undefined {
  const name = model.toLowerCase();
  return rows?.find(([pattern]) => new RegExp(`^${pattern}`).test(name));
}

function isWithin([start, end]: [number, number], time: number): boolean {
  return end < start ? time >= start || time < end : time >= start && time < end;
}

export function costAt(rates: Rate[], { inputTokens, outputTokens }: Usage, now: number): number | undefined {
  const rate = rates.findLast(
    ({ from = 0, hours, above = -1 }) => now >= from && inputTokens > above && (!hours || isWithin(hours, now % DAY)),
  );
  return rate && (inputTokens * rate.input + outputTokens * rate.output) / 1e6;
}
