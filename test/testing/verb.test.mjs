import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../support/model.mjs";
import { build, CLI, cli, runNode, startNode, until } from "../support/process.mjs";
import { filesUnder, project, REPOSITORY, read, write } from "../support/project.mjs";
import { desk } from "./desk.mjs";

const testFile = (body, runner = "node:test") =>
  `import { describe, test } from "${runner}";\nimport { call, testAgent, type Turn } from "agentfold/testing";\n${body}`;

const FINDS = `test("finds", async () => {
  await using agent = await testAgent({ model: [call("findOrder", { orderId: "A" }), "Found."] });
  const turn: Turn = await agent.send("Where?");
  turn.assertCalled("findOrder");
});`;

const MISSES = `describe("refunds", () => {
  test("misses", async () => {
    const agent = await testAgent({ model: ["No."] });
    console.log("printed");
    (await agent.send("Refund!")).assertCalled("refund");
  });
  test.skip("later", () => {});
});`;

const stampsOf = (folder) => filesUnder(folder).map((name) => [name, fs.statSync(path.join(folder, name)).ctimeMs]);

test("TypeScript tests run side by side with no package.json, and leave the server's build and data alone", async () => {
  const folder = await build(
    desk({
      "tests/a.test.ts": testFile(FINDS),
      "tests/deep/b.test.ts": testFile(MISSES),
      "tests/helper.ts": "throw 1",
    }),
  );
  const before = stampsOf(path.join(folder, ".build/app"));
  const { code, stdout, stderr } = await cli(folder, ["test"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/✗ refunds > misses.*Expected a call of refund.*user +Refund!.*b\.test\.ts:7:/s);
  expect(stdout).toContain("1 passed, 1 failed, 1 skipped in 2 files");
  expect([stdout.includes("\u001b"), stderr]).toEqual([false, "tests/deep/b.test.ts printed:\n  printed\n"]);
  expect(stampsOf(path.join(folder, ".build/app"))).toEqual(before);
  expect(filesUnder(folder).filter((name) => /^\.data|\.db$|run-/.test(name) && !name.includes("runtime/"))).toEqual(
    [],
  );

  expect((await cli(folder, ["test", "a.test", "--json"])).json).toMatchObject({
    ok: true,
    tests: [{ file: "tests/a.test.ts", name: "finds" }],
  });
  expect((await cli(folder, ["test", "--grep", "FINDS", "--json"])).json).toMatchObject({ ok: true, passed: 1 });
  expect(await cli(folder, ["test", "a.test", "--grep", "nothing"])).toMatchObject({
    code: 1,
    stderr: "No test was run.\n",
  });
  expect(await cli(folder, ["test", "zzz"])).toMatchObject({ code: 2, stderr: expect.stringContaining('"zzz"') });
});

test("a file that cannot run is a failure that says why", async () => {
  const folder = project({
    "tests/syntax.test.ts": "const = 1;",
    "tests/throws.test.js": 'throw new Error("At the top.");',
    "tests/empty.test.ts": "",
    "tests/exits.test.ts": testFile(
      'test("a", () => {}); test("b", () => new Promise(() => setTimeout(process.exit, 200)));',
    ),
    "tests/vitest.test.ts": testFile(FINDS, "vitest"),
    "tests/late.test.ts": testFile(
      'test("late", () => { setTimeout(() => Promise.reject(new Error("Late.")), 20); });',
    ),
  });
  const { json, code } = await cli(folder, ["test", "--json"]);
  const errors = Object.fromEntries(
    json.tests.filter(({ error }) => error).map(({ file, error }) => [path.basename(file), error]),
  );
  expect([code, errors]).toEqual([
    1,
    {
      "syntax.test.ts": expect.stringContaining("tests/syntax.test.ts:1: error"),
      "throws.test.js": expect.stringContaining("At the top."),
      "exits.test.ts": expect.stringMatching(/ended early|no tests/),
      "empty.test.ts": expect.stringContaining("no tests"),
      "vitest.test.ts": expect.stringContaining("npx vitest"),
      "late.test.ts": expect.stringContaining("Late."),
    },
  ]);
  write(folder, { "tests/hangs.test.ts": "setInterval(() => {}, 1000);" });
  expect((await cli(folder, ["test", "hangs", "--timeout", "300ms"])).stdout).toContain("did not end within");
  expect(await cli(project(), ["test"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("There is no tests/"),
  });
});

test("--watch runs again after a change, and outlives a broken build", async () => {
  const folder = project({ "tests/a.test.ts": testFile('test("first", () => {});') });
  const watcher = startNode([CLI, "test", "--watch"], { cwd: folder });
  await until("the first run", () => watcher.stdout.includes("✓ first"));
  write(folder, { "Agent.yaml": "modle: mock" });
  await until("the diagnostics", () => watcher.stderr.includes('Did you mean "model"'));
  write(folder, { "Agent.yaml": "model: mock", "tests/a.test.ts": testFile('test("second", () => {});') });
  await until("the second run", () => watcher.stdout.includes("✓ second"));
  expect(await watcher.kill("SIGINT")).toBe(0);
});

test("the same tests run under Vitest, with files that build at the same time", async () => {
  const folder = desk({
    "tests/a.test.ts": testFile(FINDS, "vitest"),
    "tests/b.test.ts": testFile(FINDS + MISSES, "vitest"),
  });
  // A copy, because Vite treats a linked package as source code.
  const installed = path.join(folder, "node_modules/agentfold");
  for (const name of ["dist", "package.json"])
    fs.cpSync(path.join(REPOSITORY, name), path.join(installed, name), { recursive: true });
  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(installed, "node_modules"));
  fs.symlinkSync(path.join(REPOSITORY, "node_modules/vitest"), path.join(folder, "node_modules/vitest"));
  const vitest = path.join(folder, "node_modules/vitest/vitest.mjs");
  const { stdout, stderr } = await runNode([vitest, "run", "--maxWorkers=2", "--testTimeout=50000"], {
    cwd: folder,
    env: { NO_COLOR: "1" },
  });
  expect(stdout + stderr).toMatch(/1 failed \| 2 passed \| 1 skipped/);
  expect(stderr).toMatch(/Expected a call of refund.*Transcript:/s);
});

test("a model is recorded once, with no key in the file, and replayed offline until the agent changes", async () => {
  const key = "sk-planted-0123456789";
  const provider = await scriptedModel(({ body, last }) => {
    if (body.messages[0].content.startsWith("Check.")) return `Checked ${last.content}.`;
    if (last.role === "tool") return `Done: ${last.content} ${key}`;
    return [
      ["delegate_to_checker", { task: "one" }],
      ["delegate_to_checker", { task: "two" }],
    ];
  });
  const body = (input) => `test("replays", async () => {
    await using agent = await testAgent({ recording: "check" });
    (await agent.send("${input}")).assertCalled("delegate_to_checker", { task: "two" }, { result: "Checked two." }).assertAnswer("Done");
  });`;
  const folder = desk({
    "Agent.yaml": provider.yaml.replace(" }", ", apiKeyEnv: LLM }"),
    ".env": `LLM=${key}\nAGENTFOLD_RECORD=1\n`,
    "tests/a.test.ts": testFile(`${body("Go")}\n${FINDS}`),
  });
  expect([(await cli(folder, ["test"])).stdout, provider.requests]).toEqual([
    expect.stringContaining("There is no recording"),
    [],
  ]);
  expect((await cli(folder, ["test", "--record"])).code).toBe(0);
  const recording = read(folder, "tests/recordings/check.json");
  expect([recording.includes(key), recording.includes("127.0.0.1"), provider.requests.length]).toEqual([
    false,
    false,
    4,
  ]);

  write(folder, { ".env": "" });
  expect((await cli(folder, ["test"])).code).toBe(0);
  expect((await cli(folder, ["test", "--record"])).stdout).toContain("LLM is not set");
  write(folder, { "instructions.md": "Be brief." });
  expect((await cli(folder, ["test"])).stdout).toContain("the instructions or the tools have changed");
  write(folder, { "tests/a.test.ts": testFile(body("Stop")) });
  expect((await cli(folder, ["test"])).stdout).toContain('not made with the message "Stop"');
  expect([read(folder, "tests/recordings/check.json"), provider.requests.length]).toEqual([recording, 4]);
});
