// The packages and modules that a project brings for its providers.
import fs from "node:fs";
import path from "node:path";
import type { ModelChoice, ProviderType } from "../../core/config/providers.ts";
import { isHidden, type ProjectFile, SOURCE_FILE } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import { findPackage, installCommand } from "../project/installed.ts";
import type { Project } from "../project/project.ts";

function moduleFile(root: string, name: string | undefined): ProjectFile | undefined {
  const place = name && SOURCE_FILE.test(name) && path.resolve(root, name);
  const real = place && fs.existsSync(place) && fs.realpathSync(place);
  return name && real && !isHidden(root, real) ? { name, real } : undefined;
}

export const modulesOf = (providers: ProviderType[], root: string): ProjectFile[] =>
  providers.flatMap(({ module }) => moduleFile(root, module) ?? []);

/** Says what is missing. A package for credentials that is neither there nor needed is left out of the choice. */
export function findProviderCode(
  choice: ModelChoice,
  project: Project,
  inputs: Inputs,
): { found: ModelChoice; missing?: string } {
  const { provider, module, credentialPackage, needsCredentialPackage } = choice;
  const { root } = project;
  if (module) {
    inputs.add(path.resolve(root, module));
    const missing = `providers.${provider}.module must be a .ts or .js file, from the project's top folder. "${module}" is none.`;
    return { found: choice, missing: moduleFile(root, module) ? undefined : missing };
  }
  const lacks = (name?: string): boolean => !!name && !findPackage({ ...project, base: "" }, name, inputs);
  const lacking = [choice.package, needsCredentialPackage ? credentialPackage : undefined].filter(lacks).join(" ");
  return {
    found: lacks(credentialPackage) ? { ...choice, credentialPackage: undefined } : choice,
    missing: lacking && `The provider "${provider}" needs a package. Run: ${installCommand(root)} ${lacking}`,
  };
}
