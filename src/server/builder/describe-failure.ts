// A model is told of a failure in one sentence. A developer in the playground wants all of it.
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { ArgumentReader, type Arguments } from "../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { toJson } from "../../core/json/to-json.ts";

const MOST_CAUSES = 5;
const LONGEST_OBJECT = 10_000;

/** An error with its causes, or a thrown object with its properties. */
export function describeThrown(thrown: unknown, mask: (text: string) => string, depth = 0): string {
  if (thrown instanceof Error) {
    const hasCause = thrown.cause !== undefined && !isAgentfoldError(thrown) && depth < MOST_CAUSES;
    return messageOf(thrown) + (hasCause ? `\nCaused by: ${describeThrown(thrown.cause, mask, depth + 1)}` : "");
  }
  if (typeof thrown !== "object" || thrown === null) return messageOf(thrown);
  try {
    return JSON.stringify(toJson(thrown, mask), null, 2).slice(0, LONGEST_OBJECT);
  } catch {
    return messageOf(thrown);
  }
}

/** A tool's own check stops at the first problem, so each argument is checked alone. */
export async function problemsOfEach(schema: JsonSchema, given: Arguments = {}): Promise<string[]> {
  const { compileChecks } = await import("../../core/json/schema-compiler.ts");
  const { properties = {}, required = [] } = schema;
  return Object.keys(properties).flatMap((name) => {
    const alone = { ...schema, required: required.filter((each) => each === name) };
    const value = Object.hasOwn(given, name) ? { [name]: given[name] } : {};
    return new ArgumentReader(alone, compileChecks(alone)).read(value).problem ?? [];
  });
}
