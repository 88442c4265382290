import type { ToolInfo } from "../../core/config/definition.ts";
import { mapSchema } from "../../core/json/json-schema.ts";
import { rankerOf } from "../../core/text/ranking.ts";

function wordsOfArguments({ inputSchema }: ToolInfo): string {
  const words: unknown[] = [];
  mapSchema(inputSchema, (schema) => {
    words.push(schema.description, ...Object.keys(schema.properties ?? {}), ...(schema.enum ?? []));
    return schema;
  });
  return words.join(" ");
}

export function indexTools(tools: ToolInfo[]): (query: string) => string[] {
  const texts = tools.map((tool) => ({
    id: tool.name,
    description: tool.description,
    arguments: wordsOfArguments(tool),
  }));
  return rankerOf(texts, ["id", "description", "arguments"]);
}
