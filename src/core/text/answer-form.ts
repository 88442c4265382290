// The type of a workflow's question as a form, for surfaces that have only text.
import { readJson } from "../json/exact-json.ts";
import { isRecord, type JsonSchema, schemaAt, typesOf } from "../json/json-schema.ts";

export interface AnswerField {
  /** Absent if it is the whole answer. */
  name?: string;
  description?: string;
  isRequired: boolean;
  /** "json" is for whatever has no simpler form. */
  takes: "choice" | "text" | "number" | "list" | "json";
  choices: unknown[];
  format?: string;
}

const resolve = (root: JsonSchema, schema: JsonSchema): JsonSchema => ({
  ...(schema.$ref && schemaAt(root, schema.$ref)),
  ...schema,
});

function choicesOf(schema: JsonSchema): unknown[] | undefined {
  if (schema.enum) return schema.enum;
  if ("const" in schema) return [schema.const];
  if (schema.type === "boolean") return [true, false];
  const branches = schema.anyOf?.map(choicesOf);
  return branches?.every(Boolean) ? branches.flat() : undefined;
}

function fieldOf(root: JsonSchema, given: JsonSchema): Omit<AnswerField, "isRequired"> {
  const schema = resolve(root, given);
  const { description, format, items } = schema;
  const choices = choicesOf(schema);
  const types = (schema.anyOf ?? [schema]).flatMap((branch) => typesOf(branch));
  const is = (type: string): boolean => types.includes(type);
  const isList = is("array") && isRecord(items) && !/object|array/.test(`${resolve(root, items).type}`);
  const takes = is("string") ? "text" : is("number") || is("integer") ? "number" : isList ? "list" : "json";
  return {
    description,
    format: format as string | undefined,
    takes: choices ? "choice" : takes,
    choices: choices ?? [],
  };
}

/** One for each property of an object, and otherwise just one. */
export function fieldsOf(root: JsonSchema = { type: "string" }): AnswerField[] {
  const { properties = {}, required = [] } = resolve(root, root);
  const named = Object.entries(properties).map(([name, property]) => ({
    ...fieldOf(root, property),
    name,
    isRequired: required.includes(name),
  }));
  return named.length ? named : [{ ...fieldOf(root, root), isRequired: true }];
}

export const labelOf = (choice: unknown): string =>
  typeof choice === "boolean" ? (choice ? "yes" : "no") : typeof choice === "string" ? choice : JSON.stringify(choice);

/** What the field takes, in a few words. */
export function hintOf({ takes, choices, format, description, isRequired }: AnswerField): string {
  const kinds = {
    choice: choices.map(labelOf).join(" / "),
    text: format === "date-time" ? "a time such as 2030-01-31T09:00:00Z" : (format ?? "text"),
    number: "a number",
    list: "a list, with commas",
    json: "JSON",
  };
  return `${kinds[takes]}${isRequired ? "" : ", optional"}${description ? ` (${description})` : ""}`;
}

/** Text that does not fit stays as it is, for the question's own check to refuse. That also reads numbers. */
export function readField({ takes, choices }: AnswerField, given: string): unknown {
  const text = given.trim();
  if (takes === "choice") {
    const word = text
      .toLowerCase()
      .replace(/^(y|true)$/, "yes")
      .replace(/^(n|false)$/, "no");
    const isIt = (choice: unknown): boolean => [word, text.toLowerCase()].includes(labelOf(choice).toLowerCase());
    return choices.includes(text) || !choices.some(isIt) ? text : choices.find(isIt);
  }
  if (takes === "list" && !text.startsWith("[")) return text.split(",").flatMap((item) => item.trim() || []);
  const { value } = takes === "text" ? { value: text } : readJson(text);
  return value === undefined ? text : value;
}

/** Reads a whole answer from one message: a line of "name: value" for each field, or JSON. */
export function answerIn(text: string, schema: JsonSchema | undefined): unknown {
  if (!schema) return text;
  const fields = fieldsOf(schema);
  const [only] = fields as [AnswerField];
  // What follows a short answer is a mail's signature.
  const isShort = only.takes === "choice" || only.takes === "number";
  const alone = (): unknown => readField(only, isShort ? (text.trim().split("\n")[0] as string) : text);
  if (only.name === undefined) return alone();
  if (text.trimStart().startsWith("{")) return readJson(text).value ?? text;
  const answer = new Map<string, unknown>();
  for (const line of text.split("\n")) {
    const colon = line.indexOf(":");
    const [label, value] = [line.slice(0, Math.max(colon, 0)).trim().toLowerCase(), line.slice(colon + 1)];
    const field = fields.find(({ name }) => name?.toLowerCase() === label);
    // A reply may quote the question, with its hints, further down.
    if (field?.name && value.trim() && !answer.has(field.name)) answer.set(field.name, readField(field, value));
  }
  return !answer.size && fields.length === 1 ? { [only.name]: alone() } : Object.fromEntries(answer);
}

/** Says how to word a message for `answerIn`. It is empty if any text will do. */
export function howToAnswer(schema: JsonSchema | undefined): string {
  if (!schema) return "";
  const fields = fieldsOf(schema);
  const [only] = fields as [AnswerField];
  if (only.name === undefined) return `Answer with ${hintOf(only)}.`;
  return ["Answer with a line for each:", ...fields.map((field) => `${field.name}: ${hintOf(field)}`)].join("\n");
}
