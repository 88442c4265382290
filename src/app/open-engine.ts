import fs from "node:fs";
import path from "node:path";
import { describeSubagents } from "../core/agent-info.ts";
import { type AgentDefinition, SQLITE_ADDON } from "../core/definition.ts";
import type { Env } from "../core/env-file.ts";
import { AgentfoldError } from "../core/errors.ts";
import { isInside } from "../core/paths.ts";
import { openModels } from "../models/open-models.ts";
import { type Engine, startEngine } from "../runtime/engine.ts";
import { loadAbilities } from "../runtime/feature.ts";
import type { Host } from "../runtime/host.ts";
import { createLog } from "../runtime/logger.ts";
import { resolveLimits, resolveSettings } from "../runtime/resolve-settings.ts";
import { Secrets } from "../runtime/secrets.ts";
import { startServices } from "../runtime/tools/services.ts";
import { openStore } from "../store/open-store.ts";

export interface EngineOptions {
  env: Env;
  dataFolder: string;
  services?: unknown;
  scope: "all" | "own";
  logLevel: string;
  writeLog?(line: string): void;
  /** Runs before any stored run is taken up. If it throws, none is. */
  beforeStart?(host: Host): Promise<void>;
}

export interface OpenEngine extends Engine {
  close(): Promise<void>;
}

/** The real path, also of a folder that does not exist yet. */
const realFolder = (folder: string): string =>
  fs.existsSync(folder) ? fs.realpathSync(folder) : path.join(realFolder(path.dirname(folder)), path.basename(folder));

function checkDataFolder(dataFolder: string, appFolder: string): void {
  if (!isInside(realFolder(appFolder), realFolder(dataFolder))) return;
  const message = `The data folder ${dataFolder} lies inside the app, which the next release replaces. Start from another folder, or set AGENTFOLD_DATA.`;
  throw new AgentfoldError("data-inside-app", message);
}

/** Puts together the parts of a built agent. */
export async function openEngine(definition: AgentDefinition, options: EngineOptions): Promise<OpenEngine> {
  const { env, dataFolder } = options;
  const { instructions, ...settings } = resolveSettings(definition.settings, env);
  if (!instructions)
    throw new AgentfoldError("missing-instructions", "The agent has no instructions.md. Add one and build again.");
  checkDataFolder(dataFolder, definition.folder);
  const limits = resolveLimits(settings.limits);
  const secrets = new Secrets(env);
  const log = createLog(env.AGENTFOLD_LOG || options.logLevel, secrets.mask, options.writeLog);
  const models = await openModels(definition.wires, settings, limits, env, secrets);

  const store = openStore(dataFolder, env, path.join(definition.folder, SQLITE_ADDON));
  let dispose = async (): Promise<void> => {};
  const release = (): Promise<void> => store.close().finally(dispose);
  try {
    const {
      toolbox,
      hooks,
      routes,
      instructions: added,
    } = await loadAbilities(definition, { env, secrets, dataFolder, store });
    const services = await startServices(definition, options.services);
    dispose = services.dispose;
    const { environment, skills } = definition;
    const parts = { environment, skills, limits, models, toolbox, hooks, store, secrets, log, dataFolder };
    const host: Host = {
      ...parts,
      describeSubagents: () => describeSubagents(definition.subagents),
      routes,
      settings: { ...settings, instructions },
      instructions: [instructions, ...added].join("\n\n"),
      services: services.value,
    };
    await options.beforeStart?.(host);
    const engine = startEngine(host, options.scope);
    let closing: Promise<void> | undefined;
    return { ...engine, close: () => (closing ??= engine.stop().finally(release)) };
  } catch (error) {
    await release();
    throw error;
  }
}
