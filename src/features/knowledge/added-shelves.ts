import { Shard } from "../../core/knowledge/shard.ts";
import type { Sql } from "../../engine/store/tables.ts";
import type { AudienceOf } from "./access.ts";
import { type ListedShard, listWithSmall, liveDocuments, readShards } from "./shard-store.ts";
import { Shelf } from "./shelf.ts";

/** A tenant's shards leave memory when nobody has searched them for this long. */
const KEPT_MS = 30 * 60_000;

interface Kept {
  removed: number;
  /** Undefined if the shard was gone by the time that it was read. */
  shelf: Promise<Shelf | undefined>;
  usedAt: number;
}

/** This process's copies of the shards of added documents. Each search asks the store which there are, so none is ever stale. */
export class AddedShelves {
  readonly #db: Sql;
  readonly #audienceOf: AudienceOf;
  readonly #kept = new Map<string, Map<string, Kept>>();

  constructor(db: Sql, audienceOf: AudienceOf) {
    this.#db = db;
    this.#audienceOf = audienceOf;
  }

  async of(tenants: string[]): Promise<Shelf[]> {
    for (;;) {
      const known = tenants.flatMap((tenant) => [...(this.#kept.get(tenant)?.keys() ?? [])]);
      const rows = await listWithSmall(this.#db, tenants, known);
      const shelves: (Shelf | undefined)[] = [];
      // In turn, since each may be megabytes that the database's driver holds more than once.
      for (const row of rows) shelves.push(await this.#shelfOf(row));
      const listed = new Set(rows.map(({ id }) => id));
      for (const tenant of tenants) this.#forget(tenant, (id) => !listed.has(id));
      // Otherwise a merge has moved documents to a shard that is not on this list.
      if (shelves.every((shelf) => shelf !== undefined)) return shelves;
    }
  }

  forgetUnused(): void {
    for (const tenant of this.#kept.keys()) this.#forget(tenant, (_id, { usedAt }) => usedAt < Date.now() - KEPT_MS);
  }

  #forget(tenant: string, isDone: (id: string, kept: Kept) => boolean): void {
    const ofTenant = this.#kept.get(tenant);
    for (const [id, kept] of ofTenant ?? []) if (isDone(id, kept)) ofTenant?.delete(id);
    if (!ofTenant?.size) this.#kept.delete(tenant);
  }

  async #shelfOf(row: ListedShard): Promise<Shelf | undefined> {
    const { id, tenant, removed } = row;
    const ofTenant = this.#kept.get(tenant) ?? new Map<string, Kept>();
    const before = ofTenant.get(id);
    const shelf = before?.removed === removed ? before.shelf : this.#read(row, before);
    this.#kept.set(tenant, ofTenant.set(id, { removed, shelf, usedAt: Date.now() }));
    let found: Shelf | undefined;
    try {
      found = await shelf;
    } finally {
      if (!found) ofTenant.delete(id);
    }
    return found;
  }

  async #read({ id, tenant, removed, data }: ListedShard, before: Kept | undefined): Promise<Shelf | undefined> {
    const shard = data ? new Shard(data) : ((await before?.shelf)?.shard ?? (await readShards(this.#db, [id])).get(id));
    const live = removed ? (await liveDocuments(this.#db, [id])).get(id) : undefined;
    return shard && (live || !removed) ? new Shelf(shard, this.#audienceOf, { tenant, live }) : undefined;
  }
}
