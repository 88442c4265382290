import vm from "node:vm";
import { LRUCache } from "lru-cache";
import type { Check } from "../../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { isRecord, type JsonSchema, mapSchema } from "../../core/json/json-schema.ts";
import { describeErrors } from "../../core/json/schema-errors.ts";

export interface Output {
  value?: unknown;
  problem?: string;
}

const LARGEST_SCHEMA = 100_000;
const CHECK_TIMEOUT_MS = 250;

const compiled = new LRUCache<string, Check>({ max: 200 });

/** The compiler lets these slips pass, and the model would then be paid for answers that cannot be checked. */
function checkSubschemas(node: JsonSchema, pointer: string): JsonSchema {
  const choices = [node.anyOf, node.oneOf, node.allOf].filter((list) => list !== undefined);
  if (choices.some((list) => !list?.length)) throw new Error(`${pointer} has an empty anyOf, oneOf or allOf`);
  const parts: unknown[] = [...Object.values(node.properties ?? {}), ...choices.flat()];
  if (parts.every((part) => isRecord(part) || typeof part === "boolean")) return node;
  throw new Error(`${pointer} holds something else where a schema such as { "type": "string" } belongs`);
}

export async function compileOutputSchema(schema: JsonSchema): Promise<Check> {
  const text = JSON.stringify(schema);
  let check = compiled.get(text);
  if (check) return check;
  const { compileCheck } = await import("../../core/json/schema-compiler.ts");
  try {
    if (!isRecord(schema)) throw new Error("it is not an object");
    if (text.length > LARGEST_SCHEMA) throw new Error(`it is longer than ${LARGEST_SCHEMA} characters`);
    mapSchema(schema, checkSubschemas);
    check = compileCheck(schema);
  } catch (error) {
    throw new AgentfoldError("invalid-request", `outputSchema is not a usable JSON Schema: ${messageOf(error)}.`);
  }
  compiled.set(text, check);
  return check;
}

/** Making a context costs far more than a check, so all checks share one. */
let timed: vm.Context | undefined;

/** Undefined if the check takes too long. */
export function fitsInTime(value: unknown, check: Check): boolean | undefined {
  timed ??= vm.createContext();
  timed.fits = () => check(value);
  try {
    // The schema may come from any caller, and only a script's timeout can stop a runaway pattern.
    return vm.runInContext("fits()", timed, { timeout: CHECK_TIMEOUT_MS });
  } catch {
    return undefined;
  } finally {
    timed.fits = undefined;
  }
}

function problemWith(value: unknown, check: Check): string | undefined {
  const fits = fitsInTime(value, check);
  if (fits === undefined) return "checking it took too long";
  return fits ? undefined : describeErrors(check.errors ?? [], "the answer");
}

export async function readOutput(text: string, schema: JsonSchema): Promise<Output> {
  const bare = readJson(text);
  const fenced = bare.problem && /```(?:json)?(.*)```/is.exec(text)?.[1];
  const { value, problem } = fenced ? readJson(fenced) : bare;
  if (problem) return { problem: `it ${problem}` };
  return { value, problem: problemWith(value, await compileOutputSchema(schema)) };
}
