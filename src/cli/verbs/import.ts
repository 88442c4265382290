import fs from "node:fs";
import path from "node:path";
import { projectRoot } from "../../compiler/project/project.ts";
import { importProject } from "../../importer/import-project.ts";
import type { Report } from "../../importer/plan.ts";
import { counted, indented, print, printJson, tell } from "../output.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

function describe({ created, kept, moved, tools, remarks }: Report): string {
  const sections = {
    Created: created,
    "Left as they were": kept,
    Moved: moved.map(({ from, to }) => `${from} to ${to}`),
    "To look at (the pages are in agentfold's docs/)": remarks.map(
      ({ file, line, message }) => `${file}${line ? `:${line}` : ""}: ${message}`,
    ),
  };
  const translated = tools.filter(({ isTranslated }) => isTranslated).length;
  return [
    ...Object.entries(sections).flatMap(([title, lines]) =>
      lines.length ? `${title}:\n${indented(lines.join("\n"), 2)}` : [],
    ),
    `${counted(translated, "tool")} translated, ${tools.length - translated} to port by hand.`,
  ].join("\n\n");
}

export const verb: Verb = {
  usage: ["import DIR"],
  about:
    'Brings the BX Agents project in DIR into this folder, or that of --project. "import ." works in place.\nIt overwrites nothing, and reports whatever it does not translate.',
  flags: JSON_FLAG,
  async run(command) {
    const [folder = ""] = expectWords(command.words, "DIR");
    const target = path.resolve(command.flag("project") ?? ".");
    const report = importProject(projectRoot(folder), fs.existsSync(target) ? projectRoot(target) : target);
    if (command.has("json")) printJson(report);
    else print(describe(report));
    if (!report.unreadable.length) return EXIT.done;
    tell(`${report.unreadable.join(", ")} could not be read. Mend or remove that, and import again.`);
    return EXIT.failed;
  },
};
