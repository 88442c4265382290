import type { Entry } from "../../runtime/log/entries.ts";
import type { ChildRun, RunState } from "../../runtime/log/run-state.ts";
import { Conversation } from "../../runtime/model/conversation.ts";
import type { Closing, Journal } from "../../runtime/runs/journal.ts";
import type { Committed } from "../../runtime/store/store.ts";

/** Keeps a subagent's run inside its parent's log, so that whatever is true of that log is true of the child. */
export class ChildJournal implements Journal {
  readonly state: RunState;
  readonly #parent: Journal;
  readonly #callId: string;
  readonly #entries: Entry[];
  readonly #conversation: Conversation;

  constructor(parent: Journal, callId: string, { state, entries }: ChildRun, resultLimit: number) {
    this.state = state;
    this.#parent = parent;
    this.#callId = callId;
    this.#entries = entries;
    this.#conversation = new Conversation(resultLimit);
  }

  /** The parent's state adds to the entries, also those that came through its inbox. */
  get conversation(): Conversation {
    const conversation = this.#conversation;
    for (const entry of this.#entries.slice(conversation.position))
      conversation.apply({ position: conversation.position + 1, at: 0, entry });
    return conversation;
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
    throw new Error("A subagent has no inbox of its own.");
  }

  commit(durable?: boolean): Promise<void> {
    return this.#parent.commit(durable);
  }

  /** Only the outermost run waits, once all its calls do. */
  async close(entry: Closing): Promise<Committed> {
    if (entry.type === "run.ended") this.record(entry);
    return { inbox: [], isClosed: true, hasMore: false };
  }

  async history(): Promise<Entry[]> {
    return this.#entries;
  }
}
