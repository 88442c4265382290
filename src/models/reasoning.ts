// Fits `params.reasoning` to what a model takes: by the table where it knows, and otherwise by the provider's refusal.
import { EFFORTS, type Effort } from "../core/config/model-table.ts";
import { type Model, ModelError } from "../runtime/model/model.ts";
import { adapting, type CreateModel } from "./adapting.ts";
import type { Endpoint } from "./endpoint.ts";

const ABOUT_REASONING = /reasoning|think|effort/i;
const NOT_TAKEN =
  /not (support|enabled|allowed|permitted)|n.t support|un(supported|known|recognized)|invalid|extra|must be/i;

/** The least that is not below what was asked for, or else the most that there is. */
export const nearestEffort = (wanted: Effort, efforts: readonly Effort[]): Effort | undefined =>
  efforts.find((effort) => EFFORTS.indexOf(effort) >= EFFORTS.indexOf(wanted)) ?? efforts.at(-1);

const withEffort = (endpoint: Endpoint, reasoning: Effort | undefined): Endpoint => ({
  ...endpoint,
  params: { ...endpoint.params, reasoning },
});

function withoutRefused(endpoint: Endpoint, error: unknown): Endpoint | undefined {
  if (!endpoint.params.reasoning || !(error instanceof ModelError) || error.code !== "model-rejected") return undefined;
  if (!ABOUT_REASONING.test(error.message) || !NOT_TAKEN.test(error.message)) return undefined;
  // OpenAI gives summaries of the reasoning only to verified organisations.
  const isSummary = /summar/i.test(error.message) && !endpoint.omitsSummary;
  return isSummary ? { ...endpoint, omitsSummary: true } : withEffort(endpoint, undefined);
}

export function withFittingReasoning(given: Endpoint, create: CreateModel): Model {
  const { reasoning } = given.params;
  if (!reasoning) return create(given);
  const endpoint = withEffort(given, nearestEffort(reasoning, given.facts.efforts ?? EFFORTS));
  return adapting(endpoint, create, withoutRefused);
}
