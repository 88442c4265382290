// A class with `@AITool` functions, as a TypeScript file.
import { NOT_PORTED } from "../compiler/code/unported.ts";
import { TOOL_NAME } from "../core/config/definition.ts";
import { identifierOf, indent, KINDS, TYPES, translateBody } from "./body.ts";
import { type BoxClass, type Method, type Parameter, readClass } from "./boxlang/class.ts";
import { constantOf } from "./boxlang/constant.ts";
import { parseExpression } from "./boxlang/syntax.ts";
import { attempt, Unsupported } from "./boxlang/tokens.ts";
import { type Code, Expressions, quoted } from "./expressions.ts";
import { Fields, type Note } from "./fields.ts";
import { codeOf, type Helper } from "./helpers.ts";

export interface ImportedTool {
  name: string;
  line: number;
  /** Why its body is not translated. */
  obstacle?: Unsupported;
}

interface Argument extends Code {
  name: string;
  doc: string;
  fallback?: string;
  obstacle?: Unsupported;
}

const LINE_ENDS = /[\n\r\u2028\u2029]/;

/** Nothing in it can end the comment, or be read as a tag such as `@approval`. */
function inDocComment(text: string): string {
  const closed = text.replace(/\s+/g, " ").replaceAll("*/", "*\\/");
  return closed.includes("@") ? closed.replaceAll("`", "'").replace(/(?<!\w)@\w*/g, "`$&`") : closed;
}

/** The bar keeps a line from being read as a tag or a directive. */
function asComment(source: string): string[] {
  const lines = source.replaceAll("\t", "  ").trimEnd().split(LINE_ENDS);
  const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines.slice(lines[0]?.trim() ? 0 : 1).map((line) => `// | ${line.slice(margin)}`.trimEnd());
}

function readArgument({ name, type, isRequired, hint, fallback }: Parameter, line: number): Argument {
  // As in bx-ai's schemas, any other type is sent as text.
  const kind = KINDS.get(type) ?? "string";
  const doc = [hint && inDocComment(hint), type === "integer" && "@integer"].filter(Boolean).join(" ");
  const argument: Argument = { name, doc, text: identifierOf(name), kind, isOptional: !isRequired || !!fallback };
  const outcome = attempt(() => {
    if (type !== "any" && !KINDS.has(type)) throw new Unsupported(`"${name}" has the type ${type}`, line);
    if (!fallback) return argument;
    const refuse = (): never => {
      throw new Unsupported(`the default of "${name}" is not a literal of its type`, line);
    };
    const node = parseExpression(fallback);
    if (node.kind === "literal" && node.value === null) return argument;
    const isLiteral = node.kind === "literal" || node.kind === "array" || node.kind === "struct";
    const expressions = new Expressions({
      read: ({ kind }) => (kind === "name" ? refuse() : undefined),
      hasMethod: () => true,
    });
    const code = isLiteral ? expressions.of(node) : refuse();
    if (expressions.helpers.size || (type !== "any" && code.kind !== kind)) refuse();
    return { ...argument, kind: code.kind, fallback: code.text, isOptional: false };
  });
  return outcome instanceof Unsupported ? { ...argument, obstacle: outcome } : outcome;
}

function signatureOf(all: Argument[]): string[] {
  const docOf = ({ doc }: Argument): string[] => (doc ? [`/** ${doc} */`] : []);
  const defaultOf = ({ fallback }: Argument): string => (fallback ? ` = ${fallback}` : "");
  if (all.some(({ name, text }) => name !== text)) {
    // A name such as "default" can only be a property.
    const names = all.map((each) => `${each.name === each.text ? "" : `${each.name}: `}${each.text}${defaultOf(each)}`);
    const types = all.flatMap((each) => [
      ...docOf(each),
      `${each.name}${each.isOptional || each.fallback ? "?" : ""}: ${TYPES[each.kind]};`,
    ]);
    return [`{ ${names.join(", ")} }: {`, ...indent(types), "},"];
  }
  const lastRequired = all.findLastIndex(({ isOptional, fallback }) => !isOptional && !fallback);
  return all.flatMap((each, index) => {
    const type = TYPES[each.kind];
    const typed = !each.isOptional ? `: ${type}` : index < lastRequired ? `: ${type} | undefined` : `?: ${type}`;
    return [...docOf(each), `${each.text}${typed}${defaultOf(each)},`];
  });
}

