import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { build, CLI, cli, startNode, until } from "../support/process.mjs";
import { filesUnder, project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";

const VERBS = ["new", "build", "inspect", "call", "invoke", "serve", "approvals", "sessions", "token", "clean"];

const TOOLS = `
/** @AITool Add up. */
export function add(numbers: number[], twice = false) {
  console.log("adding");
  return { sum: numbers.reduce((sum, each) => sum + each) * (twice ? 2 : 1) };
}

/** @AITool Fail. */
export function fail() {
  throw new Error("Out of stock.");
}
`;

let folder;
const run = (line, options) => cli(folder, line.split(" ").filter(Boolean), options);

beforeAll(async () => {
  folder = await build(project({ "tools/sums.ts": TOOLS }));
});

test("the help lists every verb, and each has its own", async () => {
  const { stdout } = await run("--help");
  for (const verb of VERBS) {
    expect(stdout).toContain(`\n  ${verb} `);
    const own = await run(`${verb} --help`);
    expect(own).toMatchObject({ code: 0, stderr: "", stdout: expect.stringMatching(`^Usage: agentfold ${verb}`) });
  }
  expect((await run("--version")).stdout).toBe(`${JSON.parse(read(REPOSITORY, "package.json")).version}\n`);
});

test.concurrent.for([
  ["", 2, "Say what to do"],
  ["biuld", 2, 'Did you mean "build"'],
  ["build --jsno", 2, 'Did you mean "--json"'],
  ["build --json=yes", 2, "takes no value"],
  ["build --project", 2, "needs a value"],
  ["build --project nowhere", 1, "There is no folder"],
  ["build --project instructions.md/below", 1, "instructions.md/below"],
  ["build --environment nowhere", 1, "no environment"],
  ["new", 2, "DIR is missing"],
  ["new x --template suport", 2, 'Did you mean "support"'],
  ["new x --model nobody/x", 1, "unknown provider"],
  ["new tools", 1, "not empty"],
  ["call", 2, "TOOL is missing"],
  ["call ad", 1, 'Did you mean "add"'],
  ["call add", 1, '"numbers" is required'],
  ["call add --number 1", 2, 'Did you mean "--numbers"'],
  ["call add --args {", 2, "--args"],
  ["invoke", 2, "MESSAGE is missing"],
  ["invoke two words", 2, "Put quotes"],
  ["invoke Hi --file nothing.txt", 1, "nothing.txt cannot be read"],
  ["invoke Hi --output-schema instructions.md", 2, "JSON"],
  ["serve --port 65536", 2, "--port needs a number"],
  ["approvals aprove x", 2, 'Did you mean "approve"'],
  ["approvals approve x", 1, "no such approval"],
  ["restore nope.gz", 1, "There is no file"],
  ["sessions --limit 0", 2, "--limit"],
  ["sessions show x", 1, "no such session"],
  ["token create x --expires soon", 2, "--expires"],
  ["token create x --tenant=", 2, "--tenant is empty"],
  ["token revoke x", 1, 'no token "x"'],
])('"%s" exits with %i and a plain message', async ([line, code, message], { expect }) => {
  const result = await run(line);
  expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test("with --json, a failure is JSON too", async () => {
  const result = await run("sessions show x --json");
  expect([result.code, result.json.error.code]).toEqual([1, "not-found"]);
});

test("--project works before and after the verb, in both spellings", async () => {
  const elsewhere = tempFolder();
  for (const args of [
    ["--project", folder, "inspect", "--json"],
    ["inspect", `--project=${folder}`, "--json"],
  ])
    expect((await cli(elsewhere, args)).json.tools.map(({ name }) => name)).toEqual(["add", "fail"]);
  expect(filesUnder(elsewhere)).toEqual([]);
  expect((await run("inspect")).stdout).toContain("add(numbers, twice?)");
});

test("call takes arguments as flags or JSON, and keeps what the tool prints out of the result", async () => {
  const flagged = await run("call add --numbers 1 --numbers=-3 --twice");
  expect([flagged.json, flagged.stderr]).toEqual([{ sum: -4 }, "adding\n"]);
  expect((await run('call add --args {"numbers":[1,2]}')).json).toEqual({ sum: 3 });
});

test("a tool that throws is shown with its own line and none of ours", async () => {
  const { code, stderr } = await run("call fail");
  expect(code).toBe(1);
  expect(stderr).toMatch(/^fail threw: Out of stock\.\n +at .*sums\.ts:10:\d+\)?\n$/);
});

test.runIf(fs.existsSync("/dev/full"))("a result that cannot be written is a failure", () => {
  const stdio = ["ignore", fs.openSync("/dev/full", "w"), "pipe"];
  const { status, stderr } = spawnSync(process.execPath, [CLI, "--help"], { stdio, encoding: "utf8", timeout: 30_000 });
  fs.closeSync(stdio[1]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^The result could not be written: .*\n$/)]);
});

test("serve listens, says so if its port is taken, and ends on Ctrl-C", async () => {
  const server = startNode([CLI, "serve", "--port", "0", "--project", folder]);
  const [url, port] = await until("the address", () => /http:\/\/127\.0\.0\.1:(\d+)/.exec(server.stderr));
  expect((await fetch(`${url}/health`)).status).toBe(200);
  const second = await run(`serve --port ${port}`);
  expect([second.code, second.stderr]).toEqual([1, expect.stringMatching(/(^|\n)Port \d+ is in use\..*--port.*\n$/)]);
  expect(await server.kill("SIGINT")).toBe(0);
});

test("new with a model leaves a place for its key that git ignores", async () => {
  const parent = tempFolder();
  await cli(parent, ["new", ".", "--model", "openai/gpt-5.1", "--no-install"]);
  expect(read(parent, "Agent.yaml")).toContain("model: openai/gpt-5.1");
  expect(read(parent, ".env")).toBe("OPENAI_API_KEY=\n");
  expect(read(parent, ".gitignore")).toContain(".env\n");
});

test("clean removes the build and keeps the data", async () => {
  const own = project();
  await cli(own, ["invoke", "Hi", "--session", "kept"]);
  for (const _ of ["once", "again"]) expect((await cli(own, ["clean"])).code).toBe(0);
  expect(fs.existsSync(path.join(own, ".build"))).toBe(false);
  expect((await cli(own, ["sessions", "--json"])).json.sessions).toMatchObject([{ id: "kept" }]);
});

test("in a folder that holds no agent, nothing is removed or created", async () => {
  const foreign = write(tempFolder(), { ".build/theirs.o": "" });
  for (const args of [["clean"], ["token", "create", "ada"]])
    expect(await cli(foreign, args)).toMatchObject({ code: 1, stderr: expect.stringContaining("There is no agent") });
  expect(filesUnder(foreign)).toEqual([".build/theirs.o"]);
  expect((await cli(foreign, ["token", "list"], { env: { AGENTFOLD_DATA: tempFolder() } })).code).toBe(0);
});
