// Written into a tool's file where JavaScript's own operator would give another answer than BoxLang's.
const HELPERS = {
  bxText: `/** Nothing is empty text, and an array or a struct is an error. */
function bxText(value: unknown): string {
  if (typeof value === "object" && value !== null) throw new Error("An array or a struct cannot be used as text.");
  return String(value ?? "");
}`,
  bxToNumber: String.raw`function bxToNumber(value: unknown): number | undefined {
  if (typeof value === "number") return value;
  return typeof value === "string" && /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value) ? Number(value) : undefined;
}`,
  bxNumber: `/** Nothing is 0, and text that is no number is an error. */
function bxNumber(value: unknown): number {
  const number = bxToNumber(value ?? 0);
  if (number === undefined) throw new Error(JSON.stringify(value) + " is not a number.");
  return number;
}`,
  bxToTruth: `/** The number of a value that is one, with 1 and 0 for the words for yes and no. */
function bxToTruth(value: unknown): number | undefined {
  const word = typeof value === "object" ? "" : String(value).trim();
  return /^(true|yes|y)$/i.test(word) ? 1 : /^(false|no|n)$/i.test(word) ? 0 : bxToNumber(value);
}`,
  bxBoolean: `/** Nothing, 0, "no" and an empty array or struct are false. Other text than a number or such a word is an error. */
function bxBoolean(value: unknown): boolean {
  const truth = typeof value === "object" || value === undefined ? Object.keys(value ?? {}).length : bxToTruth(value);
  if (truth === undefined) throw new Error(JSON.stringify(value) + " is neither true nor false.");
  return truth !== 0;
}`,
  bxCompare: String.raw`/** Nothing comes first. Numbers compare as numbers, also as text, and other text whatever its case. */
function bxCompare(left: unknown, right: unknown): number {
  if (left == null || right == null) return Number(left != null) - Number(right != null);
  const [a, b] = [bxToTruth(left), bxToTruth(right)];
  if (a !== undefined && b !== undefined) return a - b;
  const [x, y] = [bxText(left).toLowerCase(), bxText(right).toLowerCase()];
  return /\P{ASCII}/u.test(x + y) ? x.localeCompare(y, "en") : Number(x > y) - Number(x < y);
}`,
  bxPlaces: `function bxPlaces(number: number): number {
  const [digits = "", exponent] = number.toExponential().split("e");
  return Math.min(50, Math.max(0, (digits.split(".")[1] ?? "").length - Number(exponent)));
}`,
  bxAdd: `/** In decimals, so that 0.1 + 0.2 is 0.3. */
function bxAdd(a: number, b: number): number {
  return Number((a + b).toFixed(Math.max(bxPlaces(a), bxPlaces(b))));
}`,
  bxMultiply: `/** In decimals, so that 1.1 * 3 is 3.3. */
function bxMultiply(a: number, b: number): number {
  return Number((a * b).toFixed(bxPlaces(a) + bxPlaces(b)));
}`,
  bxDivisor: `function bxDivisor(number: number): number {
  if (number === 0) throw new Error("You cannot divide by zero.");
  return number;
}`,
  bxDivide: `/** In decimals, so that 0.3 / 0.1 is 3. */
function bxDivide(a: number, b: number): number {
  const scale = 10 ** Math.max(bxPlaces(a), bxPlaces(b));
  return bxMultiply(a, scale) / bxDivisor(bxMultiply(b, scale));
}`,
  bxAt: `/** An array counts from 1, or from its end with -1. A struct's keys ignore case. */
function bxAt(from: unknown, key: unknown, isOptional = false): unknown {
  if (Array.isArray(from)) {
    const index = bxNumber(key);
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
};

export type Helper = keyof typeof HELPERS;

export const isHelper = (name: string): boolean => Object.hasOwn(HELPERS, name);

/** The code of these helpers and of those that they call. */
export function codeOf(used: Set<Helper>): string[] {
  const needed = new Set(used);
  for (const name of needed) for (const called of HELPERS[name].match(/\bbx\w+/g) ?? []) needed.add(called as Helper);
  return Object.entries(HELPERS).flatMap(([name, code]) => (needed.has(name as Helper) ? code : []));
}