function readAnnotation(method: Method, note: Note): { name: string; description?: string } {
  const tokens = method.annotations.get("aitool") ?? [];
  const given = tokens.length > 1 ? attempt(() => constantOf(parseExpression(tokens))) : true;
  const isRead = given !== undefined && typeof given !== "symbol" && !(given instanceof Unsupported);
  if (!isRead) note(`The text of @AITool on ${method.name} is not a literal. Write its description.`, method.line);
  const fields = new Fields(
    typeof given === "string" ? { description: given } : isRead ? given : {},
    note,
    `${method.name}'s @AITool`,
  );
  const [named = method.name, description] = [fields.text("name"), fields.text("description") || method.hint];
  fields.reportRest();
  for (const other of method.annotations.keys())
    if (!/^(aitool|hint|output)$/.test(other)) note(`@${other} on ${method.name} has no counterpart.`, method.line);
  const name = TOOL_NAME.test(named) ? named : named.replace(/[^\w-]/g, "_").slice(0, 64) || "_";
  if (name !== named) note(`Providers refuse the tool name "${named}", so it is now "${name}".`, method.line);
  return { name, description };
}

function writeTool(
  owner: BoxClass,
  method: Method,
  helpers: Set<Helper>,
  note: Note,
): ImportedTool & { lines: string[] } {
  const { name, description } = readAnnotation(method, note);
  // bx-ai supplies this one itself, so a body that uses it is not translated.
  const all = method.parameters
    .filter((each) => !/^_chatRequest$/i.test(each.name))
    .map((each) => readArgument(each, method.line));
  const byName = new Map(all.map((each) => [each.name.toLowerCase(), each]));
  if (byName.size < all.length) throw new Unsupported(`${method.name} has two arguments of one name`, method.line);
  const body = all.find((each) => each.obstacle)?.obstacle ?? attempt(() => translateBody(owner, method, byName));
  const obstacle = body instanceof Unsupported ? body : undefined;
  if (!(body instanceof Unsupported)) for (const helper of body.helpers) helpers.add(helper);
  const statements =
    body instanceof Unsupported
      ? [...asComment(method.source), `throw new Error(${quoted(`${NOT_PORTED}${name}`)});`]
      : body.lines;
  const identifier = method.name === "constructor" ? "constructor_" : method.name;
  const described = description === undefined ? "" : quoted(description);
  const options =
    name === identifier ? described : `{ name: ${quoted(name)}${described && `, description: ${described}`} }`;
  const signature = signatureOf(all);
  const head = signature.every((line) => /^[^{/].*,$/.test(line))
    ? [`${identifier}(${signature.join(" ").slice(0, -1)}) {`]
    : [`${identifier}(`, ...indent(signature), ") {"];
  return { name, line: method.line, obstacle, lines: [`@AITool(${options})`, ...head, ...indent(statements), "}"] };
}

/** Throws `Unsupported` if not even the signatures can be read. */
export function translateToolFile(stem: string, source: string, note: Note): { text: string; tools: ImportedTool[] } {
  const owner = readClass(source);
  const helpers = new Set<Helper>();
  const tools = [...owner.methods.values()]
    .filter(({ annotations }) => annotations.has("aitool"))
    .map((method) => writeTool(owner, method, helpers, note));
  if (owner.hasParent) note("This class extends another. Tools that it inherits do not come over.");
  const members = tools.map(({ lines }) => indent(lines).join("\n")).join("\n\n");
  const className = `${stem.replace(/\W/g, "").replace(/^\d+/, "")}Tools`;
  const sections = [
    'import { AITool } from "agentfold";',
    `export default class ${className} {\n${members}\n}`,
    ...codeOf(helpers),
  ];
  return { text: `${sections.join("\n\n")}\n`, tools };
}
