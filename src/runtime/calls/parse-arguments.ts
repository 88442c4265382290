import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../core/errors/error.ts";
import type { ArgumentReader, Arguments, Parsed } from "../../core/json/argument-reader.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { toJson } from "../../core/json/to-json.ts";
import type { HookedCall } from "./hooks/tool-hooks.ts";
import { Interrupted } from "./tools/invoke.ts";

/** A default such as a new id or the time comes out differently at each parse. The one that was seen first holds. */
export function asSeen(value: unknown, seen: unknown): unknown {
  if (value instanceof Date) return typeof seen === "string" || seen instanceof Date ? new Date(seen) : value;
  if (Array.isArray(value)) return value.map((item, index) => asSeen(item, Object(seen)[index]));
  if (!isRecord(value)) return typeof value === typeof seen && typeof value !== "object" ? seen : value;
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asSeen(item, Object(seen)[key])]));
}

/** What the schemas behind a tool's types make of valid arguments. The reader must have `parse`. */
export async function parseArguments(
  { invocation, timeoutMs }: HookedCall,
  name: string,
  reader: ArgumentReader,
  args: Arguments,
  approved?: unknown,
): Promise<Parsed<Arguments>> {
  try {
    const code = { source: `schema of ${name}`, isRepeatable: true };
    const parsed = await invocation.within(timeoutMs, () => reader.parse?.(args) as Promise<Parsed<Arguments>>, code);
    return approved && "value" in parsed ? { value: asSeen(parsed.value, approved) as Arguments } : parsed;
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    return { problem: messageOf(error) };
  }
}

/** For an approver. Undefined if the function gets the arguments as they are. */
export function parsedForPerson(parsed: Arguments | undefined, args: Arguments): unknown {
  const shown = parsed && JSON.parse(JSON.stringify(toJson(parsed)));
  return isDeepStrictEqual(shown, args) ? undefined : shown;
}

/** Like `read`, with the schemas' verdict too, for arguments that are checked before their call begins. */
export async function readAhead(reader: ArgumentReader, given: unknown): Promise<ReturnType<ArgumentReader["read"]>> {
  const read = reader.read(given);
  if (read.problem !== undefined) return read;
  const problem = await reader.parse?.(read.arguments).then((parsed) => parsed.problem, messageOf);
  return problem === undefined ? read : { problem };
}
