import { distance } from "fastest-levenshtein";
import { didYouMean } from "../../core/errors/suggest.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { isRecord, type JsonSchema, typesOf } from "../../core/json/json-schema.ts";
import { KNOWN_FORMATS } from "../../core/json/schema-compiler.ts";
import { CONSTRAINT_TAGS, type Doc, type DocTag, descriptionOf, isConstraint } from "./doc-comment.ts";
import { Problem } from "./problem.ts";

const RANGES = [
  ["minimum", "maximum"],
  ["minLength", "maxLength"],
  ["minItems", "maxItems"],
] as const;

export function checkSpelling({ name }: DocTag): void {
  const isMeant = (tag: string): boolean =>
    /^(min|max|int)$/.test(name) ? tag.startsWith(name) : distance(name, tag.toLowerCase()) <= (tag.length > 7 ? 2 : 1);
  const meant = CONSTRAINT_TAGS.find(isMeant);
  if (meant) throw new Problem("invalid-constraint", `@${name} is not a constraint. Did you mean @${meant}?`);
}

const targetOf = (keyword: string): string[] => {
  if (keyword.endsWith("Items")) return ["array"];
  return ["integer", "minimum", "maximum"].includes(keyword) ? ["number", "integer"] : ["string"];
};

/** The keyword's value, and any words after it, which belong to the description. */
function readTag(keyword: string, text: string): { value: unknown; prose: string } {
  const refuse = (rule: string): never => {
    throw new Problem("invalid-constraint", `@${keyword} needs ${rule}`);
  };
  if (keyword === "integer") return { value: true, prose: text };
  const [, word = "", prose = ""] =
    (keyword === "pattern" ? /^(.*)\n?([\s\S]*)$/ : /^(\S*)\s*([\s\S]*)$/).exec(text) ?? [];
  if (keyword === "pattern") {
    if (/^\/.+\/[gimsuy]{1,3}$/.test(word.trim())) refuse("a regular expression without flags");
    const pattern = /^\/(.+)\/$/.exec(word.trim())?.[1] ?? word.trim();
    try {
      new RegExp(pattern || refuse("a regular expression"), "u");
    } catch (error) {
      refuse(`a regular expression that is valid with the u flag (${(error as Error).message})`);
    }
    return { value: pattern, prose };
  }
  if (keyword === "format") {
    if (!KNOWN_FORMATS.includes(word))
      refuse(`a known format, such as email, uri, uuid, date or date-time.${didYouMean(word, KNOWN_FORMATS)}`);
    return { value: word, prose };
  }
  const value = word ? Number(word.replaceAll("_", "")) : Number.NaN;
  const isCount = keyword !== "minimum" && keyword !== "maximum";
  if (isCount ? !(Number.isInteger(value) && value >= 0) : !Number.isFinite(value))
    refuse(isCount ? "a whole number" : "a number");
  return { value, prose };
}

/** Puts the keyword wherever it fits: on the type, on a union's members, or on an array's items. */
function constrain(schema: JsonSchema, keyword: string, value: unknown): JsonSchema | undefined {
  const types = typesOf(schema);
  if (types.some((type) => targetOf(keyword).includes(type))) {
    if (keyword !== "integer") return { ...schema, [keyword]: value };
    const whole = types.map((type) => (type === "number" ? "integer" : type));
    return { ...schema, type: whole.length === 1 ? whole[0] : whole };
  }
  if (schema.anyOf) {
    const branches = schema.anyOf.map((branch) => constrain(branch, keyword, value));
    return branches.some(Boolean)
      ? { ...schema, anyOf: schema.anyOf.map((branch, index) => branches[index] ?? branch) }
      : undefined;
  }
  if (schema.$ref && keyword.endsWith("Items")) return { ...schema, [keyword]: value };
  const items = isRecord(schema.items) && constrain(schema.items, keyword, value);
  return items ? { ...schema, items } : undefined;
}

function applyTag(schema: JsonSchema, tag: DocTag): JsonSchema {
  const keyword = CONSTRAINT_TAGS.find((name) => name.toLowerCase() === tag.name) as string;
  const { value, prose } = readTag(keyword, tag.text);
  const constrained = constrain(schema, keyword, value);
  if (!constrained) throw new Problem("invalid-constraint", `@${keyword} fits only the type ${targetOf(keyword)[0]}`);
  for (const [least, most] of RANGES) {
    if (Number(constrained[least]) > Number(constrained[most]))
      throw new Problem("invalid-constraint", `@${least} is above @${most}, so no value fits`);
  }
  return prose ? { ...constrained, description: [schema.description, prose].filter(Boolean).join(" ") } : constrained;
}

/** A model cannot follow a link, and in an SDK's comments the addresses are much of the text. */
const withoutLinks = (text: string): string =>
  text.replace(/\[([^[\]]+)\]\((?:https?:)?\/[^\s)]*\)/g, "$1").replace(/<\/?(p|code|em|strong|a)( [^<>]*)?>/g, "");

/** An example that is no value of the type, such as a sample of code, would mislead. */
function withExample(schema: JsonSchema, text: string): JsonSchema {
  const types = typesOf(schema).map((type) => (type === "integer" ? "number" : type));
  const { value } = readJson(text);
  const fits = value !== undefined && types.includes(Array.isArray(value) ? "array" : typeof value);
  const isText = types.includes("string") && /^[^\n`]{1,200}$/.test(text);
  if (schema.enum || !(fits || isText)) return schema;
  return { ...schema, examples: [...new Set([...((schema.examples as unknown[]) ?? []), fits ? value : text])] };
}

function describe(doc: Doc, isFromPackage: boolean): string {
  const notes = doc.tags.flatMap(({ name, text }) => {
    if (name === "deprecated") return `Deprecated${text ? `: ${text}` : "."}`;
    return /^default(value)?$/.test(name) && text ? `Default: ${text}` : [];
  });
  const text = [descriptionOf(doc), ...notes].filter(Boolean).join("\n");
  return isFromPackage ? withoutLinks(text) : text;
}

/** A package's own comments cannot be fixed by the user, so a tag there that does not fit is passed over. */
export function applyDoc(schema: JsonSchema, doc: Doc, isFromPackage = false): JsonSchema {
  const text = describe(doc, isFromPackage);
  let described = text ? { ...schema, description: text } : schema;
  for (const tag of doc.tags) {
    try {
      if (isConstraint(tag)) described = applyTag(described, tag);
      else if (tag.name === "example") described = withExample(described, tag.text);
      else checkSpelling(tag);
    } catch (error) {
      if (!isFromPackage) throw error;
    }
  }
  return described;
}
