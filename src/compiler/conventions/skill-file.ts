import { parseDocument } from "yaml";
import { isRecord } from "../../core/json/json-schema.ts";
import { findFrontMatter } from "../../core/text/front-matter.ts";

/** One key's value, read by itself, because skills in the wild often hold YAML that is not valid. */
function readField(frontMatter: string, key: string): string | undefined {
  const start = new RegExp(`^["']?${key}["']?[ \\t]*:`, "i");
  // An entry goes on until a line that is not indented.
  const entry = frontMatter.split(/\n(?=\S)/).find((each) => start.test(each));
  if (entry === undefined) return undefined;
  const value = entry.replace(start, "");
  // In plain text, ": " and " #" are meant as they stand.
  const document = /^\s*["'|>]/.test(value) ? parseDocument(`value:${value}`) : undefined;
  const parsed: unknown = document && !document.errors.length ? document.toJS() : undefined;
  return (isRecord(parsed) ? String(parsed.value) : value).replace(/\s+/g, " ").trim() || undefined;
}

export function parseSkillFile(text: string): {
  name?: string;
  description?: string;
  body: string;
  isForPeople: boolean;
} {
  const { fields: frontMatter, end } = findFrontMatter(text);
  const body = text.slice(end).trim();
  const name = readField(frontMatter, "name")?.replace(/ #.*/, "");
  const isForPeople = /^(true|yes|on)\b/i.test(readField(frontMatter, "disable-model-invocation") ?? "");
  return { name, description: readField(frontMatter, "description"), body, isForPeople };
}
