import type { Agent } from "../core/api/agent.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { asNotReady } from "../core/errors/not-ready.ts";
import { READ_RESULT_TOOL } from "../runtime/model/read-result.ts";
import { READ_RESULT } from "../runtime/model/weights.ts";
import { Dispatcher, type Scope } from "../runtime/runs/dispatcher.ts";
import type { Hub } from "../runtime/runs/events/hub.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import { Deletions } from "./deletions.ts";
import type { Host } from "./host.ts";
import { JobWorker } from "./job-worker.ts";
import { Runs } from "./runs/runs.ts";
import { Sessions } from "./sessions.ts";

/** What a feature adds to the engine, as opposed to what it adds to its own agent's runs. */
export interface EngineFeature {
  /** For the library's agent. */
  methods?: Partial<Agent>;
  /** Those that count only if no feature of any agent has the method. */
  fallbacks?: Partial<Agent>;
  /** Called with the engine in every process. A one-shot command or a test is not serving. */
  start?(engine: Engine, isServing: boolean): void;
  /** Called when a user goes on in another session, on a surface that shows them only one. It may be repeated. */
  onSessionLeft?(session: SessionKey): Promise<void>;
  /** Lets work that belongs to no run finish, before the store and the services close. */
  drain?(): Promise<void>;
}

interface EngineParts {
  host: Host;
  /** What the root agent was built as. */
  definition: AgentDefinition;
  /** The root agent's, then those of its subagents. Where two offer the same thing, the first counts. */
  features: readonly EngineFeature[];
  dataFolder: string;
}

/** A running agent, as the surfaces see it. */
export interface Engine extends EngineParts {
  runs: Runs;
  sessions: Sessions;
  deletions: Deletions;
  jobs: JobWorker;
  observe(observer: Hub["observer"]): void;
  isStopping(): boolean;
  /** For when a successor shares the store: takes up no more stored work, and resolves once its own runs are over. */
  retire(): Promise<void>;
  /** Stops taking work and lets steps finish. The store stays open. */
  stop(): Promise<void>;
}

/** What a feature does by itself for as long as the agent is up. Its timers must not keep the process alive. */
export interface BackgroundWork {
  start(engine: Engine): void;
  /** Called once, before the engine stops or makes way for a successor. */
  stop?(): Promise<void>;
}

const TIDY_MS = 1000;

export function startEngine(parts: EngineParts, scope: Scope, background: BackgroundWork[]): Engine {
  const { host, features } = parts;
  const { store, limits, log } = host;
  // A tool of the project's own by this name stays.
  for (const each of [host, ...host.subagents.values()])
    if (!each.toolbox.get(READ_RESULT)) each.toolbox.add([READ_RESULT_TOOL]);
  const dispatcher = new Dispatcher(host, scope);
  const deletions = new Deletions(
    store,
    (session) => dispatcher.forget(session),
    async (owner) => (await import("./erase-copies.ts")).eraseCopies(host, owner),
  );
  const warn = (error: unknown): void => {
    if (!asNotReady(error)) log.warn("Housekeeping failed.", { error });
  };
  const tidy = async (): Promise<void> => {
    await store.tidy();
    if (Number.isFinite(limits.retention)) await deletions.deleteIdleSince(Date.now() - limits.retention);
  };
  let tidying: Promise<void> | undefined;
  const timer = setInterval(() => {
    if (scope === "own") return;
    tidying ??= tidy()
      .catch(warn)
      .finally(() => {
        tidying = undefined;
      });
  }, TIDY_MS).unref();
  const jobs = new JobWorker(store.jobs, log);
  let stopping: Promise<unknown> | undefined;
  const stopBackground = (): Promise<unknown> =>
    (stopping ??= Promise.all([jobs.stop(), ...background.map((work) => work.stop?.())]));
  const engine: Engine = {
    ...parts,
    sessions: new Sessions(store),
    deletions,
    jobs,
    runs: new Runs(host, dispatcher),
    observe(observer) {
      dispatcher.hub.observer = observer;
    },
    isStopping: () => !!stopping || dispatcher.isStopping,
    async retire() {
      if (background.length) await stopBackground();
      await dispatcher.retire();
    },
    async stop() {
      clearInterval(timer);
      if (background.length) await stopBackground();
      await Promise.all([
        dispatcher.stop(limits.shutdownGrace),
        ...features.map((each) => each.drain?.()),
        jobs.stop(),
      ]);
      await tidying;
    },
  };
  for (const work of background) work.start(engine);
  return engine;
}
