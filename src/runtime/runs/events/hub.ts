import { UnderWay } from "../../../core/system/under-way.ts";
import type { Logged } from "../../log/entries.ts";
import type { RunRecord, SessionKey } from "../../store/store.ts";
import { type Audience, Feed } from "./feed.ts";
import type { News, Relay } from "./relay.ts";

export interface Watcher {
  run: RunRecord;
  wake(): void;
  hear(news: News): void;
}

/** Connects the runs that this process works on with those who follow them. */
export class Hub implements Audience {
  readonly feeds = new UnderWay<Feed>();
  isClosed = false;
  /** Set if other machines share the store. */
  relay: Relay | undefined;
  observer: Audience["observer"];
  readonly #watchers = new Map<SessionKey, Set<Watcher>>();
  readonly #onWatched: (isWatched: boolean) => void;

  constructor(onWatched: (isWatched: boolean) => void) {
    this.#onWatched = onWatched;
  }

  open(run: RunRecord, entries: Logged[]): Feed {
    const feed = new Feed(this, run, entries);
    this.feeds.add(feed, run.id);
    if (entries.length === 1) this.observer?.(feed, entries);
    this.wake(run.session, run.id);
    return feed;
  }

  drop(feed: Feed): void {
    if (this.feeds.get(feed.run.id) === feed) this.feeds.delete(feed.run.id);
    this.wake(feed.run.session, feed.run.id);
  }

  watch(watcher: Watcher): () => void {
    const { session } = watcher.run;
    if (!this.#watchers.size) this.#onWatched(true);
    const watchers = this.#watchers.get(session) ?? new Set();
    this.#watchers.set(session, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && !watchers.size) this.#watchers.delete(session);
      if (!this.#watchers.size) this.#onWatched(false);
    };
  }

  /** Wakes the followers of one run, or of all the session's runs. */
  wake(session: SessionKey, runId?: string): void {
    for (const watcher of this.#watchers.get(session) ?? []) if (!runId || watcher.run.id === runId) watcher.wake();
  }

  tell(news: News): void {
    for (const watcher of this.#watchers.get(news.session) ?? []) if (watcher.run.id === news.runId) watcher.hear(news);
  }

  wakeAll(): void {
    for (const session of this.#watchers.keys()) this.wake(session);
  }
}
