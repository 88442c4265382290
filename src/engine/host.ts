import type { Agent } from "../core/api/agent.ts";
import type { SubagentInfo } from "../core/api/agent-info.ts";
import type { Decision } from "../core/api/run.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import type { Caller } from "../runtime/access/rules.ts";
import type { WaitRules } from "../runtime/calls/wait.ts";
import type { RunRequest } from "../runtime/log/entries.ts";
import type { LoopHost } from "../runtime/runs/host.ts";
import type { NewRun, Store, StoredApproval } from "./store/store.ts";
import type { Telemetry } from "./telemetry.ts";
import type { Vault } from "./vault/vault.ts";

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

/** One agent, with the whole of the store and the vault, of which the loop sees only a part. */
export interface Host extends LoopHost, Pick<AgentDefinition, "environment" | "skills" | "loadWebApp"> {
  subagents: Map<string, Host>;
  describeSubagents(): SubagentInfo[];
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
  store: Store;
  vault: Vault;
  telemetry: Telemetry;
  dataFolder: string;
}
