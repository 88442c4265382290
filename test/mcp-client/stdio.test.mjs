import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { createTokens } from "../server/shop.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { linesOf, project, REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";
import { buildWith, callOne, raw } from "./support.mjs";

const EVERYTHING = path.join(REPOSITORY, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const MODERN_ONLY = `import { McpServer } from ${JSON.stringify(import.meta.resolve("@modelcontextprotocol/server"))};
import { serveStdio } from ${JSON.stringify(import.meta.resolve("@modelcontextprotocol/server/stdio"))};
serveStdio(() => {
  const server = new McpServer({ name: "modern", version: "1" });
  server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "Hello." }] }));
  return server;
}, { legacy: "reject" });`;

const isAlive = (pid) => {
  try {
    process.kill(pid, 0);
    return !fs.existsSync("/proc") || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
};

describe("well and badly behaved servers together", () => {
  let app;
  let server;
  beforeAll(async () => {
    app = await buildWith(
      [
        { name: "all", command: [process.execPath, EVERYTHING] },
        { name: "modern", command: [process.execPath, "modern.mjs"] },
        raw("plain", "plain", { env: { OWN_KEY: `\${env.GIVEN}`, LEVEL: 3 }, deny: ["plain__drop.*"] }),
        raw("odd", "odd"),
        raw("stuck", "stuck"),
        raw("paged", "paged", { allow: ["t*"] }),
        { name: "missing", command: ["no-such-program"] },
      ],
      "",
      { "modern.mjs": MODERN_ONLY },
    );
    server = await serve(app.folder, { GIVEN: "given-to-the-server", OPENAI_API_KEY: "kept-from-the-server" });
  });

  test("none is started before a run needs it, and a missing one stops nothing", async () => {
    expect(linesOf(app.folder, "starts.txt")).toEqual([]);
    expect((await server.run("hello")).status).toBe("completed");
    expect(server.app.stderr).toMatch(/ENOENT.*"server":"missing"/);
  }, 90_000);

  test("paged lists and a cursor that never advances give each tool once, less those left out", () => {
    expect(app.names().filter((name) => /^(stuck|paged|plain)__/.test(name))).toEqual([
      ...["env", "die", "grow", "read", "write"].map((name) => `plain__${name}`),
      ...["stuck__one", "stuck__two", "stuck__three", "paged__two", "paged__three"],
    ]);
  });

  test("text, structured content, images, progress and errors are passed on", async () => {
    expect((await callOne(server, "all__get-sum", { a: "1", b: 2 })).result).toBe("The sum of 1 and 2 is 3.");
    expect((await callOne(server, "plain__read")).result).toBe("A page.");
    expect((await callOne(server, "modern__hello")).result).toBe("Hello.");
    const weather = await callOne(server, "all__get-structured-content", { location: "Chicago" });
    expect(Object.keys(weather.result)).toEqual(["temperature", "conditions", "humidity"]);
    expect((await server.run(calling(["all__get-tiny-image"]))).files).toMatchObject([{ mediaType: "image/png" }]);
    expect(JSON.stringify(app.model.requests.at(-1))).toContain("data:image/png;base64,iVBOR");
    const input = calling(["all__trigger-long-running-operation", { duration: 0.4, steps: 2 }]);
    const events = await collect(eventsOf(await server.send("/api/runs", { body: { input, stream: true } })));
    expect(events.find(({ type }) => type === "tool.progress").message).toMatch(/^\d of 2$/);
    expect(await callOne(server, "all__get-resource-reference", { resourceId: -1 })).toMatchObject({ status: "error" });
  });

  test("a union at the root is sent as an object and enforced as it is, and a broken schema costs only its tool", async () => {
    const { parameters } = app.offered().find(({ name }) => name === "odd__either");
    expect(parameters).toEqual({ type: "object", properties: { id: { type: "integer" }, email: { type: "string" } } });
    expect((await callOne(server, "odd__either", {})).result).toContain("Invalid arguments");
    expect((await callOne(server, "odd__either", { id: 1 })).status).toBe("ok");
    expect((await callOne(server, "odd__pair", { at: ["x", "x"] })).result).toContain("Invalid arguments");
    expect((await callOne(server, "odd__python", { word: "x" })).status).toBe("ok");
    expect(app.names().filter((name) => /dangling|misspelt/.test(name))).toEqual([]);
    expect(server.app.stderr).toContain("The tool misspelt is left out");
  });

  test("names that providers refuse get stable ones that do not clash", async () => {
    const names = app.names().filter((name) => /^odd__[ax]/.test(name));
    expect(names.slice(0, 3)).toEqual(["odd__a_b_2e7336dc", "odd__a_b_c14cddc0", "odd__a_b"]);
    expect(names.every((name) => /^[\w-]{1,64}$/.test(name))).toBe(true);
    const { toolCalls } = await server.run(calling(...names.map((name) => [name])));
    expect(toolCalls.map(({ result }) => result.name.slice(-3))).toEqual(["a.b", "a/b", "a_b", "xx1", "xx2"]);
  });

  test("a changed list is offered from the next step on", async () => {
    await callOne(server, "plain__grow");
    expect(app.names()).toContain("plain__grown");
  });

  test("a call during which the server dies is not repeated, and the next one starts it again", async () => {
    expect((await callOne(server, "plain__die")).status).toBe("unknown");
    expect((await callOne(server, "plain__read")).status).toBe("ok");
    expect(linesOf(app.folder, "calls.txt").filter((name) => name === "die")).toHaveLength(1);
  });

  test("a server keeps PATH, sees none of our secrets, and ends even if we are killed", async () => {
    const { result } = await callOne(server, "plain__env");
    expect(result).toMatchObject({ PATH: process.env.PATH, OWN_KEY: "[secret]", LEVEL: "3" });
    expect(Object.keys(result).filter((name) => /OPENAI|GIVEN/.test(name))).toEqual([]);
    expect(isAlive(result.pid)).toBe(true);
    await server.kill();
    await until("the MCP server to end", () => !isAlive(result.pid));
  });
});

test("a server that is down at start joins later, and one that hangs is waited for only once", async () => {
  const { folder, names } = await buildWith(
    [raw("late", "plain"), raw("silent", "silent", { connectTimeout: "200ms" })],
    "",
    { down: "" },
  );
  const server = await serve(folder);
  expect((await callOne(server, "late__read")).result).toContain("cannot be reached, so the call was not run");
  fs.rmSync(path.join(folder, "down"));
  write(folder, { "starts.txt": "" });
  await until(
    "the tools",
    async () => (await server.run("hello")).status === "completed" && names().includes("late__read"),
  );
  await until(
    "the silent server",
    async () => (await server.run("hello")) && linesOf(folder, "starts.txt").includes("silent"),
  );
  for (let turn = 0; turn < 3; turn++) expect((await server.run("hello")).status).toBe("completed");
  expect(linesOf(folder, "starts.txt").sort()).toEqual(["plain", "silent"]);
}, 120_000);

test("roles and approvals hold, also for a subagent and across a restart", async () => {
  const guarded = raw("db", "plain", { approval: "writes", approvers: ["boss"], roles: ["staff"] });
  const command = [process.execPath, "node_modules/raw/index.mjs", "plain"];
  const own = raw("own", "plain", { command, approval: ["drop.*"] });
  const { folder, names } = await buildWith([guarded], "", {
    "subagents/aide/instructions.md": "Help.",
    "subagents/aide/Agent.yaml": `description: Helps.\nmcpServers: ${JSON.stringify([own])}`,
    "node_modules/raw/index.mjs": `import ${JSON.stringify(new URL("raw-server.mjs", import.meta.url))};`,
  });
  const users = await createTokens(folder, { clerk: ["--role", "staff"], boss: ["--role", "boss"] });
  let server = await serve(folder);
  expect((await callOne(server, "db__read", {}, users.boss)).result).toContain("There is no tool");
  expect(names()).toEqual(["delegate_to_aide"]);
  expect((await callOne(server, "db__read", {}, users.clerk)).status).toBe("ok");
  const direct = await server.run(calling(["db__write", { count: 1 }]), {}, users.clerk);
  const drop = names()
    .find((name) => name.includes("drop"))
    .replace("db", "own");
  const delegate = () => server.run(calling(["delegate_to_aide", { task: calling([drop]) }]), {}, users.clerk);
  const [delegated, refused] = [await delegate(), await delegate()];
  expect(delegated.approvals).toMatchObject([{ tool: drop, agent: "aide" }]);
  expect(linesOf(folder, "subagents/aide/calls.txt")).toEqual([]);

  await server.kill();
  // From another working directory, the app still finds each agent's folder.
  server = await serve(
    tempFolder(),
    { AGENTFOLD_DATA: path.join(folder, ".data") },
    path.join(folder, ".build/app/app.mjs"),
  );
  const decide = async ({ approvals }, user, more) =>
    (await server.api(`/api/approvals/${approvals[0].id}`, { ...users[user], body: { decision: "approve", ...more } }))
      .status;
  expect(await decide(direct, "clerk")).toBe(403);
  expect(await decide(direct, "boss", { arguments: { count: "many" } })).toBe(400);
  expect(await decide(direct, "boss", { arguments: { count: 2 } })).toBe(200);
  expect(await decide(delegated, "clerk")).toBe(200);
  expect((await server.ended(direct.runId, users.clerk)).toolCalls[0].result.args).toEqual({ count: 2 });
  expect((await server.ended(delegated.runId, users.clerk)).output).toContain("drop.all");
  expect(await decide(refused, "clerk", { decision: "reject", reason: "Too much." })).toBe(200);
  expect((await server.ended(refused.runId, users.clerk)).output).toMatch(/rejected.*Too much/);
  expect([linesOf(folder, "calls.txt"), linesOf(folder, "subagents/aide/calls.txt")]).toEqual([
    ["read", "write"],
    ["drop.all"],
  ]);
});

test("too many tools turn the search on, what it found outlives a restart and an outage, and call reaches any tool", async () => {
  const { folder, names, model } = await buildWith(
    [raw("big", "many")],
    "toolOptions: { search_tools: { pinned: [big__filler7] } }",
  );
  let server = await serve(folder);
  const { sessionId } = await server.run(calling(["search_tools", { query: "weather" }]));
  expect(names()).toEqual(["search_tools", "big__filler7", "big__forecast_weather"]);
  const forecast = async () => (await server.run(calling(["big__forecast_weather"]), { sessionId })).toolCalls[0];
  expect((await forecast()).status).toBe("ok");

  await server.kill();
  write(folder, { down: "" });
  server = await serve(folder);
  expect((await forecast()).result).toContain("cannot be reached, so the call was not run");
  fs.rmSync(path.join(folder, "down"));
  await until("the server to be back", async () => (await forecast()).status === "ok");
  expect(names()).toEqual(["search_tools", "big__filler7", "big__forecast_weather"]);
  expect(Math.max(...model.requests.map(({ tools = [] }) => tools.length))).toBe(3);
  expect((await cli(folder, ["call", "big__filler299", "--args", '{"a":1}'])).json).toEqual({
    name: "filler299",
    args: { a: 1 },
  });
});

test.each([
  ["{ name: a }", 'needs either "command" or "url"'],
  ["{ name: a__b, command: [x] }", "must be up to 32"],
  ["{ name: a, command: [x], aproval: true }", 'Did you mean "approval"'],
  ['{ name: a, url: "http://127.0.0.1:1", token: abc }', "holds a secret"],
  ["{ name: a, command: [x], oauth: true }", "has a command"],
  ["{ name: a, command: [x] }, { name: a, command: [y] }", "names a server twice"],
])("the build refuses %s", async (entry, message) => {
  const { code, stderr } = await cli(project({ "Agent.yaml": `mcpServers: [${entry}]` }), ["build"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});
