import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { findProject } from "../agents/find-project.ts";
import { readRecord } from "../output/state.ts";
import { changedFiles } from "../project/inputs.ts";
import { BuildError } from "../project/report.ts";
import { keyOf } from "./build-key.ts";
import { outputOf } from "./options.ts";
import type { ProjectSetup } from "./project-setup.ts";

/** Builds only if something has changed. Resolves to the warnings of a new build, and throws on errors. */
export async function ensureBuild(setup: ProjectSetup): Promise<Diagnostic[]> {
  const { root, environment, toolsOnly } = setup;
  const project = findProject(root);
  const state = readRecord(root, "state.json", outputOf(setup));
  const isFresh =
    state?.key === keyOf(project) &&
    state.environment === environment &&
    (toolsOnly || !state.modelDiagnostics.length) &&
    !changedFiles(root, state.stamps).length &&
    ["cache.json", ...Object.keys(state.written).map((name) => `app/${name}`)].every((name) =>
      fs.existsSync(path.join(root, outputOf(setup), name)),
    );
  if (isFresh) return [];
  const diagnostics = await (await import("./build.ts")).build(project, setup);
  if (hasErrors(diagnostics)) throw new BuildError(root, diagnostics);
  return diagnostics;
}
