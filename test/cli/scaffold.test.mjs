import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { pack, packed, scaffold, typeCheck, wordsOf } from "../support/packed.mjs";
import { CLI, cli, until } from "../support/process.mjs";
import { cleanUp, filesUnder, project, read, tempFolder, write } from "../support/project.mjs";

// With nothing to read in it, the advice is to inspect it, and no request is made.
const ROTA_API = {
  openapi: "3.1.0",
  info: { title: "Rota", version: "1" },
  servers: [{ url: "http://127.0.0.1" }],
  paths: { "/shifts": { post: { operationId: "addShift", summary: "Add a shift.", responses: {} } } },
};

beforeAll(pack);

test("every kind that add lists builds, passes the type check, and works as its advice says", async () => {
  const { folder } = await scaffold("minimal");
  const kinds = [...(await packed(folder, "add", "--help")).stdout.matchAll(/^ {2}([a-z]+) /gm)].map(
    ([, kind]) => kind,
  );
  expect(kinds).toEqual(expect.arrayContaining(["tool", "skill", "subagent", "interceptor", "command", "mcp", "eval"]));
  const advice = [];
  write(folder, { "rota.json": JSON.stringify(ROTA_API) });
  for (const kind of kinds) {
    const name = { api: "rota.json", workflow: "day-Shift" }[kind] ?? "night-Shift";
    const added = await packed(folder, "add", kind, name);
    expect(added).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/warning/i) });
    advice.push(/^Try it:\n +agentfold (.*)/m.exec(added.stderr)[1]);
  }
  const guards = ["mask-personal-data", "screen-untrusted-text"];
  for (const name of guards) expect(await packed(folder, "add", "interceptor", name)).toMatchObject({ code: 0 });
  expect((await packed(folder, "build", "--json")).json).toEqual({ ok: true, diagnostics: [] });
  expect(await typeCheck(folder)).toMatchObject({ code: 0, stdout: "" });
  // The mock cannot screen, so that guard would withhold every result.
  for (const name of guards) fs.rmSync(path.join(folder, `interceptors/${name}.ts`));
  for (const line of advice) expect(await packed(folder, ...wordsOf(line)), line).toMatchObject({ code: 0 });
}, 300_000);

test("add overwrites nothing, and takes back what would break the build", async () => {
  const files = {
    "Tools/Mine.ts": "/** @AITool Mine. */\nexport const taken = () => 1;\n",
    "Agent.yaml": "modle: mock",
  };
  const folder = project(files);
  for (const [line, message] of [
    ["tool mine", "Tools/Mine.ts exists already"],
    ["tool taken", "Nothing was added"],
    ["tool delete", "Nothing was added"],
    ["tool ../out", "cannot be a name"],
    ["skil x", 'Did you mean "skill"'],
  ])
    expect(await cli(folder, ["add", ...line.split(" ")])).toMatchObject({
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  expect(filesUnder(folder)).toEqual(["Agent.yaml", "Tools/Mine.ts", "instructions.md"]);
  expect((await cli(folder, ["add", "tool", "other", "--json"])).json).toEqual({ files: ["Tools/other.ts"] });
});

test.runIf(!spawnSync("tmux", ["-V"]).error)("in a terminal, new asks, and Ctrl-C leaves nothing", async () => {
  const parent = write(tempFolder(), { "full/file": "" });
  const socket = path.join(tempFolder(), "tmux");
  const { PATH, HOME } = process.env;
  const tmux = (...args) =>
    spawnSync("tmux", ["-S", socket, "-f", "/dev/null", ...args], { encoding: "utf8", env: { PATH, HOME } }).stdout;
  const screen = () => tmux("capture-pane", "-p");
  async function reply(question, ...keys) {
    await until(question, () => screen().includes(question));
    tmux("send-keys", ...keys);
  }
  const script = '"$0" "$1" new first --no-install; "$0" "$1" new --no-install; read _';
  tmux("new-session", "-d", "-x", "160", "-y", "60", "-c", parent, "sh", "-c", script, process.execPath, CLI);
  cleanUp(() => tmux("kill-server"));
  await reply("start from?", "C-c");
  await reply("In which folder?", "full", "Enter");
  await reply("it is not empty", "2", "Enter");
  await until("the second question", () => screen().split("start from?").length === 3);
  tmux("send-keys", "Down", "Enter");
  await reply("Whose model", "Down", "Enter");
  await reply("Which model?", "-l", "--", "-mini\r");
  await reply("OPENAI_API_KEY", "sk-typed", "Enter");
  await until("the end", () => screen().includes("agentfold dev"));
  expect([screen().includes("sk-typed"), fs.readdirSync(parent)]).toEqual([false, ["full", "full2"]]);
  expect(read(parent, "full2/Agent.yaml")).toMatch(/orders.*model: openai\/gpt-[\w.-]+-mini\n/s);
  expect([read(parent, "full2/.env"), fs.statSync(path.join(parent, "full2/.env")).mode & 0o777]).toEqual([
    "OPENAI_API_KEY=sk-typed\n",
    0o600,
  ]);
  expect(read(parent, "full2/.env.example")).not.toContain("sk-typed");
});
