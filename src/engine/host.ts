import type { Decision, MessageMarks } from "../core/api/run.ts";
import type { Caller } from "../runtime/access/rules.ts";
import type { WaitRules } from "../runtime/calls/wait.ts";
import type { RunRequest } from "../runtime/log/entries.ts";
import type { LoopHost } from "../runtime/runs/host.ts";
import type { NewRun, Store, StoredApproval } from "./store/store.ts";
import type { Telemetry } from "./telemetry.ts";
import type { Vault } from "./vault/vault.ts";

/** What a feature has made of a message, before it is stored. */
export interface ReadMessage
  extends Pick<RunRequest, "text" | "driver" | "call">,
    MessageMarks,
    Pick<NewRun, "isAside" | "onlyReads"> {
  startsSession?: boolean;
}

export type Decide = (caller: Caller, approvalId: string, decision: Decision) => Promise<unknown>;

export interface FeatureWaitRules extends WaitRules {
  /** What is wrong with an answer, if anything. */
  problemWith?(approval: StoredApproval, answer: unknown): Promise<string | undefined>;
  /** Takes an answer that is no result, such as a code, and decides the wait itself. */
  confirm?(approval: StoredApproval, answer: unknown, decider: { host: Host; decide: Decide }): Promise<void>;
}

/** One agent, with the whole of the store and the vault, of which the loop sees only a part. */
export interface Host extends LoopHost {
  subagents: Map<string, Host>;
  waitRules: Record<string, FeatureWaitRules>;
  /** Undefined for a message that is simply for the model. Rejects to refuse it. */
  readMessage(caller: Caller, text: string, host: Host, keepsSession?: boolean): Promise<ReadMessage> | undefined;
  store: Store;
  vault: Vault;
  telemetry: Telemetry;
}
