import path from "node:path";
import satisfies from "semver/functions/satisfies.js";
import type { ErrorCode } from "../../../core/errors/codes/all.ts";
import type { Inputs } from "../../project/inputs.ts";
import { findPackage, installCommand } from "../../project/installed.ts";
import { readManifest } from "../../project/packages.ts";
import type { Project } from "../../project/project.ts";

/** The build puts the `peerDependencies` of package.json here, as JSON. They are the versions that the tests cover. */
declare const AGENTFOLD_PEERS: string;
const PEERS: Record<string, string> = JSON.parse(AGENTFOLD_PEERS);

/** In quotes, because some shells give `^` a meaning. */
const withRange = (name: string): string => `"${name}@${PEERS[name]}"`;

/** The code and message of an error, if the project lacks one of the packages or has another version of it. */
export function checkPackages(names: string[], project: Project, inputs: Inputs): [ErrorCode, string] | undefined {
  const versionOf = (name: string): string | undefined => {
    const folder = findPackage(project, name, inputs);
    if (!folder) return undefined;
    inputs.add(`${folder}/package.json`);
    return String(readManifest(path.resolve(project.root, folder)).version);
  };
  const unfit = names
    .map((name) => ({ name, version: versionOf(name) }))
    .filter(({ name, version = "" }) => !satisfies(version, PEERS[name] as string));
  const remedy = `Run: ${installCommand(project.root)} ${unfit.map(({ name }) => withRange(name)).join(" ")}`;
  const other = unfit.find(({ version }) => version);
  if (other) return ["untested-package", `This gateway is not made for ${other.name} ${other.version}. ${remedy}`];
  return unfit.length ? ["missing-package", `This gateway needs a package. ${remedy}`] : undefined;
}
