import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import type { Agent, AgentOptions } from "../core/api/agent.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { type Diagnostic, hasErrors } from "../core/errors/diagnostic.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { dataFolderOf, type Env, loadEnvFile } from "../core/system/env-file.ts";
import { isInside } from "../core/system/paths.ts";
import type { CompiledAgent } from "./agents.ts";
import { changedFiles } from "./inputs.ts";
import { sha256 } from "./output/hash.ts";
import { readRecord } from "./output/state.ts";
import { findSqliteAddon, readRuntimeIndex } from "./package-files.ts";
import type { PackageImport } from "./packages.ts";
import { findProject, type Project, projectRoot } from "./project.ts";
import { BuildError } from "./report.ts";
import type { Warmth } from "./warm.ts";

/** Is told what a build needs from the project, and says where in the app that will lie. */
export interface Shipment {
  placeOf(real: string, inPackage?: PackageImport): string;
  addPackage(found: PackageImport): void;
  addAgents(agents: CompiledAgent[]): void;
}

export interface BuildOptions {
  environment: string;
  dataFolder: string;
  /** For `call`, which needs neither instructions nor a model. */
  toolsOnly?: boolean;
  /** For tests and evals. Such a build has a folder of its own, and can talk to any provider. */
  forTests?: boolean;
  /** For `dev`. Such a build has a folder of its own, and leaves out what only slows a reload. */
  warmth?: Warmth;
  /** For `mcp`, which needs return types. Its client starts it at any time, so it too has a folder of its own. */
  forMcp?: boolean;
  /** For `package`. Such a build has a folder of its own, and refers to nothing outside it. */
  shipment?: Shipment;
}

/** Where the build goes, from the project's root. */
export function outputOf({ environment, forTests, forMcp, warmth, shipment }: BuildOptions): string {
  const purpose = (warmth && "dev") || (forTests && "tests") || (forMcp && "mcp") || (shipment && "package");
  const suffix = warmth && warmth.number > 1 ? `+${warmth.number}` : "";
  return purpose ? `.build/${purpose}-${encodeURIComponent(environment)}${suffix}` : ".build";
}

/** A project folder, with what its `.env` and the environment say about it. */
export interface Workplace extends BuildOptions {
  root: string;
  env: Env;
}

export interface AgentModule {
  definition: AgentDefinition;
  createAgent(options: AgentOptions, overrides: object): Promise<Agent>;
}

export function openWorkplace(folder: string, environment?: string, data?: string): Workplace {
  const root = projectRoot(folder);
  const env = loadEnvFile(root);
  const dataFolder = data === undefined ? dataFolderOf(root, env) : path.resolve(data);
  if ([".build", "tools", "subagents"].some((name) => isInside(path.join(root, name), dataFolder))) {
    throw new AgentfoldError(
      "data-inside-app",
      `The data folder ${dataFolder} lies where a build would copy or remove it. Choose another.`,
    );
  }
  return { root, env, dataFolder, environment: environment || env.AGENTFOLD_ENV || "development" };
}

const keys = new WeakMap<Project, string>();

export function keyOf(project: Project): string {
  const key = keys.get(project) ?? sha256(JSON.stringify([readRuntimeIndex().buildId, findSqliteAddon(), project]));
  keys.set(project, key);
  return key;
}

/** Builds only if something has changed. Resolves to the warnings of a new build, and throws on errors. */
export async function ensureBuild(workplace: Workplace): Promise<Diagnostic[]> {
  const { root, environment, toolsOnly } = workplace;
  const project = findProject(root);
  const state = readRecord(root, "state.json", outputOf(workplace));
  const isFresh =
    state?.key === keyOf(project) &&
    state.environment === environment &&
    (toolsOnly || !state.modelDiagnostics.length) &&
    !changedFiles(root, state.stamps).length &&
    ["cache.json", ...Object.keys(state.written).map((name) => `app/${name}`)].every((name) =>
      fs.existsSync(path.join(root, outputOf(workplace), name)),
    );
  if (isFresh) return [];
  const diagnostics = await (await import("./build.ts")).build(project, workplace);
  if (hasErrors(diagnostics)) throw new BuildError(root, diagnostics);
  return diagnostics;
}

export const builtFileUrl = (root: string, name: string, output = ".build"): string =>
  pathToFileURL(path.join(root, output, "app", name)).href;

// Node keeps modules by URL, so each build needs a URL of its own.
export const importBuild = (root: string, output?: string): Promise<AgentModule> =>
  importAgent(
    `${builtFileUrl(root, "agent.mjs", output)}?build=${readRecord(root, "state.json", output)?.written["agent.mjs"]}`,
  );

export async function importAgent(url: string): Promise<AgentModule> {
  process.setSourceMapsEnabled(true);
  return import(url).catch((cause: unknown) => {
    throw new AgentfoldError("load-failed", `A package that the tools import failed to load: ${messageOf(cause)}`, {
      cause,
    });
  });
}
