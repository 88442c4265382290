import { isPair, isSeq, parseDocument, visit, type YAMLMap } from "yaml";
import { messageOf } from "../../../core/errors/error.ts";
import { lineAt } from "../../../core/text/front-matter.ts";
import { keepAsWritten } from "../../settings/yaml-file.ts";

/** YAML reads a version such as 1.10 or a code such as 01 as a number, even where only text is allowed. */
function keepTextsAsWritten(_: unknown, map: YAMLMap, above: readonly unknown[]): void {
  const group = above.at(-3);
  const isServerVariable = isPair(group) && String(group.key) === "variables";
  if (map.get("type") !== "string" && !isServerVariable) return;
  for (const key of ["default", "const", "enum"]) {
    const value = map.get(key, true);
    for (const each of isSeq(value) ? value.items : [value]) keepAsWritten(each);
  }
}

function parseYaml(text: string): unknown {
  // Generators repeat keys and use one anchor thousands of times. Nothing copies what an alias stands for.
  const document = parseDocument(text, { merge: true, uniqueKeys: false, logLevel: "error" });
  if (document.errors[0]) throw document.errors[0];
  visit(document, { Map: keepTextsAsWritten });
  return document.toJS({ maxAliasCount: -1 });
}

/** What is thrown completes a sentence about the file. */
export function parseApiFile(file: string, text: string): unknown {
  const isJson = /\.json$/i.test(file);
  try {
    return isJson ? JSON.parse(text) : parseYaml(text);
  } catch (error) {
    const cause = messageOf(error)
      .replace(/:?\n.*/s, "")
      .replace(/ in JSON at position (\d+).*/, (_, offset) => ` at line ${lineAt(text, Number(offset))}`);
    throw new Error(`it is not valid ${isJson ? "JSON" : "YAML"}: ${cause}`);
  }
}
