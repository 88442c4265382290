import { COMMAND_NAME, type CommandsConfig } from "../../core/api/command.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import type { ProjectFile } from "../project/files.ts";
import { parseCommandFile } from "./command-file.ts";
import type { Convention } from "./convention.ts";
import { namedFiles } from "./named-files.ts";

const STRAY = "Only .md, .ts, .mts, .js and .mjs files directly under commands/ are commands, so this is left out.";
const NAME_RULE =
  'A command is named after its file: up to 64 letters, digits, "_" and "-", starting with a letter. Rename it.';

export const compile: Convention = (files, { settings }) => {
  const config: CommandsConfig = { prompts: [], functions: [] };
  const modules: ProjectFile[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const { file, name, isPrompt, twin, report } of namedFiles(files, STRAY, diagnostics)) {
    if (!COMMAND_NAME.test(name)) report("invalid-command", NAME_RULE);
    else if (twin) report("duplicate-name", `Both ${twin} and ${file.name} are /${name}. Rename one.`);
    else if (!isPrompt) {
      modules.push(file);
      config.functions.push({ name, file: file.name });
    } else {
      const reportInvalid = (message: string, line: number): void => report("invalid-command", message, line);
      try {
        config.prompts.push(parseCommandFile(name, readTextFile(file.real), settings, reportInvalid));
      } catch (error) {
        report("unreadable-file", messageOf(error));
      }
    }
  }
  const isUsed = config.prompts.length || config.functions.length;
  return { name: "commands", config: isUsed ? config : undefined, modules, diagnostics };
};
