import type { SubagentInfo } from "../../core/api/agent-info.ts";
import type { Log } from "../../core/api/run.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import type { Limits, Settings } from "../../core/config/settings.ts";
import type { Secrets } from "../access/secrets.ts";
import type { Vault } from "../access/vault.ts";
import type { Hooks } from "../calls/hooks/hooks.ts";
import type { Tool } from "../calls/tools/tool.ts";
import type { Model } from "../model/model.ts";
import type { ModelSetup } from "../model/profiles.ts";
import type { Telemetry } from "../observe/telemetry.ts";
import type { Store } from "../store/store.ts";
import type { Abilities } from "./feature.ts";

/** Everything that one agent's runs are carried out with. */
export interface Host extends Omit<Abilities, "guards" | "close" | "addedInstructions"> {
  /** A subagent's names from the root, such as "researcher/checker". */
  id?: string;
  /** All of the project's, by id. */
  subagents: Map<string, Host>;
  /** A subagent's hooks in a run that is addressed to it, and that no agent above has screened. */
  hooksWhenAddressed?: Hooks;
  settings: Settings;
  /** The agent's own, then those of its features. */
  instructions: string;
  /** For a user who has only these tools. */
  instructionsFor(tools: string[]): string;
  skills: AgentDefinition["skills"];
  describeSubagents(): SubagentInfo[];
  loadWebApp?: AgentDefinition["loadWebApp"];
  environment: string;
  limits: Limits;
  /** The model, then its fallbacks. */
  models: Model[];
  openProfile(name: string): Promise<ModelSetup>;
  /** Set by tests and evals: what is executed in the place of a tool. */
  standInFor?(tool: Tool): Tool;
  services: unknown;
  store: Store;
  secrets: Secrets;
  vault: Vault;
  log: Log;
  telemetry: Telemetry;
  dataFolder: string;
}

/** The host of a run or an approval, by the `agent` that it names. Undefined if a build has removed that subagent. */
export function hostOf(root: Host, agent: string | undefined): Host | undefined {
  if (agent === undefined) return root;
  const host = root.subagents.get(agent);
  return host && { ...host, hooks: host.hooksWhenAddressed ?? host.hooks };
}
