import { excessIn, nestedTooDeep, SHORT_JSON } from "./json-excess.ts";
import { isDeeperThan } from "./to-json.ts";

const DEEPEST_JSON = 128;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
// A pattern for a whole string would overflow the stack on one with millions of escapes.
const QUOTE_ESCAPE_OR_NUMBER = /"|\\.|-?\d[\d.e+-]*/gi;

/** A double keeps 15 significant digits, so a longer whole number may come out as a different one. */
function losesDigits(literal: string): boolean {
  const number = Number(literal);
  if (!Number.isFinite(number)) return true;
  const digits = /^-?(\d+)(\.0+)?$/.exec(literal)?.[1];
  return digits !== undefined && !Number.isSafeInteger(number) && /[1-9]/.test(digits.slice(15));
}

export const exactNumber = (text: string): number | undefined =>
  JSON_NUMBER.test(text) && !losesDigits(text) ? Number(text) : undefined;

export const holdsHugeNumber = (value: unknown): boolean =>
  typeof value === "object" && value !== null
    ? Object.values(value).some(holdsHugeNumber)
    : typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;

function inexactNumberIn(json: string): string | undefined {
  let isInString = false;
  for (const [token] of json.matchAll(QUOTE_ESCAPE_OR_NUMBER)) {
    if (token === '"') isInString = !isInString;
    else if (!isInString && losesDigits(token)) return token;
  }
  return undefined;
}

/** Makes text of each number that would be rounded, such as a 64-bit id. */
export function withLongNumbersQuoted(json: string): string {
  let isInString = false;
  return json.replace(QUOTE_ESCAPE_OR_NUMBER, (token) => {
    if (token === '"') isInString = !isInString;
    return token === '"' || isInString || !losesDigits(token) ? token : `"${token}"`;
  });
}

/** `problem` completes a sentence that starts with what was read. */
export interface ReadJson {
  value?: unknown;
  problem?: string;
}

export const NOT_JSON = "is cut off or is not valid JSON";

/** Parses JSON, but rounds no id unless it may. */
export function readJson(text: string, deepest = DEEPEST_JSON, mayRound = false): ReadJson {
  const excess = excessIn(text, deepest);
  if (excess) return { problem: excess };
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return { problem: NOT_JSON };
  }
  if (text.length < SHORT_JSON && isDeeperThan(value, deepest)) return { problem: nestedTooDeep(deepest) };
  const long = !mayRound && holdsHugeNumber(value) && inexactNumberIn(text);
  if (!long) return { value };
  return { problem: `holds the number ${long.slice(0, 40)}, which is too long to be exact: send it as a string` };
}
