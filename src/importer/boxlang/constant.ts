// What an expression is worth without running anything.
import { isRecord } from "../../core/json/json-schema.ts";
import type { Method } from "./class.ts";
import { type Entry, type Expression, parseStatements } from "./syntax.ts";
import { attempt, Unsupported } from "./tokens.ts";

/** Stands for a value that only running the code would give. */
export const COMPUTED = Symbol("computed");

export const isComputed = (value: unknown): boolean =>
  value === COMPUTED || (typeof value === "object" && Object.values(value ?? {}).some(isComputed));

/** A call's arguments by name, those given by position included. */
export const argumentsOf = (given: Entry[], names: string[] = []): Record<string, unknown> =>
  Object.fromEntries(
    given.map(({ name, value }, index) => [name ?? names[index] ?? `argument ${index + 1}`, constantOf(value)]),
  );

function callOf(name: string, given: Entry[]): unknown {
  if (/^aiModel$/i.test(name)) return argumentsOf(given, ["provider", "params", "options"]);
  if (!/^getSystemSetting$/i.test(name)) return COMPUTED;
  const { key, defaultValue } = argumentsOf(given, ["key", "defaultValue"]);
  if (typeof key !== "string" || !/^[A-Za-z_]\w*$/.test(key)) return COMPUTED;
  if (defaultValue === undefined) return `\${env.${key}}`;
  const isPlain = /^(string|number)$/.test(typeof defaultValue) && !`${defaultValue}`.includes("}");
  return isPlain ? `\${env.${key}:${defaultValue}}` : COMPUTED;
}

export function constantOf(node: Expression): unknown {
  switch (node.kind) {
    case "literal":
      return node.value;
    case "array":
      return node.items.map(constantOf);
    case "struct":
      return argumentsOf(node.entries);
    case "join": {
      const parts = node.parts.map(constantOf);
      return parts.every((part) => /^(string|number)$/.test(typeof part)) ? parts.join("") : COMPUTED;
    }
    case "call":
      return node.of ? COMPUTED : callOf(node.name, node.given);
    default:
      return COMPUTED;
  }
}

/** The struct of a function that does nothing but return one. */
export function returnedBy({ name, body, line }: Method): Record<string, unknown> | Unsupported {
  return attempt(() => {
    const [only, other] = parseStatements(body);
    const value = only?.kind === "return" && only.value && !other ? constantOf(only.value) : undefined;
    if (!isRecord(value)) throw new Unsupported(`${name}() does more than return a struct`, line);
    return value;
  });
}
