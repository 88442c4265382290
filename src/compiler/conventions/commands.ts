import path from "node:path";
import { COMMAND_NAME, type CommandsConfig } from "../../core/api/command.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import { isSearched, localName, type ProjectFile, SOURCE_FILE } from "../project/files.ts";
import { parseCommandFile } from "./command-file.ts";
import type { Convention } from "./convention.ts";

export const MARKDOWN = /\.(md|markdown)$/i;
export const NOT_READ = /\.([jt]sx|c[jt]s|bx|txt|ya?ml)$/i;

export const compile: Convention = (files, settings) => {
  const config: CommandsConfig = { prompts: [], functions: [] };
  const modules: ProjectFile[] = [];
  const diagnostics: Diagnostic[] = [];
  const taken = new Map<string, string>();
  for (const file of files.filter((each) => isSearched(each) && !/\/readme\.md$/i.test(each.name))) {
    const report = (
      message: string,
      line = 1,
      code: ErrorCode = "invalid-command",
      severity: Diagnostic["severity"] = "error",
    ): void => void diagnostics.push({ severity, code, message, file: file.name, line });
    const isPrompt = MARKDOWN.test(file.name);
    const isAtTop = localName(file).split("/").length === 2;
    if (isAtTop ? NOT_READ.test(file.name) : isPrompt) {
      const message =
        "Only .md, .ts, .mts, .js and .mjs files directly under commands/ are commands, so this is left out.";
      report(message, 1, "stray-file", "warning");
    }
    if (!isAtTop || !(isPrompt || SOURCE_FILE.test(file.name))) continue;
    const name = path.parse(file.name).name.normalize().toLowerCase();
    const twin = taken.get(name);
    taken.set(name, file.name);
    if (!COMMAND_NAME.test(name)) {
      report(
        'A command is named after its file: up to 64 letters, digits, "_" and "-", starting with a letter. Rename it.',
      );
    } else if (twin) report(`Both ${twin} and ${file.name} are /${name}. Rename one.`, 1, "duplicate-name");
    else if (!isPrompt) {
      modules.push(file);
      config.functions.push({ name, file: file.name });
    } else {
      try {
        config.prompts.push(parseCommandFile(name, readTextFile(file.real), settings, report));
      } catch (error) {
        report(messageOf(error), 1, "unreadable-file");
      }
    }
  }
  return { name: "commands", config: taken.size ? config : undefined, modules, diagnostics };
};
