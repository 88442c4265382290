import { randomUUID } from "node:crypto";
import { getRequestListener } from "@hono/node-server";
import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { createTokens } from "../server/shop.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { serve } from "../support/server.mjs";
import { buildWith, callOne, listening } from "./support.mjs";

const said = (text) => ({ content: [{ type: "text", text }] });

/** On the 1.x SDK, with sessions that a restart forgets. */
async function startOld(calls, port) {
  const sessions = new Map();
  const old = await listening(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (created) => sessions.set(created, transport),
    });
    const server = new OldServer({ name: "old", version: "1" });
    server.registerTool("count", {}, () => said(String(calls.push("count"))));
    server.registerTool("hang", {}, ({ signal }) => {
      calls.push("hang");
      signal.addEventListener("abort", () => calls.push("aborted"));
      return new Promise(() => {});
    });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }, port);
  return { ...old, forget: () => sessions.clear() };
}

test("a refused call is repeated, one that may have run is not, and a cancellation reaches the server", async () => {
  const calls = [];
  const old = await startOld(calls);
  const { folder, names } = await buildWith([{ name: "old", url: old.url }]);
  const server = await serve(folder);
  const start = async (name) => (await server.run(calling([name]), { background: true })).runId;
  expect((await callOne(server, "old__count")).result).toBe("1");

  old.forget();
  const { toolCalls } = await server.run(calling(["old__count"], ["old__count"], ["old__count"]));
  expect(toolCalls.map(({ result }) => result).sort()).toEqual(["2", "3", "4"]);

  const cancelled = await start("old__hang");
  await until("the call", () => calls.at(-1) === "hang");
  await server.api(`/api/runs/${cancelled}/cancel`, { method: "POST" });
  await until("the cancellation", () => calls.at(-1) === "aborted");

  const broken = await start("old__hang");
  await until("the call", () => calls.at(-1) === "hang");
  old.stop();
  expect((await server.ended(broken)).toolCalls[0].status).toBe("unknown");
  expect(await callOne(server, "old__count")).toMatchObject({
    status: "error",
    result: expect.stringContaining("was not run"),
  });
  expect(names()).toEqual(["old__count", "old__hang"]);

  const later = [];
  await startOld(later, old.port);
  expect((await callOne(server, "old__count")).result).toBe("1");
  expect(later).toEqual(["count"]);
});

test("on the 2.x SDK, each user's credential gets its own tools, is masked, and hears of changes", async () => {
  const extra = [];
  const handler = createMcpHandler(
    ({ requestInfo }) => {
      const token = requestInfo.headers.get("authorization").slice(7);
      const server = new McpServer({ name: "new", version: "1" });
      for (const name of [token.split("-")[0], ...extra]) server.registerTool(name, {}, () => said(`${name} ${token}`));
      return server;
    },
    { legacy: "reject" },
  );
  const { url } = await listening(
    getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }),
  );
  const { folder, names } = await buildWith([
    { name: "each", url, credential: "CRM_TOKEN" },
    { name: "one", url, token: `\${env.FOR_ALL}` },
  ]);
  const users = await createTokens(folder, { ada: [], bob: [] });
  await cli(folder, ["vault", "set", "CRM_TOKEN"], { input: "agent-token" });
  await cli(folder, ["vault", "set", "CRM_TOKEN", "--user", "ada"], { input: "ada-own-token" });
  const server = await serve(folder, { FOR_ALL: "shared-token" });
  expect((await callOne(server, "each__ada", {}, users.ada)).result).toBe("ada [secret]");
  expect((await callOne(server, "each__ada", {}, users.bob)).result).toContain("There is no tool");
  expect(names()).toEqual(["each__agent", "one__shared"]);
  expect((await callOne(server, "one__shared", {}, users.bob)).result).toBe("shared [secret]");

  extra.push("added");
  handler.notify.toolsChanged();
  await until(
    "the new tool",
    async () => (await server.run("hello", {}, users.ada)) && names().includes("each__added"),
  );
});
