import type { Interceptor } from "../core/api/interceptor.ts";
import type { Log } from "../core/api/run.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import type { Env } from "../core/system/env-file.ts";
import type { BackgroundWork, EngineFeature } from "../engine/engine.ts";
import type { Host } from "../engine/host.ts";
import type { Store } from "../engine/store/store.ts";
import type { Sql } from "../engine/store/tables.ts";
import type { Vault } from "../engine/vault/vault.ts";
import type { Secrets } from "../runtime/access/secrets.ts";
import type { Consult } from "../runtime/calls/hooks/hook-context.ts";
import { Hooks } from "../runtime/calls/hooks/hooks.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { Toolbox, type ToolSource } from "../runtime/calls/tools/toolbox.ts";
import { CLIENT_TOOL_RULES } from "../runtime/model/client-tools.ts";
import { loadTools } from "./load-tools.ts";

/** What a host gathers from all of its features. */
type Gathered = Pick<Host, "drivers" | "waitRules" | "readMessage" | "budgets" | "recollections" | "standIns">;

/** What a convention adds to an agent. The loop knows no more of it than of a user's own tools and interceptors. */
export interface Feature extends Partial<Gathered>, EngineFeature {
  tools?: Tool[];
  /** Follows the agent's own instructions. */
  instructions?: string;
  /** By the name under which their failures are reported. */
  interceptors?: Record<string, Interceptor>;
  /** Whether the interceptors also watch over the subagents below. */
  guardsSubagents?: boolean;
  /** Names for what it offers a run besides tools, which another build may lack. */
  promises?: string[];
  /** Tools that are known only at run time, or that differ from user to user. */
  source?: ToolSource;
  /** Ends its connections and processes, once no run needs them. The store may be closed by then. */
  close?(): Promise<void>;
  /** Not called in one-shot commands or tests. If it throws, the agent does not start. */
  background?(): BackgroundWork | Promise<BackgroundWork>;
}

interface Surroundings {
  env: Env;
  secrets: Secrets;
  dataFolder: string;
  log: Log;
  /** Absent when a tool is called with no run, and nothing has ever been stored. */
  vault?: Vault;
  /** Absent when a tool is called with no run. */
  store?: Store;
  /** What the hooks' `generate` calls. */
  consult?: Consult;
  /** In its place then, if anything has been stored: for a tool that only reads its feature's tables. */
  sql?: Sql;
}

export interface FeatureSetting
  extends Surroundings,
    Pick<AgentDefinition, "environment" | "folder" | "loadWebApp" | "modules" | "settings" | "valueTypes" | "wires"> {
  toolbox: Toolbox;
}

/** What each module in `features/` exports. `config` comes from its half in the compiler. */
export type CreateFeature<Config> = (config: Config, setting: FeatureSetting) => Feature | Promise<Feature>;

export interface Abilities extends Gathered, Pick<Host, "toolbox" | "hooks"> {
  features: Feature[];
  /** Those of the hooks that subagents inherit. */
  guards: Hooks;
  /** With `allowed`, without those of features that have none of these tools. */
  addedInstructions(allowed?: string[]): string[];
  close(): Promise<void>;
}

/** Loads the project's tools and the features that its build chose. */
export async function loadAbilities(definition: AgentDefinition, surroundings: Surroundings): Promise<Abilities> {
  const toolbox = new Toolbox();
  toolbox.add(await loadTools(definition));
  const features: Feature[] = [];
  for (const { load, config } of definition.features) {
    const createFeature = (await load()).createFeature as CreateFeature<unknown>;
    const feature = await createFeature(config, { ...definition, ...surroundings, toolbox });
    toolbox.add(feature.tools ?? []);
    if (feature.source) toolbox.addSource(feature.source);
    features.push(feature);
  }
  const hooksOf = (some: Feature[]): Hooks =>
    new Hooks(
      some
        .flatMap(({ interceptors = {} }) => Object.entries(interceptors))
        .map((each) => [...each, surroundings.consult]),
    );
  return {
    features,
    toolbox,
    hooks: hooksOf(features),
    guards: hooksOf(features.filter(({ guardsSubagents }) => guardsSubagents)),
    addedInstructions: (allowed) =>
      features.flatMap(({ instructions = [], tools }) =>
        !allowed || !tools || tools.some(({ info }) => allowed.includes(info.name)) ? instructions : [],
      ),
    drivers: Object.assign({}, ...features.map(({ drivers }) => drivers)),
    waitRules: Object.assign({}, CLIENT_TOOL_RULES, ...features.map(({ waitRules }) => waitRules)),
    budgets: features.flatMap(({ budgets = [] }) => budgets),
    recollections: features.flatMap(({ recollections = [] }) => recollections),
    standIns: features.flatMap(({ standIns = [] }) => standIns),
    readMessage(...given) {
      for (const { readMessage } of features) {
        const message = readMessage?.(...given);
        if (message) return message;
      }
      return undefined;
    },
    close: async () => void (await Promise.all(features.map((feature) => feature.close?.()))),
  };
}
