// Rows at the default limits. Each prepares, and gives the work to watch. Later ones use the session that the first makes.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { finished } from "node:stream/promises";
import { mcpRequest, webhookRequest } from "../full-agent/client.mjs";
import { startWorkflow } from "./fill.mjs";

const MIB = 1024 * 1024;
const LINE = "2030-01-02 a line of a log that somebody pasted. ";

const textOf = (bytes) => `Thanks ${LINE.repeat(bytes / LINE.length - 1)}`;
const LONGEST = textOf(8 * MIB);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const send = async (client, ...request) => finished((await client.open(...request)).resume());
const refused = (...request) => assert.rejects(send(...request), ({ status }) => status === 400 || status === 413);
const plain = (user, route, body) => (it) => () => send(it[user], route, body);
const posting =
  (route, bodyOf, how = send) =>
  ({ owner }) => {
    const body = bodyOf();
    return () => how(owner, route, body);
  };

export const extremes = (messages) => ({
  [`POST /api/runs, ${messages} messages of 8 MiB in one session`]:
    ({ owner }) =>
    async () => {
      for (let sent = 0; sent < messages; sent++)
        await send(owner, "POST /api/runs", { input: LONGEST, sessionId: "heavy" });
    },
  "GET /api/sessions/{id}, that session": plain("owner", "GET /api/sessions/heavy"),
  "GET /api/sessions/{id}/export, that session": plain("owner", "GET /api/sessions/heavy/export?format=markdown"),
  "GET /api/chat/{id}, that session": plain("owner", "GET /api/chat/heavy"),
  "GET /api/runs, that session": plain("admin", "GET /api/runs"),
  "POST /api/sessions/{id}/fork, that session": plain("owner", "POST /api/sessions/heavy/fork", { sessionId: "twin" }),
  "POST /api/runs, in that session's fork": plain("owner", "POST /api/runs", { input: "Thanks", sessionId: "twin" }),
  "DELETE /api/sessions/{id}, that session's fork": plain("owner", "DELETE /api/sessions/twin"),
  "POST /api/runs, 10 messages of 8 MiB at once":
    ({ owner }) =>
    () =>
      Promise.all(times(10, () => send(owner, "POST /api/runs", { input: LONGEST }))),
  "POST /api/runs, a message of 30 MiB": posting("POST /api/runs", () => ({ input: textOf(30 * MIB) }), refused),
  "POST /api/runs, a file of 23 MiB": posting("POST /api/runs", () => ({
    input: "Thanks",
    files: [{ name: "a.bin", mediaType: "application/octet-stream", data: randomBytes(23 * MIB).toString("base64") }],
  })),
  "POST /api/runs, 990,000 keys": posting(
    "POST /api/runs",
    () => Object.fromEntries(times(990_000, (n) => [`k${n}`, 1])),
    refused,
  ),
  "POST /v1/chat/completions, 990,000 keys in 20 objects": posting("POST /v1/chat/completions", () => ({
    model: "desk",
    messages: [{ role: "user", content: "Thanks" }],
    more: times(20, (part) => Object.fromEntries(times(49_500, (n) => [`k${part}_${n}`, 1]))),
  })),
  "POST /v1/chat/completions, 20,000 messages": posting("POST /v1/chat/completions", () => ({
    model: "desk",
    messages: times(20_000, () => ({ role: "user", content: "Thanks" })),
  })),
  "POST /mcp/{id}, 30 MiB":
    ({ owner }) =>
    () =>
      send(owner, ...mcpRequest("tools/list", { padding: textOf(30 * MIB) })),
  "POST /gateways/{id}, a message of 8 MiB":
    ({ other }) =>
    () =>
      send(other, ...webhookRequest("longest", { sender: "longest", text: LONGEST })),
  "PUT /api/knowledge/{id}, the longest document": ({ admin }) => {
    const text = times(40_000, (n) => `# Part p${n}\n\n${LINE.repeat(3)}frame f${n}`).join("\n\n");
    return () => send(admin, "PUT /api/knowledge/longest", { text });
  },
  "GET /api/knowledge/{id}, that document": plain("admin", "GET /api/knowledge/longest"),
  "POST /api/runs, a search of that document": plain("owner", "POST /api/runs", { input: "Task search a1" }),
  "DELETE /api/knowledge/{id}, that document": plain("admin", "DELETE /api/knowledge/longest"),
  async "POST /api/signals, 8 MiB"({ admin }) {
    await startWorkflow(admin, "awaitPayment", { order: "longest", tellsBank: false }, "waiting");
    return () => send(admin, "POST /api/signals", { key: "longest", value: LONGEST });
  },
  async "POST /api/sessions/{id}/messages, 8 MiB"({ owner, admin }) {
    await owner.call("POST /api/runs", { input: "Task handover a1", sessionId: "longest" });
    return () => send(admin, "POST /api/sessions/longest/messages", { text: LONGEST });
  },
  "POST /api/files, 32 MiB": posting("POST /api/files?name=a.bin", () => randomBytes(32 * MIB)),
  async "POST /api/files, a form of 31 MiB"({ owner }) {
    const form = new FormData();
    form.set("file", new Blob([randomBytes(31 * MIB)]), "a.bin");
    const encoded = new Response(form);
    const body = Buffer.from(await encoded.arrayBuffer());
    return () => send(owner, "POST /api/files", body, { "content-type": encoded.headers.get("content-type") });
  },
  async "GET /api/files/{id}, 32 MiB"({ owner }) {
    const { id } = await owner.call("POST /api/files?name=a.bin", randomBytes(32 * MIB));
    return () => send(owner, `GET /api/files/${id}`);
  },
});
