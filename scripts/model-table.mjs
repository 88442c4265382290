// Makes the table of models from two packages. pi-ai lists what each provider serves today, with its limits and levels
// of reasoning. genai-prices has prices by date, hour and size, also of models that are gone.
import { getSupportedThinkingLevels } from "@earendil-works/pi-ai/models";
import { findProvider } from "@pydantic/genai-prices";
import { literal, patternOf, ratesOf, ratesOfCost } from "./model-prices.mjs";

/**
 * Our provider types, by the name that each source has for them. A model that a `complete` list lacks is retired.
 * Without `efforts`, the provider or its package maps a level of reasoning by itself.
 */
export const SOURCES = {
  openai: { priced: "openai", served: "openai", complete: true, efforts: true },
  anthropic: { priced: "anthropic", served: "anthropic", complete: true },
  google: { priced: "google", served: "google", complete: true },
  vertex: { priced: "google", served: "google-vertex" },
  xai: { priced: "x-ai", served: "xai" },
  deepseek: { priced: "deepseek", served: "deepseek", efforts: true },
  groq: { priced: "groq", served: "groq", complete: true, efforts: true },
  mistral: { priced: "mistral", served: "mistral", efforts: true },
  openrouter: { priced: "openrouter", served: "openrouter" },
  azure: { priced: "azure", served: "azure", efforts: true },
  bedrock: { priced: "aws", served: "amazon-bedrock" },
};

/** What providers have announced and neither source records, by the start of the name. */
const ANNOUNCED = {
  "anthropic/claude-sonnet-4-5": "2026-11-30",
  "anthropic/claude-opus-4-5": "2027-01-22",
  "google/gemini-2.5": true,
  "vertex/gemini-2.5": true,
};

const SNAPSHOT = "(-\\d{8}|-\\d{4}-\\d\\d-\\d\\d)?";

const announcedFor = (type, id) => Object.entries(ANNOUNCED).find(([name]) => `${type}/${id}`.startsWith(name))?.[1];

async function servedBy(name) {
  const lists = await import(`@earendil-works/pi-ai/providers/${name}.models`);
  return Object.values(lists[`${name.toUpperCase().replaceAll("-", "_")}_MODELS`]);
}

function pricedBy(providerId) {
  const { models, fallback_model_providers: others = [] } = findProvider({ providerId });
  return [...models, ...others.flatMap((id) => findProvider({ providerId: id }).models)].map((model) => {
    const pattern = patternOf(model.match);
    return { ...model, pattern, matcher: new RegExp(`^${pattern}`), rates: ratesOf(model) };
  });
}

/** pi-ai ends some windows where a higher price begins, which is a bound on the input alone. */
const windowOf = ({ contextWindow, maxTokens, cost }) =>
  contextWindow + (cost.tiers?.some(({ inputTokensAbove }) => inputTokensAbove === contextWindow) ? maxTokens : 0);

async function rowsOf(type, source) {
  const [served, priced] = [await servedBy(source.served), pricedBy(source.priced)];
  const limitsOf = (model, window = 0) => ({
    contextWindow: Math.max(windowOf(model), window),
    maxOutputTokens: model.maxTokens,
    ...(source.efforts && {
      efforts: model.reasoning ? getSupportedThinkingLevels(model).map((level) => level.replace("off", "none")) : [],
    }),
  });
  const stillServed = new Set();
  const servedRows = served.map((model) => {
    const match = priced.find(({ matcher }) => matcher.test(model.id.toLowerCase()));
    // A loose pattern also takes in a model's successors, whose price may differ.
    const isSame = match?.id === model.id || match?.rates.some(({ input }) => input === model.cost.input);
    stillServed.add(match);
    const rates = isSame && match.rates.length ? match.rates : ratesOfCost(model.cost);
    const facts = { rates, ...limitsOf(model, isSame ? match.context_window : 0) };
    const pattern = `${literal(model.id)}${match?.id === model.id ? "" : SNAPSHOT}$`;
    return [pattern, { ...facts, retires: announcedFor(type, model.id) }];
  });
  const pricedRows = priced.map((row) => {
    const { id, pattern, rates, context_window: contextWindow, deprecated } = row;
    const same = served.find((model) => model.id === id);
    const isGone = source.complete && !same && !stillServed.has(row);
    const retires = announcedFor(type, id) ?? (deprecated || isGone || undefined);
    return [pattern, { rates, contextWindow, ...(same && limitsOf(same, contextWindow)), retires }];
  });
  // The longer name first, so that a snapshot with a row of its own gets it.
  return [
    ...servedRows.sort(([a], [b]) => b.replace(SNAPSHOT, "").length - a.replace(SNAPSHOT, "").length),
    ...pricedRows,
  ];
}

/** A `ModelTable`, without its sources' megabytes of descriptions and code. */
export async function modelTable() {
  const lists = Object.entries(SOURCES).map(async ([type, source]) => [type, await rowsOf(type, source)]);
  return Object.fromEntries(await Promise.all(lists));
}
