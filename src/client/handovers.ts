import type { Handovers } from "../core/api/handover.ts";
import { at, type Connection, unread } from "./connection.ts";

export const handoverClient = (connection: Connection): Handovers => ({
  list: (query) => connection.json("/api/handovers", { query }),
  read: (id, query) => connection.json(at("sessions", id, "/messages"), { query }),
  reply: (id, text, { owner, idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-") } = {}) =>
    connection.json(at("sessions", id, "/messages"), {
      method: "POST",
      json: { text },
      query: { owner },
      headers: { "idempotency-key": idempotencyKey },
    }),
  async release(id, query) {
    await connection.send(at("sessions", id, "/release"), { method: "POST", query }, unread);
  },
});
