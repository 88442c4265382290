import * as z from "zod/mini";
import type { Knowledge, NewDocument } from "../../core/api/knowledge.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { PAGE, type Route, route, type Schemas } from "../../server/route.ts";
import { FileReference, fromBase64 } from "../../server/run-routes.ts";

const tenant = z.optional(z.string());
const query = z.strictObject({ tenant });
const LABELS = { title: z.optional(z.string()), roles: z.optional(z.array(z.string())) };

function fileOf(given: z.infer<typeof FileReference> | undefined): NewDocument["file"] {
  if (typeof given !== "object") return given;
  return "id" in given ? given.id : { ...given, data: fromBase64(given.data) };
}

function schemas(): Schemas {
  const info = {
    id: z.string(),
    ...LABELS,
    fileName: z.optional(z.string()),
    passages: z.int(),
    updatedAt: z.string(),
  };
  return {
    DocumentPage: z.object({ documents: z.array(z.object(info)), next: z.optional(z.string()) }),
    Document: z.object({ ...info, text: z.string() }),
    StoredDocument: z.object({ ...info, warnings: z.array(z.string()) }),
  };
}

export const knowledgeRoutes = (documentsFor: (caller: Caller) => Promise<Knowledge>): Route[] => [
  route({
    method: "GET",
    path: "/api/knowledge",
    summary: "For admins: your tenant's added documents, by id. `q` is text that the id or the title holds.",
    query: z.strictObject({ ...PAGE, q: z.optional(z.string()), tenant }),
    replies: { 200: ["DocumentPage"] },
    schemas,
    handle: async ({ caller, query: { q, ...rest } }) => ({
      json: await (await documentsFor(caller)).list({ ...rest, search: q }),
    }),
  }),
  route({
    method: "GET",
    path: "/api/knowledge/:id",
    summary: "For admins: an added document, with its text.",
    query,
    replies: { 200: ["Document"] },
    schemas,
    handle: async ({ caller, id, query }) => ({ json: await (await documentsFor(caller)).get(id, query) }),
  }),
  route({
    method: "PUT",
    path: "/api/knowledge/:id",
    summary:
      "For admins: add or replace a document, from `text` or from a `file`. With `roles`, only their holders find it. Left out, the earlier roles stay.",
    query,
    body: z.strictObject({ text: z.optional(z.string()), file: z.optional(FileReference), ...LABELS }),
    replies: { 200: ["StoredDocument"] },
    schemas,
    async handle({ caller, id, query, body }) {
      const file = fileOf(body.file);
      return { json: await (await documentsFor(caller)).put(id, { ...body, file } as NewDocument, query) };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/knowledge/:id",
    summary: "For admins: delete an added document.",
    query,
    replies: { 204: [] },
    async handle({ caller, id, query }) {
      await (await documentsFor(caller)).delete(id, query);
      return { status: 204 };
    },
  }),
];
