import { setTimeout as sleep } from "node:timers/promises";
import type { Entry, Logged, RunEnded } from "../log/entries.ts";
import type { Journal } from "../log/journal.ts";
import { RunState } from "../log/run-state.ts";
import {
  type Commit,
  type Committed,
  type InboxItem,
  isTemporaryStoreError,
  type Lease,
  STORE_RETRY_MS,
  SUSPECT_CRASHES,
} from "../store/store.ts";
import type { Feed } from "./events/feed.ts";
import type { LoopHost } from "./host.ts";

/** How often a batch may fail while the store takes other writes. */
const REFUSALS = 3;

type JournalHost = Pick<LoopHost, "store" | "log" | "telemetry">;

const emptyBatch = (): Commit => ({ entries: [], drained: [], durable: false });

/** What a run's loop needs of its journal besides. A child run's hands each entry up to its parent's. */
export interface LoopJournal extends Journal {
  /** Logs something that has arrived in the inbox. */
  drain(item: InboxItem): void;
  expire(waitId: string): Promise<void>;
  /** Commits even if nothing has been recorded, since each commit brings the inbox back. */
  collectMail(): Promise<void>;
  /** Ends the run or leaves it waiting, unless something has arrived in the inbox. */
  close(entry: Closing): Promise<Committed>;
}

export type Closing = RunEnded | { type: "run.waiting" };

/** The one writer of a session's log while its lease lasts. Followers see an entry only once it is committed. */
export class SessionJournal implements LoopJournal {
  readonly state: RunState;
  readonly entries: Logged[];
  /** Whether anything has been committed under this lease. */
  hasProgressed = false;
  isAbandoned = false;
  readonly #host: JournalHost;
  readonly #lease: Lease;
  readonly #feed: Feed;
  readonly #onCommitted: (committed: Committed) => void;
  #batch = emptyBatch();
  #batchDone: Promise<Committed> | undefined;
  #soon: NodeJS.Immediate | undefined;
  #later: NodeJS.Timeout | undefined;
  #lastCommit: Promise<unknown> = Promise.resolve();

  constructor(host: JournalHost, lease: Lease, feed: Feed, onCommitted: (committed: Committed) => void) {
    this.#host = host;
    this.#lease = lease;
    this.#feed = feed;
    this.#onCommitted = onCommitted;
    this.state = RunState.of(feed.entries);
    this.entries = [...feed.entries];
    if (this.entries.length === 1) this.#recordConsulted((this.entries[0] as Logged).entry);
  }

  record(entry: Entry): void {
    const logged = this.#next(entry);
    this.#apply(logged);
    this.#batch.entries.push(logged);
  }

  drain(item: InboxItem): void {
    this.record(item.entry);
    this.#recordConsulted(item.entry);
    this.#batch.drained.push(item.id);
  }

  async commit(durable = false): Promise<void> {
    if (!this.#batch.entries.length && !durable) await this.#lastCommit;
    else {
      this.#batch.durable ||= durable;
      await this.#send();
    }
  }

  commitSoon(withinMs?: number): void {
    if (withinMs) this.#later ??= setTimeout(this.#commitUnasked, withinMs);
    else this.#soon ??= setImmediate(this.#commitUnasked);
  }

  close(entry: Closing): Promise<Committed> {
    this.#batch.closing = this.#next(entry);
    return this.#send();
  }

  async expire(waitId: string): Promise<void> {
    // Through the inbox, where it cannot overtake a person's decision.
    await this.#host.store.approvals.resolve({ type: "wait.resolved", id: waitId, outcome: "expired", at: Date.now() });
  }

  async collectMail(): Promise<void> {
    await this.#send();
  }

  history(): AsyncIterable<Logged> {
    return this.#host.store.log.read(this.#lease.session);
  }

  #recordConsulted(entry: Entry): void {
    if ("consulted" in entry) for (const each of entry.consulted ?? []) this.record(each);
  }

  #next(entry: Entry): Logged {
    return { position: (this.entries.at(-1)?.position ?? 0) + 1, at: Date.now(), entry };
  }

  #apply(logged: Logged): void {
    this.state.apply(logged.entry, logged.at);
    this.entries.push(logged);
  }

  readonly #commitUnasked = (): void => {
    this.#stopWaiting();
    // Whoever commits next hears of a failure.
    if (!this.isAbandoned) this.commit().catch(() => {});
  };

  #stopWaiting(): void {
    clearImmediate(this.#soon);
    clearTimeout(this.#later);
    this.#soon = this.#later = undefined;
  }

  #send(): Promise<Committed> {
    this.#stopWaiting();
    this.#batchDone ??= this.#lastCommit.then(() => {
      const batch = this.#batch;
      this.#batch = emptyBatch();
      this.#batchDone = undefined;
      if (batch.closing?.entry.type === "run.ended")
        batch.measures = this.#host.telemetry.measuresOf(this.entries, batch.closing);
      return this.#store(batch);
    });
    this.#lastCommit = this.#batchDone;
    return this.#batchDone;
  }

  async #store(batch: Commit): Promise<Committed> {
    const committed = await this.#storeWhenPossible(batch);
    this.hasProgressed = true;
    const closing = committed.isClosed ? batch.closing : undefined;
    if (closing) this.#apply(closing);
    if (closing?.entry.type === "run.ended") this.#feed.finalState = this.state;
    this.#feed.publish(closing ? [...batch.entries, closing] : batch.entries);
    this.#onCommitted(committed);
    return committed;
  }

  /** A full disk must not lose the result of a tool that has already acted, so the batch waits for room. */
  async #storeWhenPossible(batch: Commit): Promise<Committed> {
    const { runs, workspaces, largeUploads } = this.#host.store;
    for (let failures = 0, refusals = 0; ; failures++) {
      try {
        // First, so that no stored result speaks of a file that another machine would not find.
        if (workspaces.push && this.#lease.crashes <= SUSPECT_CRASHES) await workspaces.push(this.#lease, batch);
        await largeUploads.settle(this.#lease, !!batch.closing);
        return await runs.commit(this.#lease, batch);
      } catch (error) {
        if (!isTemporaryStoreError(error) || this.isAbandoned || refusals === REFUSALS) throw error;
        if (!failures) this.#host.log.error(error.message, { code: error.code, runId: this.#lease.run.id });
        if (error.code === "storage-full") this.#feed.stall(error);
        else if (await runs.commit(this.#lease, emptyBatch()).catch(() => false)) refusals++;
        await sleep(STORE_RETRY_MS);
      }
    }
  }
}
