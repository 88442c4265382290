// Turns the prices of the table's two sources into rates.
export const literal = (text) => text.toLowerCase().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A pattern that is tried at the start of a model's name. */
export function patternOf(match) {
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
const rateAbove = (rate, tokens) => rate?.tiers?.findLast(({ start }) => start <= tokens)?.price ?? rate?.base ?? rate;

function ratesInPeriod({ constraint = {}, prices }) {
  const { start_date, start_time, end_time } = constraint;
  const when = {
    from: start_date && Date.parse(start_date),
    hours: start_time && [timeOfDay(start_time), timeOfDay(end_time)],
  };
  const kinds = Object.entries({
    input: prices.input_mtok,
    output: prices.output_mtok,
    cacheRead: prices.cache_read_mtok,
    cacheWrite: prices.cache_write_mtok,
  });
  const tiers = new Set(kinds.flatMap(([, rate]) => rate?.tiers?.map(({ start }) => start) ?? []));
  return [undefined, ...[...tiers].sort((a, b) => a - b)].map((above) => ({
    ...when,
    above,
    ...Object.fromEntries(kinds.map(([kind, rate]) => [kind, rateAbove(rate, above ?? -1)])),
  }));
}

/** From a model of genai-prices. One that is not billed by the token has none. */
export function ratesOf({ prices }) {
  const periods = Array.isArray(prices) ? prices : [{ prices }];
  const isByToken = periods.every(({ prices }) => prices.input_mtok !== undefined && prices.output_mtok !== undefined);
  return isByToken ? periods.flatMap(ratesInPeriod) : [];
}

/** From pi-ai, which writes an unknown price as zero or less. */
export function ratesOfCost(cost) {
  if (!(cost.input > 0)) return [];
  return [cost, ...(cost.tiers ?? [])].map(({ inputTokensAbove: above, input, output, cacheRead, cacheWrite }) => ({
    above,
    input,
    output,
    cacheRead: cacheRead || undefined,
    cacheWrite: cacheWrite || undefined,
  }));
}
