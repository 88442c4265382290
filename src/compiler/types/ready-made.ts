import { isCallExpression, isObjectLiteralExpression, isPropertyAssignment, type Node } from "typescript/ast";
import { type Checker, type Program, TypeFlags } from "typescript/sync";
import { constantOf } from "./constant.ts";
import { unwrap } from "./syntax.ts";

/** TypeScript's codes for a key that the type lacks, and for a value of another type. */
const [UNKNOWN_KEY, WRONG_TYPE] = [[2353, 2559, 2561], 2322];

/** Whether a value is a tool that a library made. One with no types is checked when the agent starts. */
export function isReadyMade(checker: Checker, value: Node): boolean {
  const type = checker.getTypeAtLocation(value);
  if (!type || type.flags & TypeFlags.Any) return true;
  return checker.getPropertiesOfType(type).some(({ name }) => name === "inputSchema" || name === "execute");
}

/** Whether its type says that a provider runs it. */
export function isRunByProvider(checker: Checker, value: Node): boolean {
  const type = checker.getTypeAtLocation(value);
  const mark = type && checker.getPropertiesOfType(type).find(({ name }) => name === "isProviderExecuted");
  const markType = mark && checker.getTypeOfSymbol(mark);
  return !!markType && checker.typeToString(markType) === "true";
}

/** The description in `tool({ description: "…" })`, which lets `inspect` show it without running anything. */
export function writtenDescription(checker: Checker, value: Node): string | undefined {
  const node = unwrap(value);
  const object = isCallExpression(node) ? node.arguments[0] : node;
  const property =
    object && isObjectLiteralExpression(object)
      ? object.properties.filter(isPropertyAssignment).find(({ name }) => name.getText() === "description")
      : undefined;
  const text = property && constantOf(checker, property.initializer);
  return typeof text === "string" ? text : undefined;
}

/** What the package's own types say against the arguments of a provider's tool. It would drop those without a word. */
export function wrongArguments(program: Program, value: Node): { at: number; message: string }[] {
  const { fileName, text: source } = value.getSourceFile();
  // Whether a value may be missing, or a script's is too wide, depends on options that are the project's to choose.
  const isSure = (text: string): boolean => /\.[cm]?tsx?$/.test(fileName) && !/^Type '[^']*(undefined|null)/.test(text);
  return program
    .getSemanticDiagnostics(fileName)
    .filter(({ pos, end }) => pos >= value.pos && end <= value.end)
    .filter(({ code, text }) => UNKNOWN_KEY.includes(code) || (code === WRONG_TYPE && isSure(text)))
    .map(({ pos, end, text }) => ({ at: pos, message: `${source.slice(pos, end)}: ${text}` }));
}
