import fs from "node:fs";
import path from "node:path";
import { type AgentDefinition, SQLITE_ADDON } from "../core/config/definition.ts";
import { limitsOf } from "../core/config/resolve-settings.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";
import { createLog } from "../core/system/logger.ts";
import { roleOf } from "../core/system/node-role.ts";
import { isInside } from "../core/system/paths.ts";
import { type Engine, type EngineFeature, startEngine } from "../engine/engine.ts";
import type { Host } from "../engine/host.ts";
import { Vault } from "../engine/vault/vault.ts";
import { Secrets } from "../runtime/access/secrets.ts";
import type { Scope } from "../runtime/runs/dispatcher.ts";
import { openStore } from "../store/open-store.ts";
import { startTelemetry } from "../telemetry/open-tracing.ts";
import { watchBuild } from "./build-check.ts";
import { abilitiesOf, keepMembership, memberOf } from "./membership.ts";
import { type Commons, openHosts } from "./open-hosts.ts";
import { announceIfEmpty, whileReady } from "./readiness.ts";

export interface EngineOptions extends Pick<Commons, "mayLackModel"> {
  env: Env;
  dataFolder: string;
  services?: unknown;
  scope: Scope;
  isDev?: boolean;
  logLevel: string;
  writeLog?(line: string): void;
  /** Of the program that opens the engine. It comes before those of the build. */
  feature?: EngineFeature;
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
  checkDataFolder(dataFolder, definition.folder);
  const role = roleOf(env);
  const secrets = new Secrets(env);
  const log = createLog(env.AGENTFOLD_LOG || options.logLevel, secrets.maskLog, options.writeLog);
  const addonFile = path.join(definition.folder, SQLITE_ADDON);
  const { blockTimeout } = limitsOf(definition.settings, env);
  const agent = { ...memberOf(definition, dataFolder, env, options.scope === "all" && !options.isDev), blockTimeout };
  let store = await openStore({ dataFolder, env, addonFile, agent });
  let dispose = async (): Promise<void> => {};
  const onClose = (first: () => Promise<void>): void => {
    const rest = dispose;
    dispose = () => first().finally(rest);
  };
  const release = (): Promise<void> => store.close().finally(dispose);
  try {
    const vault = new Vault(store.credentials, env, dataFolder);
    if (options.scope === "all") {
      await announceIfEmpty(store, env, dataFolder, definition.environment === "production" ? log.warn : log.info);
      store = await whileReady(store, vault, options.isDev ? undefined : watchBuild(definition.folder, log), log);
    }
    const agents = await openHosts(
      definition,
      { env, store, vault, secrets, log, dataFolder, onClose, mayLackModel: options.mayLackModel },
      options.services,
    );
    const [{ host, features: ofRoot }] = agents;
    const features = [options.feature ?? {}, ...agents.flatMap((each) => each.features)];
    // One-shot commands log only errors, but whoever has asked for telemetry has to hear that it is lost.
    const warnings = createLog(env.AGENTFOLD_LOG || "warn", secrets.maskLog, options.writeLog);
    onClose((await startTelemetry(host.settings.name, warnings, host.telemetry)).flush);
    const isServing = options.scope === "all";
    const background = isServing ? await Promise.all(ofRoot.flatMap((feature) => feature.background?.() ?? [])) : [];
    if (isServing)
      background.push(keepMembership(host, { name: host.settings.name, environment: definition.environment }));
    const scope = isServing && role === "api" ? "none" : options.scope;
    await store.roster.join(abilitiesOf(agents), scope === "all");
    await options.beforeStart?.(host);
    const engine = startEngine({ host, definition, features, dataFolder }, scope, background);
    for (const feature of features) feature.start?.(engine, isServing);
    let closing: Promise<void> | undefined;
    return { ...engine, close: () => (closing ??= engine.stop().finally(release)) };
  } catch (error) {
    await release();
    throw error;
  }
}
