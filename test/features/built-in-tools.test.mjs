import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { expect, test } from "vitest";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { cleanUp, filesUnder, project, read, tempFolder, write } from "../support/project.mjs";

const WHERE = `import type { ToolContext } from "agentfold";
/** Where. @AITool */ export function where(context: ToolContext) { return context.workspace; }`;
const FILE_TOOLS = "tools: [read_file, write_file, search_files]";

async function open(settings) {
  const model = await obedientModel();
  const folder = project({ "Agent.yaml": model.yaml + settings, "tools/where.ts": WHERE });
  const agent = await loadAgent(folder);
  cleanUp(agent.close);
  const run = (name, args, options) => agent.run(calling([name, args]), { sessionId: "s", ...options });
  const call = async (...given) => (await run(...given)).toolCalls[0].result;
  return { folder, run, call, offered: () => model.requests.at(-1).tools.map((tool) => tool.function.name) };
}

test("files are written, read in pages and searched, in one session only", async () => {
  const { run, call } = await open(FILE_TOOLS);
  await call("write_file", { path: "notes/a.md", content: "One\nCosts (Net)\n" });
  expect(await call("read_file", { path: "notes/a.md" })).toBe("One\nCosts (Net)\n");
  expect(await call("search_files", { query: "s (net" })).toBe("notes/a.md:2: Costs (Net)");
  expect(await call("search_files", {})).toBe("notes/a.md (16 bytes)");
  expect(await call("read_file", { path: "notes/a.md" }, { sessionId: "t" })).toBe('"notes/a.md" does not exist.');
  expect(await call("search_files", { query: "One", path: "note" })).toBe('"note" does not exist.');
  expect(await call("write_file", { path: "notes", content: "" })).toBe('"notes" is a folder.');
  const { files } = await run("write_file", { path: "outputs/b.txt", content: `${"a".repeat(39_999)}😀end` });
  expect(files.map(({ name }) => name)).toEqual(["b.txt"]);
  expect(await call("read_file", { path: "outputs/b.txt" })).toMatch(/😀\n.*offset 40001\.\]$/);
  expect(await call("read_file", { path: "outputs/b.txt", offset: 40_001 })).toBe("end");
});

test("a search gives 200 lines, counted as saved", async () => {
  const { call } = await open(FILE_TOOLS);
  write(await call("where", {}), {
    "a.txt": `\ufeffİZMİR\r\n\r\n${"ΟΔΟΣ hit hit\r\n".repeat(200)}οδοσ`,
  });
  const search = async (query) => (await call("search_files", { query })).split("\n");
  expect(await search("izmir")).toEqual(["a.txt:1: İZMİR"]);
  expect((await search("HIT")).slice(199)).toEqual(["a.txt:202: ΟΔΟΣ hit hit"]);
  expect((await search("οδος")).slice(200)).toEqual(["[There are more. Narrow the query or the path.]"]);
});

test("the workspace cannot be left", async () => {
  const { call } = await open(FILE_TOOLS);
  const workspace = await call("where", {});
  const outside = write(tempFolder(), { "key.txt": "private" });
  const key = path.join(outside, "key.txt");
  const links = { folder: outside, file: key, dangling: path.join(outside, "new.txt") };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, path.join(workspace, name));
  for (const way of [key, path.relative(workspace, key), "folder/key.txt", "folder/a/b", "file", "dangling"]) {
    for (const [name, rest] of [["read_file"], ["search_files"], ["write_file", { content: "lost" }]])
      expect(await call(name, { path: way, ...rest })).toMatch(/outside the workspace|through a link/);
  }
  expect(await call("search_files", { query: "private" })).toBe("Nothing was found.");
  expect(await call("write_file", { path: ".config/a", content: "" })).toContain("starts with a dot");
  expect([filesUnder(outside), read(outside, "key.txt")]).toEqual([["key.txt"], "private"]);
});

test("the time comes in any zone, and only the named tools are offered or carried", async () => {
  const { call, offered, folder } = await open("tools: [current_time]");
  const before = Date.now() - 1000;
  const { time } = await call("current_time", { timeZone: "Asia/Kolkata" });
  expect(time).toMatch(/\+05:30$/);
  expect(Date.parse(time)).toSatisfy((at) => at >= before && at <= Date.now());
  expect(await call("current_time", { timeZone: "Mars" })).toContain("no time zone");
  expect(offered()).toEqual(["where", "current_time"]);
  expect(filesUnder(path.join(await build(folder), ".build/app")).join()).not.toMatch(/fetch-page|workspace-files/);
});

test("they take roles and approval, and are searched for like any tool", async () => {
  const options = "search_tools: { threshold: 2 }, read_file: { roles: [staff] }, write_file: { approval: true }";
  const { run, call, offered } = await open(`${FILE_TOOLS}\ntoolOptions: { ${options} }`);
  await run("where", {});
  expect(offered()).toEqual(["search_tools"]);
  await call("search_tools", { query: "file" }, { sessionId: "t", user: { id: "customer" } });
  expect(offered().sort()).toEqual(["search_files", "search_tools", "write_file"]);
  expect((await run("write_file", { path: "a", content: "" })).toolCalls[0].status).toBe("pending");
});

test.each([
  ["tools: [fetch_page]\ntoolOptions: { fetch_page: { allow: ['http://wiki/'] } }", "must be a host"],
  ["tools: [read_file]\ntoolOptions: { read_file: { approval: false, approvers: [a] } }", "cannot be false"],
  ["toolOptions: { read_file: { approval: true } }", "is off"],
  ["tools: [current_time]", "Rename yours"],
])("the build reports %s", async (yaml, message) => {
  const mine = "/** Mine. @AITool */ export function current_time() {}";
  const { json } = await cli(project({ "Agent.yaml": yaml, "tools/a.ts": mine }), ["build", "--json"]);
  expect(json.diagnostics.map((each) => each.message).join()).toContain(message);
});
