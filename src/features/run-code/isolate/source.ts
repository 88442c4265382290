import { type Node, parse } from "acorn";
import { full } from "acorn-walk";
import { transform } from "sucrase";

export const FILE = "program";

/** Only what is read of the tree. */
interface Syntax extends Node {
  name?: string;
  value?: unknown;
  computed?: boolean;
  optional?: boolean;
  object?: Syntax;
  property?: Syntax;
  init?: Syntax;
  id?: Syntax & { properties?: (Syntax & { key?: Syntax })[] };
}

const isTools = (node: Syntax | undefined): boolean => node?.type === "Identifier" && node.name === "tools";

const nameOf = (key: Syntax | undefined, isComputed?: boolean): unknown =>
  key?.value ?? (isComputed ? undefined : key?.name);

/** None if the program has a variable of its own by that name. */
function toolsNamedIn(tree: Node): string[] {
  const names: unknown[] = [];
  let isShadowed = false;
  full(tree, (visited, _state, type) => {
    const node = visited as Syntax;
    if (type === "VariablePattern" && node.name === "tools") isShadowed = true;
    if (node.type === "MemberExpression" && isTools(node.object)) names.push(nameOf(node.property, node.computed));
    if (node.type === "VariableDeclarator" && isTools(node.init))
      names.push(...(node.id?.properties ?? []).map(({ key, computed }) => nameOf(key, computed)));
  });
  return isShadowed ? [] : [...new Set(names.filter((name) => typeof name === "string"))];
}

/** An expression for the program as a function, with its lines where they were. Throws if it is not valid. */
export function compile(code: string): { expression: string; named: string[] } {
  const imported = code.split("\n").findIndex((line) => /^\s*import\s+[\w{*"']/.test(line));
  try {
    const { code: expression } = transform(`(async function () {${code}\n})`, {
      transforms: ["typescript"],
      disableESTransforms: true,
    });
    return { expression, named: toolsNamedIn(parse(expression, { ecmaVersion: "latest" })) };
  } catch (error) {
    if (imported >= 0)
      throw new Error(`Line ${imported + 1}: A program can import nothing. Use tools, files, parseCsv and toCsv.`);
    const { message, loc } = error as Error & { loc?: { line: number } };
    throw new Error(`${loc ? `Line ${loc.line}: ` : ""}SyntaxError: ${message.replace(/ \(\d+:\d+\)$/, "")}`);
  }
}
