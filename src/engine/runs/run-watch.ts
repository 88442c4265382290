import { hasEnded, type RunEvent } from "../../core/api/run.ts";
import { notFound, shuttingDown } from "../../core/errors/refusals.ts";
import { EventCursor, type RunView } from "../../runtime/log/event-cursor.ts";
import type { Feed } from "../../runtime/runs/events/feed.ts";
import type { Hub } from "../../runtime/runs/events/hub.ts";
import { Heard, type News } from "../../runtime/runs/events/relay.ts";
import { isTemporaryStoreError, type RunRecord, STORE_RETRY_MS } from "../../runtime/store/store.ts";
import type { RunStore } from "../store/store.ts";

/** Looks at a run each time it may have changed, wherever it runs. */
export class RunWatch {
  readonly run: RunRecord;
  readonly #hub: Hub;
  readonly #store: RunStore;
  readonly #unwatch: () => void;
  #feed: Feed | undefined;
  /** The last reading of the store, while nothing has been logged since. */
  #stored: RunView | undefined;
  readonly #heard: Heard | undefined;
  #isStale = true;
  #hasNews = false;
  #isClosed = false;
  #hasLooked = false;
  #resume: (() => void) | undefined;

  constructor(hub: Hub, store: RunStore, run: RunRecord, wantsText = false) {
    this.#heard = wantsText && hub.relay ? new Heard() : undefined;
    this.run = run;
    this.#hub = hub;
    this.#store = store;
    this.#unwatch = hub.watch(this);
  }

  wake(): void {
    this.#feed = this.#hub.feeds.get(this.run.id) ?? this.#feed;
    this.#stored = undefined;
    this.#isStale = true;
    this.#resume?.();
  }

  hear(news: News): void {
    if (!this.#heard) return;
    this.#heard.add(news);
    this.#hasNews = true;
    this.#resume?.();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#unwatch();
    this.#resume?.();
  }

  /** The run as it is now on the first call, and after its next change on later ones. Undefined once closed. */
  async next(): Promise<RunView | undefined> {
    if (!this.#isStale && !this.#hasNews && !this.#isClosed) {
      await new Promise<void>((resolve) => {
        this.#resume = resolve;
      });
    }
    if (this.#isClosed) return undefined;
    const isFollowing = this.#hasLooked;
    this.#hasLooked = true;
    this.#isStale = this.#hasNews = false;
    const live = this.#hub.feeds.get(this.run.id);
    if (live?.stalledBy) throw live.stalledBy;
    // Only the store knows whether a waiting run has had its answer.
    if (live && live.status !== "waiting") return live;
    if (this.#feed && hasEnded(this.#feed.status)) return this.#feed;
    if (this.#hub.isClosed) throw shuttingDown();
    let stored: RunView;
    try {
      stored = this.#stored ?? (await this.#read());
    } catch (error) {
      if (!isFollowing || !isTemporaryStoreError(error)) throw error;
      // The run outlasts the outage, and so does whoever follows it.
      setTimeout(() => this.wake(), STORE_RETRY_MS).unref();
      return this.next();
    }
    if (!this.#heard || stored.status !== "running") return stored;
    return { ...stored, ...this.#heard.since(stored.entries.at(-1)?.position ?? 0) };
  }

  async #read(): Promise<RunView> {
    const stored = await this.#store.read(this.run.id);
    if (!stored) throw notFound("run");
    if (!this.#heard || stored.status !== "running") return stored;
    if (!this.#isStale) this.#stored = stored;
    this.#hub.relay?.follow(this.run);
    return stored;
  }
}

export interface EventStream {
  /**
   * The next events, or undefined after the last. The slower the reader, the more text each delta holds.
   * With `untilBlocked`, also undefined once the run is postponed, or is queued behind one that does not move.
   */
  next(untilBlocked?: boolean): Promise<RunEvent[] | undefined>;
  /** Whether `next` has given the last event. */
  isFinished(): boolean;
  close(): void;
}

export function streamEvents(hub: Hub, store: RunStore, run: RunRecord, lastEventId?: string): EventStream {
  const cursor = new EventCursor(run, lastEventId);
  const watch = new RunWatch(hub, store, run, true);
  let isBlocked = false;
  return {
    isFinished: () => cursor.isFinished,
    close: () => watch.close(),
    async next(untilBlocked) {
      while (!cursor.isFinished && !(untilBlocked && isBlocked)) {
        const view = await watch.next();
        if (!view) break;
        isBlocked = !!view.isBlocked;
        const events = cursor.advance(view);
        if (events.length) return events;
      }
      return undefined;
    },
  };
}
