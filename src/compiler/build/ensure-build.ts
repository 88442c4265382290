import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { findProject } from "../agents/find-project.ts";
import { readRecord } from "../output/state.ts";
import { changedFiles } from "../project/inputs.ts";
import type { Project } from "../project/project.ts";
import { BuildError } from "../project/report.ts";
import { keyOf } from "./build-key.ts";
import { outputOf, purposeOf } from "./options.ts";
import type { ProjectSetup } from "./project-setup.ts";

function isFresh(project: Project, { root, environment, toolsOnly }: ProjectSetup, output: string): boolean {
  const state = readRecord(root, "state.json", output);
  return (
    state?.key === keyOf(project) &&
    state.environment === environment &&
    (toolsOnly || !state.modelDiagnostics.length) &&
    !changedFiles(root, state.stamps).length &&
    ["cache.json", ...Object.keys(state.written).map((name) => `app/${name}`)].every((name) =>
      fs.existsSync(path.join(root, output, name)),
    )
  );
}

/** Whether `.build/app` is what building the sources for this environment would give. */
export const isServerBuildFresh = (setup: ProjectSetup): boolean => isFresh(findProject(setup.root), setup, ".build");

/**
 * Builds only if something has changed, and afterwards `outputOf(setup)` is up to date.
 * Resolves to the warnings of a new build, and throws on errors.
 */
export async function ensureBuild(setup: ProjectSetup): Promise<Diagnostic[]> {
  const project = findProject(setup.root);
  setup.borrowsServerBuild = purposeOf(setup) === "local" && isFresh(project, setup, ".build");
  if (setup.borrowsServerBuild || isFresh(project, setup, outputOf(setup))) return [];
  const diagnostics = await (await import("./build.ts")).build(project, setup);
  if (hasErrors(diagnostics)) throw new BuildError(setup.root, diagnostics);
  return diagnostics;
}
