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

/** For a type such as `string | null`, the schema of the rest. Any other schema is returned itself. */
export function withoutNull(schema: Schema, root: Schema): Schema {
  const { type, anyOf, ...own } = schema;
  const types = Array.isArray(type) && type.includes("null") ? type.filter((each) => each !== "null") : [];
  if (types.length === 1) return { ...schema, type: types[0] };
  const [first, ...more] = anyOf?.filter((branch) => branch.type !== "null") ?? [];
  if (!first || more.length + 1 === anyOf?.length) return schema;
  return more.length ? { ...schema, anyOf: [first, ...more] } : { ...resolve(first, root), ...own };
}

export function choicesOf(schema: Schema): unknown[] | undefined {
  if (schema.enum) return schema.enum;
  if ("const" in schema) return [schema.const];
  if (schema.type === "boolean") return [true, false];
  if (schema.type === "null") return [null];
  const branches = schema.anyOf?.map(choicesOf);
  return branches?.every(Boolean) ? branches.flat() : undefined;
}

type Control = "choice" | "text" | "date" | "moment" | "number" | "object" | "array" | "json";

const DATES = new Map<unknown, [Control, RegExp]>([
  ["date", ["date", /^\d{4}-\d\d-\d\d$/]],
  ["date-time", ["moment", /^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.0+)?(Z|[+-]\d\d:\d\d)$/]],
]);

/** A value that does not fit its control is edited as JSON, so that nothing is hidden or lost. */
export function controlOf(schema: Schema, value: unknown): Control {
  const { type, properties, items, prefixItems } = schema;
  const isUnset = value === undefined;
  if (choicesOf(schema)?.some((choice) => isUnset || choice === value)) return "choice";
  const [date, shape] = (type === "string" && DATES.get(schema.format)) || [];
  if (date && (isUnset || shape?.test(String(value)))) return date;
  if (type === "string" && (isUnset || typeof value === "string")) return "text";
  if ((type === "number" || type === "integer") && (isUnset || typeof value === "number")) return "number";
  if (type === "object" && properties && (isUnset || isRecord(value))) return "object";
  if (type === "array" && isRecord(items) && !prefixItems && (isUnset || Array.isArray(value))) return "array";
  return "json";
}

const DEEPEST = 8;

/** What the schema says of one argument, with a line for each described property that is given inside it. */
export function meaningOf(name: string, value: unknown, root: Schema = {}): string {
  const lines = new Set<string>();
  function visit(given: Schema | undefined, part: unknown, path: string[]): void {
    if (!isRecord(given) || path.length > DEEPEST) return;
    const { description, items, properties } = withoutNull(resolve(given, root), root);
    if (description) lines.add(path.length ? `${path.join(".")}: ${description}` : description);
    if (Array.isArray(part)) for (const item of part) visit(items, item, path);
    else if (isRecord(part)) for (const key of Object.keys(part)) visit(properties?.[key], part[key], [...path, key]);
  }
  visit(resolve(root, root).properties?.[name], value, []);
  return [...lines].join("\n");
}

export function startingValue(given: Schema, root: Schema, depth = 0): unknown {
  const schema = resolve(given, root);
  if ("default" in schema) return schema.default;
  if (withoutNull(schema, root) !== schema) return null;
  const control = controlOf(schema, undefined);
  if (control === "text") return "";
  if (control === "array") return [];
  if (control !== "object" || depth > DEEPEST) return undefined;
  const filled = Object.entries(schema.properties ?? {}).filter(
    ([name, property]) => schema.required?.includes(name) || property.default !== undefined,
  );
  return Object.fromEntries(filled.map(([name, property]) => [name, startingValue(property, root, depth + 1)]));
}
