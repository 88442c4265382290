// What the bundled table knows of models. scripts/model-table.mjs makes it, and a build takes the rows that it needs.
import type { Rate } from "./prices.ts";

/** From the least reasoning to the most. */
export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface ModelFacts {
  rates?: Rate[];
  contextWindow?: number;
  maxOutputTokens?: number;
  /** Those that the model takes. One that does not reason takes none. */
  efforts?: Effort[];
  /** The day on which the provider stops serving it, or `true` if it is known only to be withdrawn. */
  retires?: string | true;
}

/** The pattern is tried at the start of a model's name. */
export type ModelRow = [pattern: string, facts: ModelFacts];

/** By provider type. */
export type ModelTable = Record<string, ModelRow[]>;

export function findModelRow(rows: ModelRow[] | undefined, model: string): ModelRow | undefined {
  const name = model.toLowerCase();
  return rows?.find(([pattern]) => new RegExp(`^${pattern}`).test(name));
}
