import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { aiToolRegistry, loadAgent } from "agentfold";
import { describe, expect, test } from "vitest";
import { runNode } from "../support/process.mjs";
import { cleanUp, filesUnder, project, REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { scanned, tool } from "./support.mjs";

const namesIn = (registry) => registry.list().map(({ name }) => name);
const byHand = (fields) => ({ name: "add", description: "Adds.", execute: ({ a }) => a + 1, ...fields });

describe("the registry", () => {
  test("scans from the working directory, warns, keeps source lines, and leaves nothing behind", async () => {
    const folder = write(tempFolder(), {
      "tools/a.ts": 'type Gone = 1;\n/** @AITool */\nexport function a() {\n  throw new Error("No.");\n}',
      "main.mjs": `import { aiToolRegistry } from "${pathToFileURL(path.join(REPOSITORY, "dist/lib/index.mjs"))}";
        const registry = aiToolRegistry();
        await registry.scan("tools");
        console.log(JSON.stringify([registry.list(), await registry.call("a").catch((error) => error.stack)]));`,
    });
    const { json, stderr } = await runNode(["main.mjs"], { cwd: folder });
    expect(json).toEqual([
      [
        {
          name: "a",
          description: "",
          inputSchema: { type: "object", properties: {}, additionalProperties: false },
          file: "tools/a.ts",
          line: 3,
        },
      ],
      expect.stringContaining(`${folder}/tools/a.ts:4:9`),
    ]);
    expect(stderr).toContain("[no-description]");
    expect(filesUnder(folder)).toEqual(["main.mjs", "tools/a.ts"]);
  });

  test("replaces an earlier scan of a folder, unless the new one fails", async () => {
    const registry = aiToolRegistry();
    const folder = write(tempFolder(), { "a.ts": tool("a") + tool("gone") });
    await registry.scan(folder);
    await registry.scan(write(folder, { "a.ts": tool("a", "2") }));
    await expect(registry.scan(write(folder, { "a.ts": tool("a", "3", "f: () => 1") }))).rejects.toMatchObject({
      code: "build-failed",
      diagnostics: [{ code: "unsupported-type", line: 2 }],
    });
    await expect(registry.scan(write(tempFolder(), { "b.ts": tool("b") + tool("a") }))).rejects.toMatchObject({
      code: "duplicate-name",
    });
    await expect(registry.scan(path.join(folder, "a.ts/absent"))).rejects.toMatchObject({ code: "no-project" });
    expect(await registry.scan(tempFolder())).toEqual([]);
    expect([namesIn(registry), await registry.call("a")]).toEqual([["a"], 2]);
  });

  test("applies roles, timeouts, signals and services", async () => {
    const registry = await scanned({
      "a.ts": `import type { ToolContext } from "agentfold";
        /** @AITool A. @roles staff */ export const who = ({ user, services }: ToolContext) => [user.id, services];
        /** @AITool A. @timeout 1ms */ export const brief = () => new Promise(() => {});
        /** @AITool A. */ export const endless = (context: ToolContext) => new Promise(() => context.progress("begun"));`,
    });
    const user = (...roles) => ({ id: "ada", roles, attributes: {} });
    expect(await registry.call("who", {}, { user: user("staff"), services: 1 })).toEqual(["ada", 1]);
    await expect(registry.call("who", {}, { user: user() })).rejects.toThrow(/^There is no tool named "who"\.$/);
    await expect(registry.call("brief")).rejects.toMatchObject({ code: "tool-timeout" });
    const stop = new AbortController();
    await expect(
      registry.call("endless", {}, { signal: stop.signal, onProgress: () => stop.abort() }),
    ).rejects.toMatchObject({ code: "cancelled" });
  });

  test("a tool's context can be spread, derived from and wrapped", async () => {
    const registry = aiToolRegistry();
    const copies = (context) => [{ ...context }, Object.create(context), new Proxy(context, {})];
    registry.register(byHand({ execute: (_, context) => copies(context).map(({ user }) => user.id) }));
    const user = { id: "ada", roles: [], attributes: {} };
    expect(await registry.call("add", {}, { user })).toEqual(["ada", "ada", "ada"]);
  });

  test("registers and unregisters a tool made by hand", async () => {
    const registry = aiToolRegistry();
    const inputSchema = { type: "object", properties: { a: { type: "number", default: 1 } } };
    registry.register(byHand({ inputSchema }));
    expect(registry.get("add")).toEqual({ name: "add", description: "Adds.", inputSchema });
    expect([await registry.call("add"), await registry.call("add", { a: "2" })]).toEqual([2, 3]);
    await expect(registry.call("add", { a: "two" })).rejects.toMatchObject({ code: "invalid-arguments" });
    await expect(registry.call("ad")).rejects.toThrow(/Did you mean "add"/);
    expect(() => registry.register(byHand())).toThrow(/Two tools are named "add"/);
    expect(["add", "toString", "__proto__"].map(registry.has)).toEqual([true, false, false]);
    expect([registry.unregister("add"), registry.unregister("add"), registry.list()]).toEqual([true, false, []]);
  });

  test.each([
    { name: "a.b" },
    { execute: undefined },
    { role: ["staff"] },
    { roles: "staff" },
    { timeout: "soon" },
    { approval: false, approvers: ["boss"] },
  ])("refuses to register %j", (fields) => {
    expect(() => aiToolRegistry().register(byHand(fields))).toThrow(expect.objectContaining({ code: "invalid-tool" }));
  });

  test("says which tool has an invalid schema", async () => {
    const registry = aiToolRegistry();
    registry.register(byHand({ inputSchema: { properties: { a: { type: "objekt" } } } }));
    await expect(registry.call("add")).rejects.toThrow(/"add" has an inputSchema that is not valid/);
  });
});

describe("loadAgent", () => {
  async function resultOf(folder, options) {
    const agent = await loadAgent(folder, options);
    // Any agent that is open on a store may take up its runs.
    return (await agent.run("a").finally(agent.close)).toolCalls[0].result;
  }

  test("sees an edit when it is called again, and keeps its data where it is told", async () => {
    const [folder, data] = [project({ "tools/a.ts": tool("a", "1") }), tempFolder()];
    expect(await resultOf(folder, { data })).toBe(1);
    expect(await resultOf(write(folder, { "tools/a.ts": tool("a", "2") }), { data })).toBe(2);
    expect([fs.existsSync(path.join(folder, ".data")), filesUnder(data).length > 0]).toEqual([false, true]);
  });

  test("gives each agent the values of its own .env", async () => {
    const load = (name) =>
      loadAgent(project({ ".env": `LIBRARY_TEST_NAME=${name}`, "Agent.yaml": "name: ${env.LIBRARY_TEST_NAME}" }));
    const agents = [await load("first"), await load("second")];
    for (const agent of agents) cleanUp(agent.close);
    expect(agents.map(({ name }) => name)).toEqual(["first", "second"]);
  });

  test("rejects with the diagnostics, or for a data folder that a build would copy", async () => {
    await expect(loadAgent(project({ "Agent.yaml": "modle: a" }))).rejects.toMatchObject({
      code: "build-failed",
      diagnostics: [{ code: "unknown-setting" }],
    });
    const folder = project();
    await expect(loadAgent(folder, { data: path.join(folder, "tools/data") })).rejects.toMatchObject({
      code: "data-inside-app",
    });
  });
});
