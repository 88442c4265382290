import { isCallExpression, isObjectLiteralExpression, isPropertyAssignment, type Node } from "typescript/ast";
import { type Checker, TypeFlags } from "typescript/sync";
import { constantOf, unwrap } from "./constant.ts";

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
