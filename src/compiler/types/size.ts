import type { ToolInfo } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { Problem } from "./problem.ts";

const MOST_TOKENS = 5000;
const MOST_NAMED = 3;

const tokensOf = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);

/** The outermost optional properties, which `@omit` can hide. */
const optionalIn = ({ properties = {}, required = [], items }: JsonSchema, prefix: string): [string, number][] =>
  typeof items === "object"
    ? optionalIn(items, prefix)
    : Object.entries(properties).flatMap(([name, property]): [string, number][] =>
        required.includes(name) || Object.keys(properties).length === 1
          ? optionalIn(property, `${prefix}${name}.`)
          : [[prefix + name, tokensOf(property)]],
      );

/** Every request to the model pays for every tool that is offered. */
export function sizeWarning({ name, inputSchema, hidden }: ToolInfo & { hidden?: boolean }): Problem[] {
  const tokens = tokensOf(inputSchema);
  if (hidden || tokens <= MOST_TOKENS) return [];
  const largest = optionalIn(inputSchema, "")
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_NAMED)
    .map(([path, size]) => `${path} (${size.toLocaleString("en")})`);
  const advice = `Narrow its types with Pick, or hide optional properties with @omit${largest.length ? `. The largest are ${largest.join(", ")}` : ""}`;
  return [
    new Problem("large-tool", `${name} adds about ${tokens.toLocaleString("en")} tokens to each request. ${advice}.`),
  ];
}
