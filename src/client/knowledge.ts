import type { DocumentScope, Knowledge } from "../core/api/knowledge.ts";
import { at, type Connection, unread } from "./connection.ts";

/** A `file` is the id that `upload` gave. */
export type KnowledgeClient = Knowledge<DocumentScope, string>;

export const knowledgeClient = (connection: Connection): KnowledgeClient => ({
  put: (id, json, query) => connection.json(at("knowledge", id), { method: "PUT", json, query: { ...query } }),
  get: (id, query) => connection.json(at("knowledge", id), { query: { ...query } }),
  list: ({ search, ...rest } = {}) => connection.json("/api/knowledge", { query: { ...rest, q: search } }),
  async delete(id, query) {
    await connection.send(at("knowledge", id), { method: "DELETE", query: { ...query } }, unread);
  },
});
