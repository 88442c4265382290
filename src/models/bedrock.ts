// What each family of models on Bedrock needs.
import type { LanguageModelV4Message } from "@ai-sdk/provider";
import { mapReasoningToProviderBudget } from "@ai-sdk/provider-utils";
import type { Endpoint } from "./endpoint.ts";
import type { SdkFlavour } from "./sdk-model.ts";

// Bedrock refuses a cache point on a model that has no prompt cache.
const CACHING_CLAUDE = /anthropic\.claude-(3-5-haiku|3-7|[a-z]+-\d)/;
const NOVA = /amazon\.nova/;
const CLAUDE_SINCE_3_7 = /anthropic\.claude-(3-7|[a-z]+-\d)/;
/** These think within a budget of tokens. Later ones take an effort. */
const CLAUDE_WITH_BUDGET = /claude-(3-7|[a-z]+-4-([015]\b|\d{8}))/;
const LOWEST_LIMIT_SINCE_3_7 = 32_000;

/** Nova refuses a cache point in a message with a tool's result, and the package joins results to what follows them. */
function lastQuestionIn(prompt: LanguageModelV4Message[]): number {
  let found = 0;
  let followsResult = false;
  for (const [index, { role }] of prompt.entries()) {
    if (role !== "user") followsResult = role === "tool";
    else if (!followsResult) found = index;
  }
  return found;
}

/** Bedrock stops Claude at 4,096 tokens unless it is told more. The package adds the budget for thinking to this. */
function defaultOutputLimit({ model, facts, params: { reasoning }, settings }: Endpoint): number | undefined {
  if (!CLAUDE_SINCE_3_7.test(model)) return facts.maxOutputTokens;
  const limit = facts.maxOutputTokens ?? LOWEST_LIMIT_SINCE_3_7;
  const own = (settings.options?.reasoningConfig as { budgetTokens?: number } | undefined)?.budgetTokens;
  if (own) return limit > own ? limit - own : undefined;
  if (!reasoning || reasoning === "none" || !CLAUDE_WITH_BUDGET.test(model)) return limit;
  const sizes = { maxOutputTokens: limit, maxReasoningBudget: limit };
  return limit - (mapReasoningToProviderBudget({ reasoning, ...sizes, warnings: [] }) ?? 0);
}

export function bedrockFlavour(endpoint: Endpoint): Partial<SdkFlavour> {
  const cache = { option: "cachePoint", mark: { type: "default" } };
  if (NOVA.test(endpoint.model)) return { cache: { ...cache, endOf: lastQuestionIn } };
  if (!endpoint.model.includes("anthropic.claude")) return {};
  return { cache: CACHING_CLAUDE.test(endpoint.model) ? cache : undefined, outputLimit: defaultOutputLimit(endpoint) };
}
