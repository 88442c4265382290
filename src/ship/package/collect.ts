import fs from "node:fs";
import path from "node:path";
import type { CompiledAgent } from "../../compiler/agents/agents.ts";
import { findProject } from "../../compiler/agents/find-project.ts";
import { build } from "../../compiler/build/build.ts";
import { outputOf, type Shipment } from "../../compiler/build/options.ts";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { readRecord } from "../../compiler/output/state.ts";
import { findSqliteAddon } from "../../compiler/project/package-files.ts";
import { readManifest } from "../../compiler/project/packages.ts";
import { BuildError } from "../../compiler/project/report.ts";
import { SQLITE_ADDON } from "../../core/config/definition.ts";
import { DEFAULT_DURATIONS, withDefaults } from "../../core/config/settings.ts";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Machine } from "../../core/system/machine.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import { parseDuration } from "../../core/time/duration.ts";
import { Contents } from "./contents.ts";
import { Dependencies } from "./dependencies.ts";
import { wantMcpServers } from "./mcp-servers.ts";
import { ProjectFiles } from "./project-files.ts";
import { sandboxNeedsOf, usesBubblewrap } from "./sandbox-needs.ts";
import { checkForSecrets } from "./secret-check.ts";

export interface PackageJob {
  setup: ProjectSetup;
  machine: Machine;
  /** More files and folders, from the project's root. */
  include: string[];
  /** Where the result goes, if that may be in the project. */
  out?: string;
}

export interface App {
  /** Fit for a file, a folder or an image. */
  name: string;
  contents: Contents;
  warnings: Diagnostic[];
  boundToNode: string[];
  /** What the target must have besides Node.js. */
  needs: string[];
  usesBubblewrap: boolean;
  /** How long a supervisor has to wait after SIGTERM. */
  stopSeconds: number;
}

const STOP_MARGIN_SECONDS = 10;
const BUILT_FOLDERS = /^(tools|skills|knowledge|subagents|\.build\/app)(\/|$)/i;

export const slugOf = (name: string): string =>
  name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[a-z\d]+/g)
    ?.join("-")
    .slice(0, 60) ?? "agent";

export function checkOut(root: string, out: string): void {
  if (BUILT_FOLDERS.test(relativePath(root, out)))
    throw new AgentfoldError(
      "out-inside-app",
      `${out} lies where a build would copy or remove it. Choose another folder.`,
    );
}

/** Builds the app apart from any that is being served, and gathers all that it needs to run elsewhere. */
export async function collect({ setup, machine, include, out }: PackageJob): Promise<App> {
  const { root, dataFolder, env } = setup;
  const dependencies = new Dependencies(root, machine);
  const files = new ProjectFiles(root);
  for (const name of include) {
    if (isInside(root, path.resolve(root, name)) && files.want(path.resolve(root, name))) continue;
    const message = `"${name}" cannot be included. Name a file or folder inside the project, with no dot at the start of any part.`;
    throw new AgentfoldError("cannot-include", message);
  }
  const agents: CompiledAgent[] = [];
  const shipment: Shipment = {
    addAgents: (compiled) => void agents.push(...compiled),
    addPackage: ({ name, folder }) => void dependencies.want(name, folder),
    placeOf(real, inPackage) {
      if (inPackage)
        return `${dependencies.want(inPackage.name, inPackage.folder)}/${relativePath(inPackage.folder, real)}`;
      files.want(real);
      return files.placeOf(real);
    },
  };
  const options = { ...setup, shipment };
  const warnings = await build(findProject(root), options);
  if (hasErrors(warnings)) throw new BuildError(root, warnings);

  const output = outputOf(options);
  const contents = new Contents(root, [dataFolder, ...(out ? [out] : [])]);
  const own = new Map<string, string>();
  for (const name of Object.keys(readRecord(root, "state.json", output)?.written ?? {})) {
    const from = path.join(root, output, "app", name);
    if (name !== SQLITE_ADDON) contents.addFile(name, from);
    if (!name.startsWith("runtime/")) own.set(name, from);
  }
  contents.addFile("manifest.json", path.join(root, output, "manifest.json"));
  const addon = findSqliteAddon(machine);
  if (addon) contents.addFile(SQLITE_ADDON, addon);

  for (const agent of agents) {
    const providers = agent.providers.flatMap((provider) =>
      [provider.package ?? [], provider.credentialPackage ?? []].flat(),
    );
    for (const name of [...providers, ...agent.features.flatMap(({ packages = [] }) => packages)])
      dependencies.wantByName(name);
    warnings.push(...wantMcpServers(agent, files, dependencies));
  }
  const manifest = readManifest(root);
  // One further up belongs to a host app or a workspace, whose dependencies are not the agent's.
  dependencies.copyInto(contents, fs.existsSync(path.join(root, "package.json")) ? manifest : {});
  for (const file of [...files.copyInto(contents), ...dependencies.ownFiles]) own.set(relativePath(root, file), file);
  // Says how Node reads the .js files, wherever the package is unpacked.
  if (!contents.entries.has("package.json"))
    contents.entries.set("package.json", { text: `${JSON.stringify({ private: true, type: manifest.type })}\n` });
  checkForSecrets(own, env);

  const { settings } = agents[0] as CompiledAgent;
  const grace = parseDuration(withDefaults(String(settings.limits?.shutdownGrace))) ?? DEFAULT_DURATIONS.shutdownGrace;
  const stopSeconds = Math.ceil(grace / 1000) + STOP_MARGIN_SECONDS;
  const needs = [...new Set(agents.flatMap((agent) => sandboxNeedsOf(agent, machine)))];
  const sandbox = { needs, usesBubblewrap: agents.some(usesBubblewrap) };
  const { boundToNode } = dependencies;
  return { name: slugOf(settings.name), contents, warnings, boundToNode, stopSeconds, ...sandbox };
}
