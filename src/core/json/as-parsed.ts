import { isRecord, type JsonSchema, schemaAt, typesOf } from "./json-schema.ts";

/** The value fits the union, so its kind, its keys and its tags tell which branch it fits. */
function isBranchOf(value: object, branch: JsonSchema): boolean {
  if (branch.anyOf ?? branch.oneOf) return true;
  if (!typesOf(branch).includes(Array.isArray(value) ? "array" : "object")) return false;
  const isTagged = ([name, member]: [string, JsonSchema]): boolean =>
    !("const" in member && name in value) || member.const === Reflect.get(value, name);
  return (
    (branch.required ?? []).every((name) => name in value) && Object.entries(branch.properties ?? {}).every(isTagged)
  );
}

/** What Zod makes of a value that fits a schema with no code: defaults are filled in, and unknown keys dropped. */
export function asParsed(value: unknown, root: JsonSchema, given: JsonSchema | undefined = root): unknown {
  const resolved = (part: JsonSchema): JsonSchema => (part.$ref && schemaAt(root, part.$ref)) || part;
  if (typeof value !== "object" || value === null || !isRecord(given)) return value;
  const node = resolved(given);
  const branch = (node.anyOf ?? node.oneOf)?.find((each) => isBranchOf(value, resolved(each)));
  if (branch) return asParsed(value, root, branch);
  if (Array.isArray(value))
    return value.map((item, at) => asParsed(item, root, node.prefixItems?.[at] ?? (node.items as JsonSchema) ?? {}));
  const { properties, additionalProperties: others = properties ? undefined : {} } = node;
  const defaults = Object.entries(properties ?? {}).flatMap(([name, member]) =>
    "default" in member && !Object.hasOwn(value, name) ? [[name, member.default]] : [],
  );
  const kept = Object.entries(value).flatMap(([name, member]) => {
    const schema = properties && Object.hasOwn(properties, name) ? properties[name] : others;
    return schema ? [[name, asParsed(member, root, schema as JsonSchema)]] : [];
  });
  return Object.fromEntries([...kept, ...defaults]);
}
