import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { build, runNode } from "../support/process.mjs";
import { project, REPOSITORY, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

let folder;
beforeAll(async () => {
  folder = await build(project({ "Agent.yaml": "model: mock/echo\n" }));
});

const cacheIn = (temporary) => path.join(temporary, `agentfold-cache-${process.getuid()}`);

async function serveOneTurn(env) {
  const server = await serve(folder, env);
  expect((await server.run("hello")).status).toBe("completed");
  expect(await server.kill("SIGTERM")).toBe(0);
}

test("a server uses the code that an earlier one saved, unless it is damaged or others could change it", async () => {
  const env = { TMPDIR: tempFolder() };
  await serveOneTurn(env);
  const [file] = fs.readdirSync(cacheIn(env.TMPDIR)).map((name) => path.join(cacheIn(env.TMPDIR), name));
  async function isKept() {
    // One that has just been saved is written again only if it is of no use.
    const later = new Date(Date.now() + 3_600_000);
    fs.utimesSync(file, later, later);
    await serveOneTurn(env);
    return fs.statSync(file).mtimeMs > Date.now();
  }
  expect(await isKept()).toBe(true);
  fs.writeFileSync(file, fs.readFileSync(file).fill(255, 100_000, 200_000));
  expect(await isKept()).toBe(false);
  fs.chmodSync(file, 0o666);
  expect(await isKept()).toBe(false);
});

test("nothing is saved in a folder that is open to others, or with the cache switched off", async () => {
  const TMPDIR = tempFolder();
  fs.mkdirSync(cacheIn(TMPDIR));
  fs.chmodSync(cacheIn(TMPDIR), 0o777);
  await serveOneTurn({ TMPDIR });
  fs.chmodSync(cacheIn(TMPDIR), 0o700);
  await serveOneTurn({ TMPDIR, NODE_DISABLE_COMPILE_CACHE: "1" });
  expect(fs.readdirSync(cacheIn(TMPDIR))).toEqual([]);
});

test.each(["agentfold", "agentfold/client", "agentfold/testing"])("CommonJS can still require %s", async (name) => {
  const { code, stderr } = await runNode(["--input-type=commonjs", "--eval", `require("${name}")`], {
    cwd: REPOSITORY,
  });
  expect(code, stderr).toBe(0);
});
