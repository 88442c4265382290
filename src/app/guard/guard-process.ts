import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { framesOf } from "../../core/errors/frames.ts";
import { REAL_EXIT } from "../../core/system/end-process.ts";
import { createLog } from "../../core/system/logger.ts";
import {
  type Activity,
  SUPERVISOR,
  type Supervised,
  type Supervisor,
  supervisor,
} from "../../runtime/calls/tools/supervisor.ts";
import { isOwnFault, kindOf, sourceAt } from "./strays.ts";
import { Trail } from "./trail.ts";
import { Watchdog } from "./watchdog.ts";

/** An interval that throws must not fill the disk. */
const MOST_REPORTS_A_MINUTE = 100;

export interface GuardOptions {
  /** Where the code of agentfold itself lies. */
  ownFolders: string[];
  /** Whether the process has work of its own, and so must not stay blocked even between calls. */
  isServer: boolean;
  /** Ends the process, since nothing says what state our own exception has left behind. */
  onOwnFault(): void;
}

class Guard implements Supervisor {
  readonly #trail = new Trail((activity) => this.#watchdog?.show(activity));
  readonly #places = new Map<string, Activity["place"]>();
  readonly #options: GuardOptions;
  #log = createLog("error", (text) => text);
  #agent: Supervised | undefined;
  #watchdog: Watchdog | undefined;
  #reports = { count: 0, until: 0 };

  constructor(options: GuardOptions) {
    this.#options = options;
  }

  attach(agent: Supervised): void {
    // The root agent comes first.
    if (this.#agent) return;
    this.#agent = agent;
    this.#log = agent.log;
  }

  run<Value>(activity: Activity, work: () => Value): Value {
    if (activity.place) this.#places.set(activity.source, activity.place);
    if (this.#agent)
      this.#watchdog ??= new Watchdog(this.#agent, this.#options.isServer, () => this.#trail.restIfDue());
    this.#watchdog?.count(activity, 1);
    return this.#trail.run(activity, work);
  }

  end(activity: Activity): void {
    // A socket that the call opened may hold on to the activity for long.
    activity.onStray = undefined;
    this.#watchdog?.count(activity, -1);
  }

  stayAlert(): void {
    this.#trail.followForGood();
  }

  readonly onException = (thrown: unknown): void => {
    const at = framesOf(thrown);
    if (isOwnFault(thrown, at, this.#options.ownFolders)) {
      this.#log.error("agentfold itself has failed, so the process stops.", { ...kindOf(thrown), at });
      this.#log.debug(messageOf(thrown));
      this.#options.onOwnFault();
      return;
    }
    const activity = this.#trail.current;
    this.#report("An exception was thrown where nothing could catch it.", thrown, activity);
    activity?.onStray?.();
  };

  /** The call goes on: it has not waited for that promise. */
  readonly onRejection = (reason: unknown, promise: Promise<unknown>): void =>
    this.#report("A promise was rejected unseen.", reason, this.#trail.ownerOf(promise));

  #report(message: string, thrown: unknown, activity: Activity | undefined): void {
    if (!activity) this.stayAlert();
    if (Date.now() > this.#reports.until) this.#reports = { count: 0, until: Date.now() + 60_000 };
    if (++this.#reports.count > MOST_REPORTS_A_MINUTE) return;
    const at = framesOf(thrown);
    const fields = { source: activity?.source ?? sourceAt(at, this.#places), runId: activity?.runId };
    this.#log.error(message, { ...fields, ...kindOf(thrown), at });
    if (this.#agent) this.#log.debug(messageOf(thrown), fields);
  }
}

function refuseExit(status?: number | string | null): never {
  const message = `process.exit(${status ?? ""}) was called, which would end every other run too. Return or throw instead.`;
  throw new AgentfoldError("exit-refused", message);
}

/** Keeps the mistakes of the project's code from ending a process that is ours. Never call it inside a host's app. */
export function guardProcess(options: GuardOptions): void {
  if (supervisor()) return;
  const guard = new Guard(options);
  Reflect.set(globalThis, SUPERVISOR, guard);
  Reflect.set(globalThis, REAL_EXIT, process.exit.bind(process));
  process.exit = refuseExit;
  process.on("uncaughtException", guard.onException).on("unhandledRejection", guard.onRejection);
  // Or a log that nobody reads any more would be reported to itself without end.
  process.stderr.on("error", () => {});
}
