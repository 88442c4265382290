// Makes up arguments from the schema that a model is shown.
import RandExp from "randexp";

export const FILE = "upload.txt";

const DEEPEST = 8;
const FORMATS = {
  date: "2026-01-02",
  "date-time": "2026-01-02T03:04:05Z",
  uri: "https://example.com/a?b=c&d",
  email: "a+b@example.com",
  uuid: "123e4567-e89b-42d3-a456-426614174000",
};
/** It has what an address or a form must escape. */
const AWKWARD = "a b&c=é/+%";

function textFor({ description, format, pattern, minLength = 0, maxLength = Infinity }) {
  if (description?.startsWith("The path of a file in the workspace")) return FILE;
  if (!pattern) return FORMATS[format] ?? AWKWARD.padEnd(minLength, "x").slice(0, maxLength);
  const maker = new RandExp(pattern);
  // Ever longer texts, with no chance involved.
  for (let step = 2; ; step++) {
    maker.randInt = (least, most) => Math.min(most, least + step);
    const text = maker.gen();
    if (text.length >= minLength || step > 100) return text;
  }
}

/** Text comes first, since a number in an address would fit both branches of a `oneOf`. */
function withOneBranch({ anyOf, ...own }) {
  const branch = anyOf.find(({ type, enum: choices }) => type === "string" && !choices) ?? anyOf[0];
  const required = [...(own.required ?? []), ...(branch.required ?? [])];
  const ofOthers = anyOf.flatMap((each) => each.required ?? []).filter((name) => !required.includes(name));
  const members = Object.entries({ ...own.properties, ...branch.properties });
  const properties = Object.fromEntries(members.filter(([name]) => !ofOthers.includes(name)));
  return { ...own, ...branch, ...(members.length && { properties, required }) };
}

export function sampleOf(root, withOptional) {
  function objectFor({ properties, required = [], additionalProperties = {}, maxProperties }, depth) {
    if (maxProperties === 0) return {};
    if (!properties) return additionalProperties ? { key: valueFor(additionalProperties, depth + 1) } : {};
    const all = Object.keys(properties);
    // A form cannot say that an object is empty.
    const least = required.length || !depth ? required : all.slice(0, 1);
    const names = withOptional && depth < DEEPEST ? all : least;
    return Object.fromEntries(names.map((name) => [name, valueFor(properties[name] ?? {}, depth + 1)]));
  }

  function valueFor(schema, depth) {
    const { $ref, ...beside } = schema;
    if ($ref) return valueFor({ ...root.$defs[$ref.split("/").at(-1)], ...beside }, depth);
    if (schema.anyOf) return valueFor(withOneBranch(schema), depth);
    if ("const" in schema) return schema.const;
    if (schema.enum) return schema.enum.find(Boolean) ?? schema.enum[0];
    const [type] = [schema.type].flat();
    if (type === "object") return objectFor(schema, depth);
    if (type === "array")
      return Array.from({ length: schema.minItems || 1 }, () => valueFor(schema.items ?? {}, depth));
    if (type === "integer" || type === "number") return schema.minimum ?? Math.min(7, schema.maximum ?? 7);
    return type === "boolean" ? true : textFor(schema);
  }

  return valueFor(root, 0);
}
