import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { Diagnostic } from "../core/diagnostic.ts";
import { messageOf } from "../core/errors.ts";
import type { KeyPath } from "./literal-secrets.ts";

export interface YamlFile {
  /** As JSON would hold it. */
  value: unknown;
  errors: Diagnostic[];
  lineOf(path: KeyPath): number | undefined;
  /** The line of the key or, if the file lacks it, of the nearest one above. */
  nearestLine(path: KeyPath): number;
}

export const TYPE_NAMES: Record<string, string> = {
  string: "text",
  array: "a list",
  object: "a map",
  record: "a map",
  int: "a whole number",
  boolean: "true or false",
};

export function parseYaml(file: string, text: string): YamlFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const errors: Diagnostic[] = [];
  const report = (message: string, line = 1): void =>
    void errors.push({ severity: "error", code: "invalid-yaml", message, file, line });

  function lineOf(path: KeyPath): number | undefined {
    const parent = document.getIn(path.slice(0, -1), true);
    const key = String(path.at(-1));
    const node = isMap(parent)
      ? parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key)?.key
      : isSeq(parent) && parent.items[Number(key)];
    return isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : undefined;
  }
  const nearestLine = (path: KeyPath): number => lineOf(path) ?? (path.length ? nearestLine(path.slice(0, -1)) : 1);

  for (const { message, pos } of document.errors) {
    const { line } = lineCounter.linePos(pos[0]);
    const hint = /[{[].*[^"']\$\{env\./.test(text.split("\n")[line - 1] ?? "")
      ? " Inside braces, put quotes around an env reference."
      : "";
    if (errors.at(-1)?.line !== line) report(`This is not valid YAML: ${message}.${hint}`, line);
  }
  let value: unknown;
  try {
    value = errors.length ? {} : JSON.parse(JSON.stringify(document.toJS() ?? {}));
  } catch (error) {
    report(`This is not valid YAML: ${messageOf(error).split("\n")[0]}.`);
  }
  return { value, errors, lineOf, nearestLine };
}
