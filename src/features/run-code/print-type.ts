// JSON Schema as short TypeScript, for a model to read.
import { isRecord, type JsonSchema, schemaAt, typesOf } from "../../core/json/json-schema.ts";

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
const HINTS = ["format", "pattern", "minimum", "maximum", "exclusiveMinimum", "maxLength", "maxItems", "default"];
/** A larger type loses its descriptions, and then its deepest levels. */
const LONGEST = 4000;
const DETAILS = [12, 12, 6, 4, 3, 2, 1].map((depth, index) => ({ depth, hasComments: index === 0 }));

export const keyOf = (name: string): string => (IDENTIFIER.test(name) ? name : JSON.stringify(name));

/** On one line, and so that no description can end its own comment. */
export function commentOf(text: string): string {
  const line = text.replace(/\s+/g, " ").replaceAll("*/", "* /").trim();
  return line && `/** ${line} */ `;
}

function notesOf(schema: JsonSchema): string {
  const hints = HINTS.flatMap((key) =>
    Object.hasOwn(schema, key) ? `${key}: ${JSON.stringify(Reflect.get(schema, key))}` : [],
  );
  return [schema.description, ...(schema.type === "integer" ? ["integer"] : []), ...hints].filter(Boolean).join(" ");
}

const joined = (types: string[], mark: string): string => [...new Set(types)].join(` ${mark} `) || "never";

class Printer {
  /** By pointer, what has a name of its own because it is referred to. */
  readonly aliases = new Map<string, { name: string; text: string }>();
  readonly #root: JsonSchema;
  readonly #prefix: string;
  readonly #detail: (typeof DETAILS)[number];

  constructor(root: JsonSchema, prefix: string, detail: (typeof DETAILS)[number]) {
    this.#root = root;
    this.#prefix = prefix.replace(/\W/g, "_");
    this.#detail = detail;
  }

  print(given: unknown, depth = 0): string {
    if (!isRecord(given)) return given === false ? "never" : "any";
    const schema = given as JsonSchema;
    if (schema.$ref) return this.#alias(schema.$ref, depth);
    if (schema.const !== undefined) return JSON.stringify(schema.const);
    if (schema.enum)
      return joined(
        schema.enum.map((value) => JSON.stringify(value)),
        "|",
      );
    const types = typesOf(schema);
    const implied = schema.properties ? ["object"] : schema.items ? ["array"] : [];
    const own = (types.length ? types : implied).map((type) => this.#printAs(type, schema, depth));
    const branches = (schema.anyOf ?? schema.oneOf)?.map((branch) => this.print(branch, depth));
    const isOnlyUnion = (branches || schema.allOf) && !schema.properties && !schema.items;
    const parts = [
      ...(own.length && !isOnlyUnion ? [joined(own, "|")] : []),
      ...(branches ? [joined(branches, "|")] : []),
      ...(schema.allOf ?? []).map((part) => this.print(part, depth)),
    ];
    if (parts.length < 2) return parts[0] ?? "any";
    return joined(
      parts.map((part) => (part.includes(" | ") ? `(${part})` : part)),
      "&",
    );
  }

  #alias(pointer: string, depth: number): string {
    let alias = this.aliases.get(pointer);
    if (!alias) {
      if (depth >= this.#detail.depth) return "any";
      const name = `${this.#prefix}_${pointer.split("/").at(-1)?.replace(/\W/g, "")}`;
      const isTaken = [...this.aliases.values()].some((other) => other.name === name);
      this.aliases.set(pointer, (alias = { name: isTaken ? name + this.aliases.size : name, text: "" }));
      alias.text = this.print(schemaAt(this.#root, pointer), depth);
    }
    return alias.name;
  }

  #printAs(type: string, schema: JsonSchema, depth: number): string {
    if (type === "object") return depth < this.#detail.depth ? this.#object(schema, depth + 1) : "Record<string, any>";
    if (type === "integer") return "number";
    if (type !== "array") return ["string", "number", "boolean", "null"].includes(type) ? type : "any";
    const item = this.print(schema.items, depth);
    const list = /^[\w]+$|^\{[^|&]*\}$/.test(item) ? `${item}[]` : `Array<${item}>`;
    if (!schema.prefixItems) return list;
    const first = schema.prefixItems.map(
      (each, index) => this.print(each, depth) + (index < Number(schema.minItems ?? 0) ? "" : "?"),
    );
    return `[${[...first, ...(isRecord(schema.items) ? [`...${list}`] : [])].join(", ")}]`;
  }

  #object({ properties, required = [], additionalProperties }: JsonSchema, depth: number): string {
    const members = Object.entries(properties ?? {}).map(([name, property]) => {
      const comment = this.#detail.hasComments && isRecord(property) ? commentOf(notesOf(property)) : "";
      return `${comment}${keyOf(name)}${required.includes(name) ? "" : "?"}: ${this.print(property, depth)}`;
    });
    const isOpen = isRecord(additionalProperties) || (!properties && additionalProperties !== false);
    const record = isOpen ? [`Record<string, ${this.print(additionalProperties, depth)}>`] : [];
    return [...(members.length || !isOpen ? [`{ ${members.join("; ")} }`.replace("{  }", "{}")] : []), ...record].join(
      " & ",
    );
  }
}

/** `prefix` starts the names of the `aliases`, which are the declarations that `type` refers to. */
export function printType(schema: JsonSchema, prefix: string): { type: string; aliases: string[] } {
  let printed = { type: "any", aliases: [] as string[] };
  for (const detail of DETAILS) {
    const printer = new Printer(schema, prefix, detail);
    const type = printer.print(schema);
    printed = { type, aliases: [...printer.aliases.values()].map(({ name, text }) => `type ${name} = ${text};`) };
    if (type.length + printed.aliases.join("").length <= LONGEST) break;
  }
  return printed;
}
