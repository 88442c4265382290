import { findProvider } from "@pydantic/genai-prices";

/** Our provider types, by the name that genai-prices has for each. */
export const PRICED_PROVIDERS = {
  openai: "openai",
  anthropic: "anthropic",
  google: "google",
  vertex: "google",
  xai: "x-ai",
  deepseek: "deepseek",
  groq: "groq",
  mistral: "mistral",
  openrouter: "openrouter",
  azure: "azure",
  bedrock: "aws",
};

const literal = (text) => text.toLowerCase().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A pattern that is tried at the start of a model's name. */
function patternOf(match) {
  if (match.or) return `(?:${match.or.map(patternOf).join("|")})`;
  if (match.and) return match.and.map((part) => `(?=${patternOf(part)})`).join("");
  if (match.equals) return `${literal(match.equals)}$`;
  if (match.starts_with) return literal(match.starts_with);
  if (match.ends_with) return `.*${literal(match.ends_with)}$`;
  if (match.contains) return `.*${literal(match.contains)}`;
  if (match.regex) return `.*(?:${match.regex})`;
  throw new Error(`genai-prices has a new kind of match: ${JSON.stringify(match)}`);
}

const timeOfDay = (time) => Date.parse(`1970-01-01T${time}`);
const rateAbove = (rate, tokens) => rate.tiers?.findLast(({ start }) => start <= tokens)?.price ?? rate.base ?? rate;

function ratesOf({ constraint = {}, prices: { input_mtok: input, output_mtok: output } }) {
  const { start_date, start_time, end_time } = constraint;
  const when = {
    from: start_date && Date.parse(start_date),
    hours: start_time && [timeOfDay(start_time), timeOfDay(end_time)],
  };
  const tiers = new Set([input, output].flatMap(({ tiers = [] }) => tiers.map(({ start }) => start)));
  return [undefined, ...[...tiers].sort((a, b) => a - b)].map((above) => ({
    ...when,
    above,
    input: rateAbove(input, above ?? -1),
    output: rateAbove(output, above ?? -1),
  }));
}

function rowOf({ match, prices }) {
  const periods = Array.isArray(prices) ? prices : [{ prices }];
  // A model that is billed otherwise keeps its row, or a looser pattern further down would price it.
  const isByToken = periods.every(({ prices }) => prices.input_mtok !== undefined && prices.output_mtok !== undefined);
  return [patternOf(match), isByToken ? periods.flatMap(ratesOf) : []];
}

/** The token prices of genai-prices as a `PriceList`, without its megabyte of descriptions and code. */
export function priceList() {
  const rowsOf = (providerId) => {
    const { models, fallback_model_providers: others = [] } = findProvider({ providerId });
    return [...models, ...others.flatMap((id) => findProvider({ providerId: id }).models)].map(rowOf);
  };
  return Object.fromEntries(Object.entries(PRICED_PROVIDERS).map(([type, id]) => [type, rowsOf(id)]));
}
