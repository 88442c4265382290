import type { Agent } from "../../core/api/agent.ts";
import type { SubagentInfo } from "../../core/api/agent-info.ts";
import type { Decision } from "../../core/api/run.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import type { Caller } from "../access/rules.ts";
import type { Vault } from "../access/vault.ts";
import type { Driver } from "../calls/driver.ts";
import type { Hooks } from "../calls/hooks/hooks.ts";
import type { CallingRun } from "../calls/stored-call.ts";
import type { WaitRules } from "../calls/wait.ts";
import type { RunRequest } from "../log/entries.ts";
import type { ModelHost, ModelRun } from "../model/model-run.ts";
import type { Telemetry } from "../observe/telemetry.ts";
import type { NewRun, StoredApproval } from "../store/store.ts";

/** A run, as its driver sees it. */
export interface DrivenRun extends ModelRun, Omit<CallingRun, "host"> {
  readonly host: Host;
}

/** `model` is the model's driver for the same run, to which another may leave the rest. */
export type CreateDriver = (active: DrivenRun, model: Driver) => Driver | Promise<Driver>;

/** What a feature has made of a message, before it is stored. */
export interface ReadMessage
  extends Pick<RunRequest, "text" | "driver" | "command" | "call">,
    Pick<NewRun, "isAside" | "onlyReads"> {
  startsSession?: boolean;
  leavesSession?: boolean;
}

export type Decide = (caller: Caller, approvalId: string, decision: Decision) => Promise<unknown>;

export interface FeatureWaitRules extends WaitRules {
  /** What is wrong with an answer, if anything. */
  problemWith?(approval: StoredApproval, answer: unknown): Promise<string | undefined>;
  /** Takes an answer that is no result, such as a code, and decides the wait itself. */
  confirm?(approval: StoredApproval, answer: unknown, decider: { host: Host; decide: Decide }): Promise<void>;
}

/** Everything that one agent's runs are carried out with. Each room of the runtime sees only its own part. */
export interface Host extends ModelHost, Pick<AgentDefinition, "environment" | "skills" | "loadWebApp"> {
  /** All of the project's, by id. */
  subagents: Map<string, Host>;
  /** A subagent's hooks in a run that is addressed to it, and that no agent above has screened. */
  hooksWhenAddressed?: Hooks;
  /** For a user who has only these tools. */
  instructionsFor(tools: string[]): string;
  describeSubagents(): SubagentInfo[];
  /** By the name that a request gives. */
  drivers: Record<string, CreateDriver>;
  waitRules: Record<string, FeatureWaitRules>;
  /** Undefined for a message that is simply for the model. Rejects to refuse it. */
  readMessage(caller: Caller, text: string, host: Host): Promise<ReadMessage> | undefined;
  /** Names for what features offer a run besides tools, which another build may lack. */
  promises: string[];
  /** What features add to the server. `Route` in `server/route.ts` is their type. */
  routes: unknown[];
  /** Likewise their own kinds of credential, as `Entrance`. */
  entrances: unknown[];
  /** What features add to the library's agent. */
  methods: Partial<Agent>;
  /** Lets the features' work that belongs to no run finish. */
  drain(): Promise<unknown>;
  vault: Vault;
  telemetry: Telemetry;
  dataFolder: string;
}

/** The host of a run or an approval, by the `agent` that it names. Undefined if a build has removed that subagent. */
export function hostOf(root: Host, agent: string | undefined): Host | undefined {
  if (agent === undefined) return root;
  const host = root.subagents.get(agent);
  return host && { ...host, hooks: host.hooksWhenAddressed ?? host.hooks, standIns: root.standIns };
}
