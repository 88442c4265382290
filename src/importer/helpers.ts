// Written into a tool's file where JavaScript's own operator would give another answer than BoxLang's.
import { DECIMALS } from "./decimals.ts";

const HELPERS = {
  bxText: `/** Nothing is empty text, a number has no exponent, and an array or a struct is an error. */
function bxText(value: unknown): string {
  if (typeof value === "object" && value !== null) throw new Error("An array or a struct cannot be used as text.");
  if (typeof value !== "number") return String(value ?? "");
  return (value + 0).toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 });
}`,
  bxToTruth: `/** The number of a value that is one, with 1 and 0 for the words for yes and no. */
function bxToTruth(value: unknown): number | string | undefined {
  const word = typeof value === "object" ? "" : String(value).trim();
  return /^(true|yes|y)$/i.test(word) ? 1 : /^(false|no|n)$/i.test(word) ? 0 : bxIsNumber(value) ? value : undefined;
}`,
  bxBoolean: `/** Nothing, 0, "no" and an empty array or struct are false. Other text than a number or such a word is an error. */
function bxBoolean(value: unknown): boolean {
  const truth = typeof value === "object" || value === undefined ? Object.keys(value ?? {}).length : bxToTruth(value);
  if (truth === undefined) throw new Error(JSON.stringify(value) + " is neither true nor false.");
  return Number(truth) !== 0;
}`,
  bxCompare: String.raw`/** Nothing comes first. Numbers compare as numbers, also as text, and other text whatever its case. */
function bxCompare(left: unknown, right: unknown): number {
  if (left == null || right == null) return Number(left != null) - Number(right != null);
  const [a, b] = [bxToTruth(left), bxToTruth(right)];
  if (a !== undefined && b !== undefined) {
    const difference = bxSubtract(a, b);
    return difference === "0" ? 0 : difference.startsWith("-") ? -1 : 1;
  }
  const [x, y] = [bxText(left).toLowerCase(), bxText(right).toLowerCase()];
  return /\P{ASCII}/u.test(x + y) ? x.localeCompare(y, "en") : Number(x > y) - Number(x < y);
}`,
  bxTrim: String.raw`/** Only spaces and control characters. */
function bxTrim(text: string): string {
  return /[^\0- ](.*[^\0- ])?/s.exec(text)?.[0] ?? "";
}`,
  bxAt: `/** An array counts from 1, or from its end with -1. A struct's keys ignore case. */
function bxAt(from: unknown, key: unknown, isOptional = false): unknown {
  if (Array.isArray(from)) {
    const index = Number(bxNumber(key));
    if (Number.isInteger(index) && index !== 0 && Math.abs(index) <= from.length) return from.at(index > 0 ? index - 1 : index);
  } else if (typeof from === "object" && from !== null) {
    const found = Object.entries(from).find(([name]) => name.toLowerCase() === bxText(key).toLowerCase());
    if (found) return found[1];
  }
  if (!isOptional) throw new Error("There is no " + JSON.stringify(key) + " in this value.");
  return undefined;
}`,
  bxGiven: `function bxGiven<Value>(value: Value): NonNullable<Value> {
  if (value == null) throw new Error("A value is missing.");
  return value;
}`,
  bxLength: `function bxLength(value: unknown): number {
  return typeof value === "object" && value !== null ? Object.keys(value).length : bxText(value).length;
}`,
  ...DECIMALS,
};

export type Helper = keyof typeof HELPERS;

export const isHelper = (name: string): boolean => Object.hasOwn(HELPERS, name);

/** The code of these helpers and of those that they call. */
export function codeOf(used: Set<Helper>): string[] {
  const needed = new Set(used);
  for (const name of needed) for (const called of HELPERS[name].match(/\bbx\w+/g) ?? []) needed.add(called as Helper);
  return Object.entries(HELPERS).flatMap(([name, code]) => (needed.has(name as Helper) ? code : []));
}
