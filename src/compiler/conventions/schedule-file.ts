// Both kinds of file become YAML whose keys are on their own lines, so that one schema checks them.

import { distance } from "fastest-levenshtein";
import { didYouMean } from "../../core/errors/suggest.ts";
import { findFrontMatter, lineAt } from "../../core/text/front-matter.ts";
import { esbuild } from "../code/esbuild.ts";

export type Report = (message: string, line?: number) => undefined;

interface ScheduleFile {
  yaml: string;
  prompt?: string;
  promptLine?: number;
}

// YAML would take a leading "*" for an alias.
const BARE_CRON = /^(cron:[ \t]+)([*@].*?)([ \t]+#.*)?$/m;
const STRING = /"(?:[^"\\]|\\.)*"/g;

export function readPromptFile(text: string, report: Report): ScheduleFile | undefined {
  const { fields, linesAbove, end } = findFrontMatter(text);
  if (!end) return report('A schedule starts with front matter: a line "---", then cron: "0 7 * * *", then "---".');
  const prompt = text.slice(end).trim();
  const yaml = fields.replace(BARE_CRON, (_, key: string, cron: string) => key + JSON.stringify(cron));
  return { yaml: "\n".repeat(linesAbove) + yaml, prompt: prompt || undefined, promptLine: lineAt(text, end) };
}

/** As YAML. Undefined unless the top-level constant is text, or a list or map of it. */
function literalOf(code: string, name: string): string | undefined {
  const declaration = `^const (?:.*?, )?${name.replaceAll("$", "\\$")} = `;
  const value = new RegExp(
    `${declaration}(${STRING.source}|\`.*?\`|\\d+|\\[[^]*?\\]|\\{[^]*?\\})(?:;$|, \\w+ = )`,
    "m",
  );
  const literal = value.exec(code)?.[1]?.replace(/^`((?:[^`$]|\$(?!\{))*)`$/, '"$1"');
  const rest = literal?.replace(STRING, "").replace(/\w+:/g, "") ?? "";
  return /[^\s[\]{},:\d]/.test(rest) ? undefined : literal?.replace(/\s*\n\s*/g, " ");
}

/** A build runs none of the project's code, so the settings have to be literals. */
export function readFunctionFile(text: string, keys: string[], report: Report): ScheduleFile | undefined {
  let code: string;
  try {
    // The first pass drops comments and types. The second starts a line with each statement, and lists all exports.
    const options = { target: "node20", charset: "utf8", legalComments: "none", logLevel: "silent" } as const;
    const bare = esbuild.transformSync(text, { ...options, loader: "ts", minifyWhitespace: true }).code;
    ({ code } = esbuild.transformSync(bare, { ...options, format: "esm" }));
  } catch {
    // The bundler reports the syntax error.
    return undefined;
  }
  const list = [...code.matchAll(/^export \{([^}]*)\}/gm)].at(-1)?.[1] ?? "";
  const exported = [...list.matchAll(/([\w$]+)(?: as ([\w$]+))?/g)].map(([, local = "", name = local]) => {
    const offset = text.search(new RegExp(`(^|;)[ \\t]*export\\b.*\\b${name}\\b`, "m"));
    return { local, name, line: lineAt(text, Math.max(0, offset)) };
  });
  if (!exported.some(({ name }) => name === "default"))
    report("A schedule needs a function as its default export. If this file is a helper, move it to a subfolder.");
  const lines: string[] = [];
  let isReadable = true;
  for (const { local, name, line } of exported.sort((a, b) => a.line - b.line)) {
    if (!keys.includes(name)) {
      // A misspelt time zone would quietly mean UTC.
      if (keys.some((key) => distance(key.toLowerCase(), name.toLowerCase()) <= 1))
        report(`"${name}" is not a setting.${didYouMean(name, keys)}`, line);
      continue;
    }
    const literal = literalOf(code, local);
    isReadable &&= literal !== undefined;
    if (literal) lines[Math.max(line - 1, lines.length)] = `${name}: ${literal}`;
    else report(`"${name}" is read without running the file. Write it as a literal: export const ${name} = "…";`, line);
  }
  return isReadable ? { yaml: lines.join("\n") } : undefined;
}
