import type { DocumentScope, Knowledge } from "../../core/api/knowledge.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { checkId, notFound } from "../../core/errors/refusals.ts";
import { checkLimit, readPage } from "../../engine/pages.ts";
import type { Store } from "../../engine/store/store.ts";
import { type Caller, reachOf } from "../../runtime/access/rules.ts";
import { deleteDocument, getDocument, listDocuments, storeDocument } from "./document-store.ts";
import type { HybridRanking } from "./hybrid.ts";
import { indexDocument } from "./new-document.ts";
import type { Upkeep } from "./upkeep.ts";

const PAGE_SIZE = 100;
const LARGEST_PAGE = 1000;

/** Whose documents are meant. Empty for those of no tenant. */
function tenantOf(caller: Caller, { tenant }: DocumentScope): string {
  const reach = reachOf(caller);
  if (reach.of === "owner")
    throw new AgentfoldError("forbidden", "Only an admin with a credential may manage documents.");
  checkId("tenant", tenant);
  if (reach.of === "all") return tenant ?? "";
  if ((tenant ?? reach.tenant) === reach.tenant) return reach.tenant;
  throw new AgentfoldError("forbidden", "An admin of a tenant may manage only that tenant's documents.");
}

/** Added documents, for the routes and the library. */
export function manageDocuments(
  store: Store,
  upkeep: Upkeep,
  hybrid: HybridRanking | undefined,
): (caller: Caller) => Knowledge {
  const { sql } = store;
  return (caller) => {
    function tenantFor(id: string, scope: DocumentScope = {}): string {
      const tenant = tenantOf(caller, scope);
      checkId("A document's id", id ?? "");
      return tenant;
    }
    return {
      async put(id, given, scope) {
        const tenant = tenantFor(id, scope);
        for (;;) {
          const { warnings, ...document } = await indexDocument(store, { caller, tenant, id }, given);
          await hybrid?.embedDocument(sql, tenant, document);
          const info = await storeDocument(sql, tenant, document);
          if (!info) continue;
          await upkeep.noticeChange(tenant);
          return { ...info, warnings };
        }
      },
      async get(id, scope) {
        const document = await getDocument(sql, tenantFor(id, scope), id);
        if (!document) throw notFound("document");
        return document;
      },
      async list({ search = "", cursor = "", limit = PAGE_SIZE, ...scope } = {}) {
        const tenant = tenantOf(caller, scope);
        checkLimit(limit, LARGEST_PAGE);
        const { items, ...more } = await readPage(
          limit,
          (count) => listDocuments(sql, tenant, { search: search.trim(), after: cursor, limit: count }),
          ({ id }) => id,
        );
        return { documents: items, ...more };
      },
      async delete(id, scope) {
        const tenant = tenantFor(id, scope);
        if (!(await deleteDocument(sql, tenant, id))) throw notFound("document");
        await upkeep.tidy(tenant);
        await sql.eraseHistory();
      },
    };
  };
}
