import type { SecretSource } from "../access/secrets.ts";
import type { Driver } from "../calls/driver.ts";
import type { Hooks } from "../calls/hooks/hooks.ts";
import type { CallingRun } from "../calls/stored-call.ts";
import type { Logged } from "../log/entries.ts";
import type { ModelHost, ModelObserver, ModelRun } from "../model/model-run.ts";
import type { Measure } from "../store/store.ts";

/** A run, as its driver sees it. */
export interface DrivenRun extends ModelRun, Omit<CallingRun, "host"> {
  readonly host: LoopHost;
}

/** `model` is the model's driver for the same run, to which another may leave the rest. */
export type CreateDriver = (active: DrivenRun, model: Driver) => Driver | Promise<Driver>;

export interface RunObserver extends ModelObserver {
  /** Calls `work`, which carries the run on until it ends, waits or is stopped. */
  run<Value>(active: ModelRun, work: () => Promise<Value>): Promise<Value>;
  /** What a run that ends adds to the usage figures. */
  measuresOf(entries: readonly Logged[], ending: Logged): Measure[];
}

/** What one agent's runs are carried out with. Calls and model steps each see only their own part. */
export interface LoopHost extends ModelHost {
  /** All of the project's, by id. */
  subagents: Map<string, LoopHost>;
  /** A subagent's hooks in a run that is addressed to it, and that no agent above has screened. */
  hooksWhenAddressed?: Hooks;
  /** For a user who has only these tools. */
  instructionsFor(tools: string[]): string;
  /** By the name that a request gives. */
  drivers: Record<string, CreateDriver>;
  vault: SecretSource;
  telemetry: RunObserver;
}

/** The host of a run or an approval, by the `agent` that it names. Undefined if a build has removed that subagent. */
export function hostOf<Some extends LoopHost>(root: Some, agent: string | undefined): Some | undefined {
  if (agent === undefined) return root;
  const host = root.subagents.get(agent) as Some | undefined;
  return host && { ...host, hooks: host.hooksWhenAddressed ?? host.hooks, standIns: root.standIns };
}
