// Each added document starts as a shard of its own. Merging shards of like size keeps them few, and writes each passage
// only a few times over.
import type { Log } from "../../core/api/run.ts";
import { ShardWriter } from "../../core/knowledge/shard-writer.ts";
import { pacer } from "../../core/system/pacer.ts";
import type { Sql } from "../../engine/store/tables.ts";
import {
  listShards,
  liveDocuments,
  readShards,
  replaceShards,
  type ShardRow,
  SMALL,
  tenantsWithRemovals,
} from "./shard-store.ts";

const MERGED_AT_ONCE = 8;
/** In passages. A merge takes in no more shards once it has this many, and leaves alone one of half the size. */
const FULL = 16_384;
/** Changes wait for the merging once they are this far ahead of it, since every search pays for each shard. */
const MOST_UNMERGED = 256;

const sizeOf = ({ passages, removed }: ShardRow): number => passages - removed;
const tierOf = (row: ShardRow): number => Math.ceil(Math.log2(FULL / 2 / Math.max(1, sizeOf(row))) / 3);

/** Each group of shards is to become one. */
function mergesDue(rows: ShardRow[]): ShardRow[][] {
  const due: ShardRow[][] = [];
  const tiers = new Map<number, { rows: ShardRow[]; size: number }>();
  for (const row of rows.filter((each) => sizeOf(each) < FULL / 2)) {
    const tier = tiers.get(tierOf(row)) ?? { rows: [], size: 0 };
    tiers.set(tierOf(row), tier);
    tier.rows.push(row);
    tier.size += sizeOf(row);
    if (tier.size < FULL) continue;
    due.push(tier.rows);
    tiers.delete(tierOf(row));
  }
  for (const { rows } of tiers.values()) {
    if (rows.length >= MERGED_AT_ONCE) due.push(rows);
    // A larger shard keeps a removed document until the next sweep, or replacing many would write it again for each.
    else due.push(...rows.flatMap((row) => (row.removed && sizeOf(row) <= SMALL ? [[row]] : [])));
  }
  return due;
}

/** Merges shards, and takes the words of removed documents out of them. Any process may, also several at once. */
export class Upkeep {
  readonly #db: Sql;
  readonly #log: Log;
  /** By tenant, and undefined for the sweep. */
  readonly #waiting = new Map<string | undefined, Promise<void>>();
  #last: Promise<void> = Promise.resolve();
  #unmerged = 0;
  #isStopping = false;

  constructor(db: Sql, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  /** Sets off `tidy`, and waits for it only if that has fallen behind. */
  async noticeChange(tenant: string): Promise<void> {
    const tidied = this.tidy(tenant);
    if (++this.#unmerged > MOST_UNMERGED) await tidied;
  }

  /** It never rejects. */
  tidy(tenant: string): Promise<void> {
    return this.#inTurn(tenant, async () => {
      this.#unmerged = 0;
      const due = mergesDue(await listShards(this.#db, [tenant]));
      for (const rows of due) if (!this.#isStopping) await this.#merge(tenant, rows);
      if (due.length) void this.tidy(tenant);
    });
  }

  /** Writes again every shard that holds a removed document. It never rejects. */
  sweep(): Promise<void> {
    return this.#inTurn(undefined, async () => {
      for (const row of await listShards(this.#db, await tenantsWithRemovals(this.#db)))
        if (row.removed && !this.#isStopping) await this.#merge(row.tenant, [row]);
    });
  }

  /** Lets the merge under way finish. The rest is left to the next change or sweep. */
  stop(): Promise<void> {
    this.#isStopping = true;
    return this.#last;
  }

  #inTurn(key: string | undefined, work: () => Promise<void>): Promise<void> {
    const waiting = this.#waiting.get(key);
    if (waiting) return waiting;
    this.#last = this.#last
      .then(() => (this.#waiting.delete(key) && !this.#isStopping ? work() : undefined))
      .catch((error: unknown) => this.#log.warn("The index of added documents could not be tidied.", { error }));
    this.#waiting.set(key, this.#last);
    return this.#last;
  }

  async #merge(tenant: string, rows: ShardRow[]): Promise<void> {
    const ids = rows.map(({ id }) => id);
    const live = await liveDocuments(this.#db, ids);
    const shards = await readShards(this.#db, ids);
    const writer = new ShardWriter();
    const pause = pacer();
    for (const id of ids) {
      const [shard, names] = [shards.get(id), live.get(id)];
      if (!shard || !names) return;
      await writer.addFrom(shard, names, pause);
    }
    await replaceShards(this.#db, tenant, ids, { data: writer.encode(), passages: writer.passages });
  }
}
