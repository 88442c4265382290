import type { Knowledge } from "../../core/api/knowledge.ts";
import type { Log } from "../../core/api/run.ts";
import type { Store } from "../../engine/store/store.ts";
import { type Caller, callerOf } from "../../runtime/access/rules.ts";
import type { ServingFeature } from "../../server/route.ts";
import type { AddedShelves } from "./added-shelves.ts";
import type { HybridRanking } from "./hybrid.ts";
import { knowledgeRoutes } from "./routes.ts";
import { Upkeep } from "./upkeep.ts";

const SWEEP_MS = 60_000;

/** What lets admins add documents to a running agent. */
export function serveDocuments(store: Store, log: Log, shelves: AddedShelves, hybrid?: HybridRanking): ServingFeature {
  const upkeep = new Upkeep(store.sql, log);
  let loading: Promise<(caller: Caller) => Knowledge> | undefined;
  async function documentsFor(caller: Caller): Promise<Knowledge> {
    loading ??= import("./documents.ts").then(({ manageDocuments }) => manageDocuments(store, upkeep, hybrid));
    return (await loading)(caller);
  }
  let timer: NodeJS.Timeout | undefined;
  function sweep(): void {
    shelves.forgetUnused();
    void upkeep.sweep();
  }
  return {
    routes: knowledgeRoutes(documentsFor),
    methods: {
      knowledge: {
        put: async (id, document, options) => (await documentsFor(callerOf(options?.user))).put(id, document, options),
        get: async (id, options) => (await documentsFor(callerOf(options?.user))).get(id, options),
        list: async (options) => (await documentsFor(callerOf(options?.user))).list(options),
        delete: async (id, options) => (await documentsFor(callerOf(options?.user))).delete(id, options),
      },
    },
    background: () => ({
      start() {
        timer = setInterval(sweep, SWEEP_MS).unref();
      },
      stop: async () => clearInterval(timer),
    }),
    drain: () => upkeep.stop(),
  };
}
