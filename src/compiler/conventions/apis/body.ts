import { type Body, essenceOf, type Field, isJsonType, isTextType } from "../../../core/config/api-config.ts";
import { type JsonSchema, typesOf } from "../../../core/json/json-schema.ts";
import { type Node, nodeOf, textOf } from "./document.ts";
import { styleOf } from "./parameters.ts";
import type { Shape, Shapes } from "./shapes.ts";

export interface BodyArgument {
  body: Body;
  schema: unknown;
}

const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data";

const pathOfFile = (about: unknown): JsonSchema => ({
  type: "string",
  description: `The path of a file in the workspace. ${textOf(about)}`,
});

const isFile = ({ format }: Shape): boolean => format === "binary";

function fieldsOf(encoding: unknown): Map<string, Field> {
  return new Map(
    Object.entries(nodeOf(encoding)).map(([name, given]) => {
      const raw = nodeOf(given);
      const mediaType = textOf(raw.contentType).split(",")[0]?.trim() || undefined;
      const hasStyle = ["style", "explode", "allowReserved"].some((key) => key in raw);
      const isJson = !hasStyle && isJsonType(mediaType ?? "");
      return [name, { mediaType, ...(hasStyle && styleOf(raw, "query")), ...(isJson && { style: "json" }) }];
    }),
  );
}

/** Has each field that is a file take its path, also in the branches of a union, and marks it in `fields`. */
function withPaths(
  shapes: Shapes,
  shape: Shape,
  fields: Map<string, Field>,
  isMultipart: boolean,
  above: Shape[] = [],
): Shape {
  const properties = Object.entries(shape.properties ?? {}).map(([name, raw]) => {
    const member = shapes.of(raw);
    const { mediaType } = fields.get(name) ?? {};
    // OpenAPI 3.1 gives bytes no type, and says what they are in the encoding.
    const isBytes = (each: Shape): boolean =>
      isFile(each) ||
      [...shapes.branchesOf(each)].some(isFile) ||
      (isMultipart && !each.type && !each.anyOf && !!mediaType && !isJsonType(mediaType));
    const isList = typesOf(member).includes("array") && (isFile(member) || isBytes(shapes.of(member.items)));
    // Many documents say no more of an upload than this.
    const isNamedSo = isMultipart && name === "file" && member.type === "string" && !member.format && !member.enum;
    if (!isList && !isNamedSo && !isBytes(member)) return [name, raw];
    fields.set(name, { mediaType, isFile: true });
    return [name, isList ? { ...member, format: undefined, items: pathOfFile("") } : pathOfFile(member.description)];
  });
  const branches = above.includes(shape) ? undefined : shape.anyOf;
  return {
    ...shape,
    ...(shape.properties && { properties: Object.fromEntries(properties) }),
    anyOf: branches?.map((branch) => withPaths(shapes, shapes.of(branch), fields, isMultipart, [...above, shape])),
  };
}

function readAs(shapes: Shapes, mediaType: string, { schema, encoding }: Node): BodyArgument & { rank: number } {
  const essence = essenceOf(mediaType);
  const shape = shapes.of(schema);
  if (essence === FORM || essence === MULTIPART) {
    const fields = fieldsOf(encoding);
    const form = { type: "object", ...withPaths(shapes, shape, fields, essence === MULTIPART) };
    if (form.type !== "object" && !typesOf(form).includes("object"))
      return { rank: 5, body: { kind: "text", mediaType }, schema: { type: "string", description: shape.description } };
    const hasFiles = [...fields.values()].some(({ isFile }) => isFile);
    const kind = hasFiles || essence === MULTIPART ? "multipart" : "form";
    const rank = hasFiles ? 0 : kind === "form" ? 3 : 4;
    return { rank, body: { kind, mediaType, fields: Object.fromEntries(fields) }, schema: form };
  }
  const isAnyType = /^(\*|application)\/\*/.test(essence);
  if (!isFile(shape) && (isJsonType(essence) || (isAnyType && (shape.type || shape.anyOf)))) {
    const body: Body = { kind: "json", mediaType: isAnyType ? "application/json" : mediaType };
    return { rank: essence === "application/json" ? 1 : 2, body, schema };
  }
  if (!isFile(shape) && isTextType(essence)) {
    const members = Object.keys(shape.properties ?? {}).join(", ");
    const text = { type: "string", description: `As ${essence}.${members && ` Its members are ${members}.`}` };
    const body: Body = { kind: "text", mediaType: mediaType.replace("*", "plain") };
    return { rank: 5, body, schema: shape.type === "string" ? schema : text };
  }
  if (essence.startsWith("multipart/")) return { rank: Infinity, body: { kind: "file", mediaType }, schema };
  return { rank: 6, body: { kind: "file", mediaType }, schema: pathOfFile(shape.description) };
}

/** Of the forms that the body may take, the one that a model can say the most in. */
export function readBody(shapes: Shapes, { content, description }: Node): BodyArgument | undefined {
  const [best] = Object.entries(nodeOf(content))
    .map(([mediaType, media]) => readAs(shapes, mediaType, nodeOf(media)))
    .sort((a, b) => a.rank - b.rank);
  if (best?.rank === Infinity) throw new Error(`its body is ${best.body.mediaType}, which cannot be sent`);
  if (!best) return undefined;
  const own = shapes.of(best.schema).description;
  return { body: best.body, schema: own ? best.schema : { allOf: [best.schema], description } };
}
