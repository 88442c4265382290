import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { failToRead } from "../../core/system/text-file.ts";
import { manifestOf } from "../output/manifest.ts";
import { readRecord } from "../output/state.ts";
import { Inputs } from "../project/inputs.ts";
import type { Project } from "../project/project.ts";
import { keyOf } from "./build-key.ts";
import { compileProject } from "./compile-project.ts";
import { type BuildOptions, outputOf } from "./options.ts";
import { writeBuild } from "./write-build.ts";

/** Checks the whole project and, if it has no errors, writes `.build`. Resolves to every problem found. */
export const build = (
  project: Project,
  options: BuildOptions,
  inputs: Inputs = new Inputs(project.root),
): Promise<Diagnostic[]> => compileAndWrite(project, options, inputs).catch(failToRead);

async function compileAndWrite(project: Project, options: BuildOptions, inputs: Inputs): Promise<Diagnostic[]> {
  const { environment } = options;
  const key = keyOf(project);
  const earlier = readRecord(project.root, "cache.json", outputOf(options)) ?? readRecord(project.root, "cache.json");
  const { diagnostics, compiled } = await compileProject(project, { ...options, cache: earlier }, inputs);
  if (!compiled) return diagnostics;

  const { files, agents, code, cache, modelDiagnostics } = compiled;
  const rescues = await writeBuild(project.root, options, inputs, {
    files,
    records: { "manifest.json": manifestOf(agents, code, environment), "cache.json": JSON.stringify(cache) },
    state: { key, environment, stamps: inputs.stamps, warnings: diagnostics, modelDiagnostics },
  });
  return [...diagnostics, ...rescues];
}
