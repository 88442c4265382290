import { isRecord } from "../components/value.tsx";

/** The keywords that the form understands. The server checks them all. */
export interface Schema {
  type?: string | string[];
  description?: string;
  format?: string;
  default?: unknown;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  prefixItems?: Schema[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  $ref?: string;
}

export function resolve({ $ref, ...own }: Schema, root: Schema): Schema {
  if (!$ref?.startsWith("#")) return own;
  const names = $ref.split("/").slice(1);
  const target = names.reduce<unknown>(
    (node, name) => (isRecord(node) ? node[decodeURIComponent(name)] : undefined),
    root,
  );
  return { ...(target as Schema | undefined), ...own };
}

export function choicesOf(schema: Schema): unknown[] | undefined {
  if (schema.enum) return schema.enum;
  if ("const" in schema) return [schema.const];
  if (schema.type === "boolean") return [true, false];
  if (schema.type === "null") return [null];
  const branches = schema.anyOf?.map(choicesOf);
  return branches?.every(Boolean) ? branches.flat() : undefined;
}

/** A value that does not fit its control is edited as JSON, so that nothing is hidden or lost. */
export function controlOf(schema: Schema, value: unknown): "choice" | "text" | "number" | "object" | "array" | "json" {
  const { type, properties, items, prefixItems } = schema;
  const isUnset = value === undefined;
  if (choicesOf(schema)?.some((choice) => isUnset || choice === value)) return "choice";
  if (type === "string" && (isUnset || typeof value === "string")) return "text";
  if ((type === "number" || type === "integer") && (isUnset || typeof value === "number")) return "number";
  if (type === "object" && properties && (isUnset || isRecord(value))) return "object";
  if (type === "array" && isRecord(items) && !prefixItems && (isUnset || Array.isArray(value))) return "array";
  return "json";
}

const DEEPEST = 8;

export function startingValue(given: Schema, root: Schema, depth = 0): unknown {
  const schema = resolve(given, root);
  if ("default" in schema) return schema.default;
  const control = controlOf(schema, undefined);
  if (control === "text") return "";
  if (control === "array") return [];
  if (control !== "object" || depth > DEEPEST) return undefined;
  const filled = Object.entries(schema.properties ?? {}).filter(
    ([name, property]) => schema.required?.includes(name) || property.default !== undefined,
  );
  return Object.fromEntries(filled.map(([name, property]) => [name, startingValue(property, root, depth + 1)]));
}
