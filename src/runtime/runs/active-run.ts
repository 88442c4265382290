import { HOOK_NAMES } from "../../core/api/interceptor.ts";
import type { EventOrigin } from "../../core/api/run.ts";
import { ResultRoom } from "../../core/system/result-room.ts";
import { Hooks } from "../calls/hooks/hooks.ts";
import { Places } from "../calls/places.ts";
import type { ChildOptions } from "../calls/run-port.ts";
import { Toolbox } from "../calls/tools/toolbox.ts";
import type { ChildRun, RunState } from "../log/run-state.ts";
import { Conversation } from "../model/conversation.ts";
import type { ModelSetup, TextFeed } from "../model/model-run.ts";
import type { InboxItem, RunRecord } from "../store/store.ts";
import { ChildJournal } from "./child-journal.ts";
import type { Feed } from "./events/feed.ts";
import type { DrivenRun, LoopHost } from "./host.ts";
import type { LoopJournal } from "./session-journal.ts";

interface Parts extends Pick<ActiveRun, "host" | "run" | "journal" | "epoch" | "feed" | "parent" | "isBackground"> {
  /** Up to the run's first entry, or further. */
  conversation: Conversation;
  problemWith?: ChildOptions["problemWith"];
}

/** A child run's message comes from code, so `beforeRun` has no say in it. */
const withOnly = (instructions: string, host: LoopHost): LoopHost => ({
  ...host,
  instructions,
  instructionsFor: () => instructions,
  toolbox: new Toolbox(),
  recollections: [],
  hooks: new Hooks().within(
    host.hooks,
    HOOK_NAMES.filter((name) => name !== "beforeRun"),
    host.services,
  ),
});

/** A run while this process works on it. */
export class ActiveRun implements DrivenRun {
  host: LoopHost;
  setup: ModelSetup | undefined;
  readonly run: RunRecord;
  readonly journal: LoopJournal;
  readonly epoch: number;
  readonly feed: TextFeed & Pick<Feed, "report">;
  readonly isBackground: boolean;
  readonly parent?: ActiveRun;
  readonly problemWith: ChildOptions["problemWith"];
  readonly wholeState: RunState;
  readonly places: Places[];
  readonly resultRoom: ResultRoom;
  /** What has arrived in the inbox and is not logged yet. */
  readonly mail: InboxItem[] = [];
  readonly #conversation: Conversation;
  readonly #stop = new AbortController();
  /** Without the tools that come and go. */
  #ownToolbox: LoopHost["toolbox"] | undefined;

  constructor({ host, run, journal, epoch, feed, parent, conversation, isBackground, problemWith }: Parts) {
    this.host = host;
    this.run = run;
    this.journal = journal;
    this.epoch = epoch;
    this.feed = feed;
    this.isBackground = isBackground;
    this.parent = parent;
    this.problemWith = problemWith;
    this.wholeState = parent?.wholeState ?? journal.state;
    this.places = [new Places(Math.max(1, host.limits.parallelCalls)), ...(parent?.places ?? [])];
    const results = [...journal.state.allCalls()].map(({ outcome }) => outcome?.result);
    this.resultRoom = parent?.resultRoom ?? new ResultRoom(results, host.limits.resultBytesPerRun);
    this.#conversation = conversation;
  }

  get conversation(): Conversation {
    const { entries } = this.journal;
    const folded = this.#conversation.position - (entries[0]?.position ?? 1) + 1;
    for (const logged of entries.slice(folded)) this.#conversation.apply(logged);
    return this.#conversation;
  }

  get stopping(): AbortSignal {
    return this.#stop.signal;
  }

  stop(): void {
    this.#stop.abort();
  }

  hasMail(): boolean {
    return this.mail.length > 0;
  }

  report(callId: string, message: string): void {
    const { hidden, kind } = this.journal.state.calls.get(callId)?.part ?? {};
    // A generator's last report is its result. A step makes its reports for the user.
    this.feed.report(callId, message, hidden && kind !== "step" ? { hidden } : undefined);
  }

  async renewTools(wanted: string[]): Promise<void> {
    const own = (this.#ownToolbox ??= this.host.toolbox);
    if (!own.hasSources) return;
    const toolbox = await own.completed({ caller: this.run.caller, secrets: this.host.secrets, wanted });
    this.host = { ...this.host, toolbox };
  }

  /** Its text is its call's result and streams to nobody, but its progress reaches this run's followers. */
  child(parentCallId: string, child: ChildRun, { onlyInstructions, problemWith }: ChildOptions): ActiveRun {
    const same = this.#ownToolbox ? { ...this.host, toolbox: this.#ownToolbox } : this.host;
    const whole = this.host.subagents.get(child.state.request.agent ?? "") ?? same;
    const host = onlyInstructions ? withOnly(onlyInstructions, whole) : whole;
    const own: EventOrigin = { agent: host.id, parentCallId };
    return new ActiveRun({
      host,
      run: this.run,
      epoch: this.epoch,
      isBackground: this.isBackground,
      parent: this,
      problemWith,
      journal: new ChildJournal(this.journal, parentCallId, child),
      conversation: new Conversation(host.limits.resultCharacters),
      feed: {
        attempt: undefined,
        beginAttempt: () => {},
        stream: () => {},
        report: (callId, message, origin) => this.feed.report(callId, message, { ...own, ...origin }),
      },
    });
  }
}
