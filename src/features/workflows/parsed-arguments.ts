// Schemas behind a tool's types run user code, which may answer differently each time, and must not see their own output.
import { isDeepStrictEqual } from "node:util";
import type { ArgumentReader, Arguments, Parsed } from "../../core/json/argument-reader.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { asSeen } from "../../runtime/calls/parse-arguments.ts";
import type { Call } from "../../runtime/log/entries.ts";
import type { CallState } from "../../runtime/log/run-state.ts";
import { type Flat, restore } from "./values.ts";

/** A workflow goes on with the arguments that it began with, even if a date in them is no longer in the future. */
export function asAtStart({ child }: CallState, fresh: Parsed<Arguments>): Parsed<Arguments> {
  const first = child?.state.request.brief as Flat | undefined;
  if (!first) return fresh;
  const stored = restore(first.plain, first.types);
  // Only a fresh value can hold instances of classes.
  return { value: (fresh.problem === undefined ? asSeen(fresh.value, stored) : stored) as Arguments };
}

/** `parsed`, except where `edited` still has what the workflow gave, which is the schema's output already. */
function withUntouched(parsed: unknown, edited: unknown, stored: unknown, given: unknown): unknown {
  if (stored !== undefined && isDeepStrictEqual(edited, stored)) return given;
  const inner = ([key, item]: [string, unknown]): unknown =>
    withUntouched(item, Object(edited)[key], Object(stored)[key], Object(given)[key]);
  if (Array.isArray(parsed)) return Object.entries(parsed).map(inner);
  if (!isRecord(parsed) || Object.getPrototypeOf(parsed) !== Object.prototype) return parsed;
  return Object.fromEntries(Object.entries(parsed).map((entry) => [entry[0], inner(entry)]));
}

/** For a call by reference, whose arguments have the function's own types. Only an edit of them is parsed. */
export async function forOwnTypes(
  reader: ArgumentReader,
  { arguments: stored, types }: Call,
  wrap: (reader: ArgumentReader) => ArgumentReader,
): Promise<ArgumentReader> {
  const [whole, outside] = [reader, (await reader.outsideSchemas?.()) ?? reader].map(wrap) as [
    ArgumentReader,
    ArgumentReader,
  ];
  const given = outside.read(stored);
  const isGiven = (args: unknown): boolean =>
    isDeepStrictEqual(args, stored) || ("arguments" in given && isDeepStrictEqual(args, given.arguments));
  const read: ArgumentReader["read"] = (args) => (isGiven(args) ? given : whole.read(args));
  async function parse(valid: Arguments): Promise<Parsed<Arguments>> {
    if (isGiven(valid)) return { value: restore(valid, types) as Arguments };
    const parsed = (await whole.parse?.(valid)) as Parsed<Arguments>;
    if (parsed.problem !== undefined) return parsed;
    return { value: withUntouched(parsed.value, valid, stored, restore(stored, types)) as Arguments };
  }
  return { read, parse } as ArgumentReader;
}
