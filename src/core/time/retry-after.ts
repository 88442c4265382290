export type ResponseHeaders = Record<string, string | string[] | undefined>;

const AMOUNT = /(\d+(?:\.\d+)?|\ban?\b|\bone\b) ?(ms|milli\w*|s|sec\w*|m|min\w*|h|hours?|hrs?)(?![a-z])/gi;
/** Such as "try again in 1m26.4s", "retry after 20 seconds" and Google's `"retryDelay": "41s"`. */
const NAMED_WAIT = new RegExp(
  `(?:(?:try(?: it)? again|retry(?:ing)?|resets?|available(?: again)?) (?:in|after)|wait(?: for)?|retry[_-]?(?:delay|after)\\W{1,4}) ?(?:about |approximately |~)?((?:${AMOUNT.source}(?:,| and)? ?)+)`,
  "i",
);

function millisecondsOf(unit: string): number {
  if (/^(ms|milli)/i.test(unit)) return 1;
  return /^s/i.test(unit) ? 1000 : /^m/i.test(unit) ? 60_000 : 3_600_000;
}

function waitIn(body: string): number {
  const named = NAMED_WAIT.exec(body)?.[1];
  if (!named) return Number(/"retry_?after(?:_seconds)?"\s*:\s*"?([\d.]+)/i.exec(body)?.[1]) * 1000;
  let wait = 0;
  for (const [, amount = "", unit = ""] of named.matchAll(AMOUNT))
    wait += (/^\d/.test(amount) ? Number(amount) : 1) * millisecondsOf(unit);
  return wait;
}

/** The wait that a refusal asks for, in milliseconds: in its headers, or else in its words. */
export function retryAfter(headers: ResponseHeaders, body: string): number | undefined {
  const header = String(headers["retry-after"] || undefined);
  return [Number(headers["retry-after-ms"]), Number(header) * 1000, Date.parse(header) - Date.now(), waitIn(body)]
    .filter((delay) => !Number.isNaN(delay))
    .map((delay) => Math.ceil(Math.max(delay, 0)))[0];
}
