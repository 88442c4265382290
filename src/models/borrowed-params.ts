// A fallback with no `params` of its own gets those that were written for another model.
import type { ModelFacts } from "../core/config/model-table.ts";
import type { ModelParams } from "../core/config/settings.ts";
import type { Model } from "../runtime/model/model.ts";
import { adapting, type CreateModel } from "./adapting.ts";
import type { Endpoint } from "./endpoint.ts";
import { isRefusedForm } from "./provider-error.ts";

/** What providers call each param. */
const WIRE_NAMES: Record<keyof ModelParams, RegExp> = {
  temperature: /temperature/i,
  topP: /top_?p\b/i,
  topK: /top_?k\b/i,
  maxOutputTokens: /max_?(output|completion)?_?tokens/i,
  presencePenalty: /presence_?penalty/i,
  frequencyPenalty: /frequency_?penalty/i,
  seed: /seed\b/i,
  stopSequences: /\bstop/i,
  reasoning: /reasoning|think/i,
};

export function withinOutputLimit(params: ModelParams, { maxOutputTokens = Infinity }: ModelFacts): ModelParams {
  return (params.maxOutputTokens ?? 0) > maxOutputTokens ? { ...params, maxOutputTokens } : params;
}

/** Without those that the refusal names or, if it names none, without any. */
function withoutRefused(endpoint: Endpoint, error: unknown): Endpoint | undefined {
  const given = Object.entries(endpoint.params);
  if (!given.length || !isRefusedForm(error)) return undefined;
  const others = given.filter(([name]) => !WIRE_NAMES[name as keyof ModelParams].test(error.message));
  return { ...endpoint, params: others.length < given.length ? Object.fromEntries(others) : {} };
}

export const withBorrowedParams = (endpoint: Endpoint, create: CreateModel): Model =>
  adapting(endpoint, create, withoutRefused);
