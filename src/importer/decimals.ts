// BoxLang computes in decimals of 34 digits. These helpers do the same, and pass numbers on as text.
export const DECIMALS = {
  bxIsNumber: String.raw`function bxIsNumber(value: unknown): value is number | string {
  return typeof value === "number" || (typeof value === "string" && /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value));
}`,
  bxNumber: `/** Nothing is 0, and text that is no number is an error. */
function bxNumber(value: unknown): string {
  const given = value ?? 0;
  if (!bxIsNumber(given)) throw new Error(JSON.stringify(value) + " is not a number.");
  return bxDecimal(...bxFraction(given));
}`,
  bxFraction: `function bxFraction(number: number | string): [top: bigint, bottom: bigint] {
  const [digits = "", exponent = 0] = String(number).split(/e/i);
  const [whole = "", rest = ""] = digits.split(".");
  const shift = Number(exponent) - rest.length;
  if (Math.abs(shift) + whole.length > 10_000) throw new Error("A number is too long.");
  return [BigInt(whole + rest) * 10n ** BigInt(Math.max(shift, 0)), 10n ** BigInt(Math.max(-shift, 0))];
}`,
  bxDecimal: `/** The fraction to 34 digits, with a half rounded to the even digit. */
function bxDecimal(top: bigint, bottom: bigint): string {
  if (bottom === 0n) throw new Error("You cannot divide by zero.");
  if (bottom < 0n) return bxDecimal(-top, -bottom);
  if (top <= 0n) return top ? "-" + bxDecimal(-top, bottom) : "0";
  const places = 35 + String(bottom).length;
  const scaled = top * 10n ** BigInt(places);
  const unit = 10n ** BigInt(String(scaled / bottom).length - 34);
  const step = bottom * unit;
  const kept = scaled / step;
  const isUp = (scaled % step) * 2n + (kept % 2n) > step;
  const digits = String((isUp ? kept + 1n : kept) * unit).padStart(places + 1, "0");
  const rest = /^.*[1-9]/.exec(digits.slice(-places));
  return digits.slice(0, -places) + (rest ? "." + rest[0] : "");
}`,
  bxValue: `/** The nearest JavaScript number. It is an error if that would change a digit before the point. */
function bxValue(decimal: number | string): number {
  const number = Number(decimal);
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER && bxText(number) !== bxText(decimal))
    throw new Error(decimal + " has more digits than JavaScript keeps.");
  return number;
}`,
  bxAdd: operation("bxAdd", "bxDecimal(a * d + c * b, b * d)"),
  bxSubtract: operation("bxSubtract", "bxDecimal(a * d - c * b, b * d)"),
  bxMultiply: operation("bxMultiply", "bxDecimal(a * c, b * d)"),
  bxDivide: operation("bxDivide", "bxDecimal(a * d, b * c)"),
  bxRemainder: operation("bxRemainder", "bxDecimal(c ? (a * d) % (c * b) : 0n, c ? b * d : 0n)"),
  bxDivideWhole: `/** Both are rounded down first. */
function bxDivideWhole(left: number | string, right: number | string): string {
  const floor = ([top, bottom]: [bigint, bigint]) => top / bottom - (top % bottom < 0n ? 1n : 0n);
  const [a, b] = [floor(bxFraction(left)), floor(bxFraction(right))];
  return bxDecimal(b && a - (a % b), b);
}`,
  bxAbs: `function bxAbs(number: number | string): string {
  return bxNumber(number).replace("-", "");
}`,
  bxMin: `function bxMin(left: number | string, right: number | string): string {
  return bxNumber(bxCompare(left, right) <= 0 ? left : right);
}`,
  bxMax: `function bxMax(left: number | string, right: number | string): string {
  return bxNumber(bxCompare(left, right) >= 0 ? left : right);
}`,
};

/** `result` is in terms of the fractions a/b and c/d. */
function operation(name: string, result: string): string {
  return `function ${name}(left: number | string, right: number | string): string {
  const [[a, b], [c, d]] = [bxFraction(left), bxFraction(right)];
  return ${result};
}`;
}
