import type { Entry, Logged } from "../log/entries.ts";
import type { ChildRun, RunState } from "../log/run-state.ts";
import type { Committed } from "../store/store.ts";
import type { Closing, LoopJournal } from "./session-journal.ts";

/** Keeps a child run inside its parent's log, so that whatever is true of that log is true of the child. */
export class ChildJournal implements LoopJournal {
  readonly state: RunState;
  /** The parent's state adds to these, also what came through its inbox. */
  readonly entries: readonly Logged[];
  readonly #parent: LoopJournal;
  readonly #callId: string;

  constructor(parent: LoopJournal, callId: string, { state, entries }: ChildRun) {
    this.state = state;
    this.entries = entries;
    this.#parent = parent;
    this.#callId = callId;
  }

  get isAbandoned(): boolean {
    return this.#parent.isAbandoned;
  }

  set isAbandoned(isAbandoned: boolean) {
    this.#parent.isAbandoned = isAbandoned;
  }

  record(entry: Entry): void {
    this.#parent.record({ type: "delegated", callId: this.#callId, entry });
  }

  drain(): never {
    throw new Error("A child run has no inbox of its own.");
  }

  commit(durable?: boolean): Promise<void> {
    return this.#parent.commit(durable);
  }

  commitSoon(withinMs?: number): void {
    this.#parent.commitSoon(withinMs);
  }

  expire(waitId: string): Promise<void> {
    return this.#parent.expire(waitId);
  }

  collectMail(): Promise<void> {
    return this.#parent.collectMail();
  }

  /** Only the outermost run waits, once all its calls do. */
  async close(entry: Closing): Promise<Committed> {
    if (entry.type === "run.ended") this.record(entry);
    return { inbox: [], isClosed: true, hasMore: false };
  }

  history(): Logged[] {
    return [...this.entries];
  }
}
