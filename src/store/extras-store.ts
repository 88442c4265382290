import type { RunExtras } from "../core/api/run.ts";
import type { ExtrasStore } from "../engine/store/store.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import type { Database } from "./database.ts";

export const createExtrasStore = (db: Database): ExtrasStore => ({
  async ofRuns(runIds) {
    const all = new Map<string, RunExtras>();
    for (const { extrasOf } of FEATURE_TABLES)
      if (extrasOf && runIds.length)
        for (const [id, extras] of await extrasOf(db, runIds)) all.set(id, { ...all.get(id), ...extras });
    return all;
  },
  ofStats: async (reach, from) =>
    Object.assign({}, ...(await Promise.all(FEATURE_TABLES.map(({ statsOf }) => statsOf?.(db, reach, from))))),
});
