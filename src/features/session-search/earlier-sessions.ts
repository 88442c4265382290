import { LRUCache } from "lru-cache";
import { type View, wholeView } from "../../core/knowledge/hits.ts";
import { LONGEST_QUERY } from "../../core/knowledge/ranking.ts";
import { Shard } from "../../core/knowledge/shard.ts";
import { FILLERS, fold, wordsOf } from "../../core/text/words.ts";
import type { SessionRecord, Store } from "../../engine/store/store.ts";
import { ownReach } from "../../runtime/access/rules.ts";
import { readStanding } from "../../runtime/log/replaced-turns.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { exchangesIn, SPOKEN } from "./exchanges.ts";
import { indexSession } from "./session-index.ts";

const LATEST = 200;
/** Of the sessions before those, the store's index picks this many by the query's words. */
const OLDER = 100;
const MOST_WORDS = 12;
const FILLER_WORDS = new Set(FILLERS.split(" "));
const KEPT_BYTES = 64 * 1024 * 1024;
const KEPT_MS = 10 * 60_000;
/** A run that ends within a second does not mark its session as changed again. */
const SETTLED_MS = 2000;
const READS_AT_ONCE = 8;

export interface SessionView extends View {
  session: SessionRecord;
}

/** Finds the sessions that a search ranks, and keeps their shards for the next. */
export class EarlierSessions {
  readonly #store: Store;
  readonly #kept = new LRUCache<string, Buffer>({
    maxSize: KEPT_BYTES,
    sizeCalculation: ({ length }) => length + 200,
    ttl: KEPT_MS,
    ttlAutopurge: true,
  });

  constructor(store: Store) {
    this.#store = store;
  }

  /** The store is asked each time, so a deleted session is never among them. */
  async viewsFor(run: RunRecord, query: string, signal: AbortSignal): Promise<SessionView[]> {
    const latest = await this.#store.sessions.list({ reach: ownReach(run.caller), limit: LATEST });
    const older = latest.length === LATEST ? await this.#matching(run, query, latest.at(-1)) : [];
    const sessions = [...older, ...latest].filter(({ key }) => key !== run.session);
    const views: SessionView[] = [];
    let bytes = 0;
    for (let from = 0; from < sessions.length && bytes < KEPT_BYTES; from += READS_AT_ONCE) {
      signal.throwIfAborted();
      const some = sessions.slice(from, from + READS_AT_ONCE);
      for (const [index, data] of (await Promise.all(some.map((each) => this.#indexOf(each)))).entries()) {
        bytes += data.length;
        views.push({ ...wholeView(new Shard(data)), session: some[index] as SessionRecord });
      }
    }
    // Among equal passages, the later one comes first.
    return views.sort((a, b) => b.session.updatedAt - a.session.updatedAt);
  }

  /** Those with the rarest of the query's words. */
  async #matching({ caller }: RunRecord, query: string, before: SessionRecord | undefined): Promise<SessionRecord[]> {
    const segments = new Intl.Segmenter("en", { granularity: "word" }).segment(fold(query.slice(0, LONGEST_QUERY)));
    const words = [...segments].flatMap(({ segment }) => wordsOf(segment)).filter((word) => !FILLER_WORDS.has(word));
    const found = new Map<number, { session: SessionRecord; score: number }>();
    for (const search of [...new Set(words)].slice(0, MOST_WORDS)) {
      const sessions = await this.#store.sessions.list({ reach: ownReach(caller), search, before, limit: OLDER * 5 });
      const rarity = Math.log(1 + (OLDER * 5) / sessions.length);
      for (const session of sessions)
        found.set(session.key, { session, score: (found.get(session.key)?.score ?? 0) + rarity });
    }
    const best = [...found.values()].sort((a, b) => b.score - a.score).slice(0, OLDER);
    return best.map(({ session }) => session);
  }

  async #indexOf({ key, createdAt, updatedAt }: SessionRecord): Promise<Buffer> {
    const { log, generation } = this.#store;
    const name = `${generation()} ${key} ${createdAt} ${updatedAt}`;
    const known = this.#kept.get(name);
    if (known) return known;
    const isSettled = Date.now() - updatedAt > SETTLED_MS;
    const data = await indexSession(exchangesIn(readStanding((types = [...SPOKEN]) => log.read(key, { types }))));
    if (isSettled) this.#kept.set(name, data);
    return data;
  }
}
