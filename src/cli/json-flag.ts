import { readJson } from "../core/json/exact-json.ts";
import { isRecord } from "../core/json/json-schema.ts";
import { usageError } from "./verb.ts";

export function objectFrom(what: string, text: string | undefined): Record<string, unknown> | undefined {
  if (text === undefined) return undefined;
  const { value, problem = "is not a JSON object" } = readJson(text);
  if (!isRecord(value)) throw usageError(`${what} ${problem}.`);
  return value;
}
