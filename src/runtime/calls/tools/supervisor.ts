import type { Log } from "../../../core/api/run.ts";
import type { AgentDefinition } from "../../../core/config/definition.ts";
import type { Env } from "../../../core/system/env-file.ts";

/** One call of the project's own code. */
export interface Activity {
  /** What the log calls it, such as "tool refund". */
  source: string;
  /** Where it is defined. */
  place?: { file?: string; line?: number };
  runId?: string;
  /** Whether the recovery of its run would call it again. */
  isRepeatable?: boolean;
  /** Called if a timer or listener that it has set up throws before it has ended. */
  onStray?(): void;
}

/** What a supervisor needs of the agent, once that is known. */
export interface Supervised {
  log: Log;
  definition: AgentDefinition;
  env: Env;
  dataFolder: string;
}

/** Watches the project's code in a process that is ours. A host's app has none. */
export interface Supervisor {
  attach(agent: Supervised): void;
  /** Calls `work`, and takes whatever that sets off to belong to `activity`. */
  run<Value>(activity: Activity, work: () => Value): Value;
  end(activity: Activity): void;
  /** Something has gone wrong before, so it is worth the price to know exactly whose code runs. */
  stayAlert(): void;
}

/** On the global object, because the command line and a built app each carry a copy of this module. */
export const SUPERVISOR = Symbol.for("agentfold.supervisor");

export const supervisor = (): Supervisor | undefined => Reflect.get(globalThis, SUPERVISOR);

const isThenable = (value: unknown): value is PromiseLike<unknown> => typeof Object(value).then === "function";

/** Returns what `work` does, as a real promise if it is like one. */
export function supervise<Value>(activity: Activity, work: () => Value | PromiseLike<Value>): Value | Promise<Value> {
  // A query builder runs its query each time that `then` is called.
  const start = (): Value | Promise<Value> => {
    const value = work();
    return isThenable(value) ? Promise.resolve(value as PromiseLike<Value>) : value;
  };
  const watcher = supervisor();
  if (!watcher) return start();
  const end = (): void => watcher.end(activity);
  let started: Value | Promise<Value> | undefined;
  try {
    return (started = watcher.run(activity, start));
  } finally {
    if (started instanceof Promise) started.then(end, end);
    else end();
  }
}
