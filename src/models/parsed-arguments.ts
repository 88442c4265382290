import type { RawCall } from "../runtime/model/model.ts";

const hasUnsafeNumber = (value: unknown): boolean =>
  typeof value === "number"
    ? Math.abs(value) > Number.MAX_SAFE_INTEGER
    : typeof value === "object" && value !== null && Object.values(value).some(hasUnsafeNumber);

/**
 * For formats that carry arguments as an object. A long number in one has been through a double, here or at the
 * provider, so it is refused, and not quoted: the model would send the rounded digits back.
 */
export function fromParsed(value: unknown): Pick<RawCall, "json" | "problem"> {
  const problem = "holds a number that is too long to be exact: send it as a string";
  return { json: JSON.stringify(value ?? {}), ...(hasUnsafeNumber(value) && { problem }) };
}
