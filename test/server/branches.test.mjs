import { beforeAll, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { serve } from "../support/server.mjs";
import { buildShop } from "./shop.mjs";

let server;

beforeAll(async () => {
  server = await serve((await buildShop("tools: [read_file, write_file]\n")).folder);
});

const file = (name, text) => ({ name, mediaType: "text/plain", data: Buffer.from(text).toString("base64") });
const writing = (path, content) => ["write_file", { path, content }];

async function read(sessionId, ...paths) {
  const { toolCalls } = await server.run(calling(...paths.map((path) => ["read_file", { path }])), { sessionId });
  return toolCalls.map(({ status, result }) => (status === "ok" ? result : status));
}

test("a fork has uploads and written files as they were at its last turn", async () => {
  const sessionId = "original";
  const files = [file("price.txt", "10"), file("terms.txt", "old"), file("same.txt", "same")];
  const { runId } = await server.run(calling(writing("./notes/plan.md", "first")), { sessionId, files });
  const later = calling(writing("notes/plan.md", "second"), writing("terms.txt", "new"), writing("late.md", "late"));
  await server.run(later, { sessionId, files: [file("price.txt", "99"), file("extra.txt", "extra")] });
  await server.api(`/api/sessions/${sessionId}/fork`, { body: { runId, sessionId: "branch" } });

  const paths = ["price.txt", "terms.txt", "same.txt", "notes/plan.md", "late.md", "extra.txt"];
  expect(await read(sessionId, ...paths)).toEqual(["99", "new", "same", "second", "late", "extra"]);
  await server.api(`/api/sessions/${sessionId}`, { method: "DELETE" });
  expect(await read("branch", ...paths)).toEqual(["10", "old", "same", "first", "error", "error"]);
  await server.run(calling(writing("terms.txt", "own")), { sessionId: "branch", files: [file("price.txt", "11")] });
  expect(await read("branch", ...paths.slice(0, 4))).toEqual(["11", "own", "same", "first"]);
});

test("steering is listed until it is read, and a repeated key adds nothing, also after the end", async () => {
  const { runId, approvals } = await server.run(calling(["mail", { to: "a" }]), { sessionId: "steered" });
  const steer = async (input, key) =>
    (await server.api(`/api/runs/${runId}/steer`, { body: { input }, headers: { "idempotency-key": key } })).status;
  const session = async () => (await server.api("/api/sessions/steered")).body;
  for (const key of ["a", "a", "b"]) expect(await steer(`note ${key}`, key)).toBe(200);
  expect((await session()).runs[0].unread).toEqual(["note a", "note b"]);
  await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve" } });
  await server.ended(runId);
  expect([await steer("note a", "a"), await steer("note c", "c")]).toEqual([200, 409]);
  const { runs, messages } = await session();
  expect(runs[0].unread).toBeUndefined();
  expect(messages.filter(({ text }) => text.startsWith("note")).map(({ text }) => text)).toEqual(["note a", "note b"]);
});
