import { isDeeperThan } from "./to-json.ts";

const DEEPEST_JSON = 128;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;

/** A double keeps 15 significant digits, so a longer whole number may come out as a different one. */
function losesDigits(literal: string): boolean {
  const number = Number(literal);
  if (!Number.isFinite(number)) return true;
  const digits = /^-?(\d+)(\.0+)?$/.exec(literal)?.[1];
  return digits !== undefined && !Number.isSafeInteger(number) && /[1-9]/.test(digits.slice(15));
}

export const exactNumber = (text: string): number | undefined =>
  JSON_NUMBER.test(text) && !losesDigits(text) ? Number(text) : undefined;

/** Parses JSON, but never rounds an id. `problem` completes a sentence that starts with what was read. */
export function readJson(text: string, deepest = DEEPEST_JSON): { value?: unknown; problem?: string } {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return { problem: "is cut off or is not valid JSON" };
  }
  if (isDeeperThan(value, deepest)) return { problem: `is nested more than ${deepest} levels deep` };
  if (!/\d{16}|\de\+?\d{3}/i.test(text)) return { value };
  const long = text.match(STRING_OR_NUMBER)?.find((token) => !token.startsWith('"') && losesDigits(token));
  if (!long) return { value };
  return { problem: `holds the number ${long.slice(0, 40)}, which is too long to be exact: send it as a string` };
}
