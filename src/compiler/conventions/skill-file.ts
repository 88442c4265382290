import { parseDocument } from "yaml";
import { isRecord } from "../../core/json-schema.ts";

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s;

/** One key's value, read by itself, because skills in the wild often hold YAML that is not valid. */
function readField(frontMatter: string, key: string): string | undefined {
  const [entry, value = ""] =
    new RegExp(`^["']?${key}["']?[ \\t]*:(.*(?:\\n(?:[ \\t].*)?)*?)(?=\\n\\S|(?![^]))`, "im").exec(frontMatter) ?? [];
  if (entry === undefined) return undefined;
  // In plain text, ": " and " #" are meant as they stand.
  const document = /^\s*["'|>]/.test(value) ? parseDocument(`value:${value}`) : undefined;
  const parsed: unknown = document && !document.errors.length ? document.toJS() : undefined;
  return (isRecord(parsed) ? String(parsed.value) : value).replace(/\s+/g, " ").trim() || undefined;
}

export function parseSkillFile(text: string): { name?: string; description?: string; body: string } {
  const [whole = "", frontMatter = ""] = FRONT_MATTER.exec(text) ?? [];
  const body = text.slice(whole.length).trim();
  const name = readField(frontMatter, "name")?.replace(/ #.*/, "");
  return { name, description: readField(frontMatter, "description"), body };
}
