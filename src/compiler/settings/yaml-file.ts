import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { type Diagnostic, errorIn } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { KeyPath } from "../project/literal-secrets.ts";

interface YamlFile {
  /** As JSON would hold it. */
  value: unknown;
  errors: Diagnostic[];
  lineOf(path: KeyPath): number | undefined;
  /** The line of the key or, if the file lacks it, of the nearest one above. */
  nearestLine(path: KeyPath): number;
  /** A sentence about a likely cause of a fault on this line, with a leading space, or nothing. */
  hintAt(line: number): string;
}

export const TYPE_NAMES: Record<string, string> = {
  string: "text",
  array: "a list",
  object: "a map",
  record: "a map",
  int: "a whole number",
  boolean: "true or false",
};

/** Turns a number back into text if reading it has changed its digits. */
export function keepAsWritten(node: unknown): void {
  if (isScalar(node) && typeof node.value === "number" && String(node.value) !== node.source) node.value = node.source;
}

/** Variables are text, so `0123` and `1.10` under `env` must keep their digits. */
function keepVariablesAsWritten(document: Document): void {
  visit(document, {
    Pair(_, { key, value: variables }) {
      if (!isScalar(key) || key.value !== "env" || !isMap(variables)) return;
      for (const { value } of variables.items) keepAsWritten(value);
    },
  });
}

export function parseYaml(file: string, text: string): YamlFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const errors: Diagnostic[] = [];
  const report = (message: string, line = 1): void => void errors.push(errorIn(file, "invalid-yaml", message, line));

  function lineOf(path: KeyPath): number | undefined {
    const parent = document.getIn(path.slice(0, -1), true);
    const key = String(path.at(-1));
    const node = isMap(parent)
      ? parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key)?.key
      : isSeq(parent) && parent.items[Number(key)];
    return isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : undefined;
  }
  const nearestLine = (path: KeyPath): number => lineOf(path) ?? (path.length ? nearestLine(path.slice(0, -1)) : 1);

  function hintAt(line: number): string {
    const source = text.slice(lineCounter.lineStarts[line - 1], lineCounter.lineStarts[line]).slice(0, 1000);
    if (/^[\s-]*\u00a0|:\u00a0/.test(source))
      return " This line has a no-break space, as text from a web page does. Type a plain one in its place.";
    const hasBareReference = document.errors.length && /[{[].*[^"']\$\{env\./.test(source);
    return hasBareReference ? " Inside braces, put quotes around an env reference." : "";
  }

  for (const { message, pos } of document.errors) {
    const { line } = lineCounter.linePos(pos[0]);
    if (errors.at(-1)?.line === line) continue;
    report(`This is not valid YAML: ${message}.${hintAt(line)}`, line);
  }
  for (const { code, pos } of document.warnings) {
    const message = 'YAML would drop this word, which starts with "!". Put the value in quotes, or remove the word.';
    if (code === "TAG_RESOLVE_FAILED") report(message, lineCounter.linePos(pos[0]).line);
  }
  let value: unknown;
  try {
    keepVariablesAsWritten(document);
    value = errors.length ? {} : JSON.parse(JSON.stringify(document.toJS() ?? {}));
  } catch (error) {
    report(`This is not valid YAML: ${messageOf(error).split("\n")[0]}.`);
  }
  return { value, errors, lineOf, nearestLine, hintAt };
}
