import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { CLI, cli, runNode, until } from "../support/process.mjs";
import { cleanUp, filesUnder, project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";

let modules;

/** The packed package, beside links to what npm would install with it. */
beforeAll(() => {
  const [source, home] = [tempFolder(), tempFolder()];
  // From a copy without scripts, because npm would run "prepare" and so rebuild dist/ under the other tests.
  const { scripts: _, ...manifest } = JSON.parse(read(REPOSITORY, "package.json"));
  write(source, { "package.json": JSON.stringify(manifest) });
  for (const name of manifest.files)
    fs.cpSync(path.join(REPOSITORY, name), path.join(source, name), { recursive: true });
  const tarball = execFileSync("npm", ["pack", "--silent"], { cwd: source, encoding: "utf8" }).trim();
  modules = path.join(home, "node_modules");
  fs.mkdirSync(path.join(modules, "agentfold"), { recursive: true });
  execFileSync("tar", ["-xzf", path.join(source, tarball), "--strip-components=1"], {
    cwd: path.join(modules, "agentfold"),
  });
  for (const name of [...Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }), "@types/node"]) {
    fs.mkdirSync(path.dirname(path.join(modules, name)), { recursive: true });
    fs.symlinkSync(path.join(REPOSITORY, "node_modules", name), path.join(modules, name));
  }
});

const packed = (cwd, ...args) => runNode([path.join(modules, "agentfold/dist/lib/cli.mjs"), ...args], { cwd });
const typeCheck = (cwd) => runNode([path.join(modules, "typescript/bin/tsc")], { cwd });
const wordsOf = (line) => line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ""));

async function scaffold(template) {
  const parent = tempFolder();
  const { stderr } = await packed(parent, "new", "My Agent", "--template", template, "--no-install");
  fs.symlinkSync(modules, path.join(parent, "My Agent/node_modules"));
  return { folder: path.join(parent, "My Agent"), advice: stderr };
}

test.each(["minimal", "support", "research", "mcp"])(
  "the %s template passes its type check and tests",
  async (template) => {
    const { folder, advice } = await scaffold(template);
    expect(await typeCheck(folder)).toMatchObject({ code: 0, stdout: "" });
    expect(await packed(folder, "test")).toMatchObject({ code: 0, stderr: "" });
    const trial = await packed(folder, ...wordsOf(/agentfold (invoke .*)/.exec(advice)[1]), "--json");
    expect(trial.json).toMatchObject({ status: "completed", toolCalls: [{ status: "ok" }] });
    const pages = [...read(folder, "AGENTS.md").matchAll(/`([a-z-]+\.md)`(?! is)/g)].map(
      ([, page]) => `node_modules/agentfold/docs/${page}`,
    );
    for (const file of [...pages, /schema=(.*)/.exec(read(folder, "Agent.yaml"))[1], ".env.example", ".gitignore"])
      expect(fs.existsSync(path.join(folder, file)), file).toBe(true);
  },
);

test("the support desk's evals are valid", async () => {
  const { json } = await packed((await scaffold("support")).folder, "eval", "--grep", "looks|damaged", "--json");
  expect(json.models).toMatchObject([{ total: 2, errors: 0 }]);
});

test("every kind that add lists builds, passes the type check, and works as its advice says", async () => {
  const { folder } = await scaffold("minimal");
  const kinds = [...(await packed(folder, "add", "--help")).stdout.matchAll(/^ {2}([a-z]+) /gm)].map(
    ([, kind]) => kind,
  );
  expect(kinds).toEqual(expect.arrayContaining(["tool", "skill", "subagent", "interceptor", "command", "mcp", "eval"]));
  const advice = [];
  for (const kind of kinds) {
    const added = await packed(folder, "add", kind, "night-Shift");
    expect(added).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Try it:/) });
    advice.push(/agentfold (.*)/.exec(added.stderr)[1]);
  }
  expect((await packed(folder, "build", "--json")).json).toEqual({ ok: true, diagnostics: [] });
  expect(await typeCheck(folder)).toMatchObject({ code: 0, stdout: "" });
  for (const line of advice) expect(await packed(folder, ...wordsOf(line)), line).toMatchObject({ code: 0 });
}, 120_000);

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
  expect(read(parent, "full2/Agent.yaml")).toMatch(/orders.*model: openai\/gpt-5.1-mini\n/s);
  expect([read(parent, "full2/.env"), fs.statSync(path.join(parent, "full2/.env")).mode & 0o777]).toEqual([
    "OPENAI_API_KEY=sk-typed\n",
    0o600,
  ]);
  expect(read(parent, "full2/.env.example")).not.toContain("sk-typed");
});
