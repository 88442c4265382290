import type { SubagentInfo } from "../core/agent-info.ts";
import type { AgentDefinition } from "../core/definition.ts";
import type { Log } from "../core/run.ts";
import type { Limits, Settings } from "../core/settings.ts";
import type { Hooks } from "./hooks/hooks.ts";
import type { Model } from "./model.ts";
import type { Secrets } from "./secrets.ts";
import type { Store } from "./store.ts";
import type { Toolbox } from "./tools/toolbox.ts";

/** Everything that one agent's runs are carried out with. */
export interface Host {
  settings: Settings;
  /** The agent's own, then those of its features. */
  instructions: string;
  skills: AgentDefinition["skills"];
  describeSubagents(): SubagentInfo[];
  hooks: Hooks;
  /** What features add to the server. */
  routes: unknown[];
  environment: string;
  limits: Limits;
  /** The model, then its fallbacks. */
  models: Model[];
  toolbox: Toolbox;
  services: unknown;
  store: Store;
  secrets: Secrets;
  log: Log;
  dataFolder: string;
}
