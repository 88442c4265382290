import type { StringLiteralLikeNode } from "typescript/ast";
import type { Program } from "typescript/sync";
import { errorIn } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { relativePath } from "../../core/system/paths.ts";
import type { ProjectFile } from "../project/files.ts";
import { packageFile } from "../project/package-files.ts";
import type { Tsconfig, Tsconfigs } from "../project/tsconfigs.ts";
import { CheckerProcess, type KeptChecker } from "./checker.ts";
import { createProgram } from "./program.ts";
import { isLibraryFile } from "./symbols.ts";
import { readToolFile } from "./tool-file.ts";
import type { ToolFile, ToolReading } from "./tool-reading.ts";
import { WorkflowReader } from "./workflows/workflow-reader.ts";

function noteDependencies(program: Program, root: string, reading: ToolReading): void {
  const ours = packageFile("").replaceAll("\\", "/");
  for (const file of program.getSourceFileNames()) {
    if (isLibraryFile(file) || file.startsWith(ours)) continue;
    reading.inputs.push(file);
    const source = file.includes("/node_modules/") ? undefined : program.getSourceFile(file);
    if (source?.moduleAugmentations.length) reading.shared.push(relativePath(root, file));
    for (const specifier of (source?.imports ?? []) as StringLiteralLikeNode[]) {
      if (/^(agentfold$|node:)/.test(specifier.text)) continue;
      const imported = program.getResolvedModuleFromModuleSpecifier(specifier)?.resolvedFileName;
      if (imported) reading.shared.push(relativePath(root, imported));
    }
  }
}

/** The only door to the TypeScript checker. */
export function readTools(
  root: string,
  candidates: ProjectFile[],
  tsconfigs: Tsconfigs,
  declarations: string[],
  readsResults: boolean,
  kept?: KeptChecker,
): ToolReading {
  const reading: ToolReading = { files: {}, inputs: [], shared: [], diagnostics: [] };
  const groups = new Map<Tsconfig | undefined, ProjectFile[]>();
  for (const file of candidates) {
    const tsconfig = tsconfigs.of(file.real);
    if (!groups.get(tsconfig)?.push(file)) groups.set(tsconfig, [file]);
  }
  const checker = kept?.checker ?? new CheckerProcess(root);
  // It is kept only after a reading that went well, because it may be the checker that failed.
  if (kept) kept.checker = undefined;
  try {
    for (const [tsconfig, files] of groups) {
      const roots = [...files.map(({ real }) => real), ...declarations];
      let program: Program;
      try {
        program = createProgram(checker, { root, files: roots, tsconfig, tsconfigs });
      } catch (error) {
        if (!tsconfig) throw error;
        const message = `This file cannot be used: ${messageOf(error)}`;
        reading.diagnostics.push(errorIn(relativePath(root, tsconfig.file), "invalid-tsconfig", message));
        continue;
      }
      const workflows = new WorkflowReader(program, root);
      for (const file of files) {
        reading.files[file.name] = readToolFile(program, root, file, readsResults);
        workflows.read(file.real, reading.files[file.name] as ToolFile);
      }
      noteDependencies(program, root, reading);
    }
    reading.inputs.push(...tsconfigs.filesRead);
    if (kept && !reading.diagnostics.length) kept.checker = checker;
  } finally {
    if (kept?.checker) checker.endReading();
    else checker.api.close();
  }
  return reading;
}
