import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { describe, expect, test } from "vitest";
import { build, cli, runNode } from "../support/process.mjs";
import { filesUnder, project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { brief, call, diagnose, differences, inspect, LOCAL_OUTPUT, link, outputOf, tool } from "./support.mjs";

const remove = (folder, name) => fs.rmSync(path.join(folder, name), { recursive: true });

const FILES = {
  "Agent.yaml": "name: shop\ndescription: Sells.\n",
  "instructions.md": "Sell.\r\nKindly.\r\n",
  "services.ts": "export default () => ({});",
  "tsconfig.json": '{ "extends": "./base.json" }',
  "base.json": '{ "compilerOptions": { "paths": { "@kind": ["./lib/kind.ts"] } } }',
  "package.json": '{ "imports": { "#size": "./lib/small.ts" } }',
  "lib/kind.ts": 'export type Kind = "a"; export const LIMIT = 1;',
  "lib/other.ts": 'export type Kind = "other"; export const LIMIT = 3;',
  "lib/unit/index.ts": 'export type Unit = "km";',
  "lib/small.ts": 'export type Size = "small";',
  "lib/large.ts": 'export type Size = "large";',
  "tools/globals.d.ts": 'type Colour = "red";',
  "tools/a.ts": `import { type Kind, LIMIT } from "@kind";\nimport type { B } from "./b.ts";\n${tool("a", "import.meta.url", "kind: Kind, b: B, limit = LIMIT")}`,
  "tools/b.ts": `export type B = 1;\n${tool("b", "1", 'colour: Colour, size: import("#size").Size, unit: import("../lib/unit").Unit')}`,
  "tools/c.ts": tool("c"),
  "tools/helper.ts": "export const helper = 1;",
};

test("the same sources give the same bytes wherever they lie, and the manifest lists them", async () => {
  const [one, other] = await Promise.all([
    build(project(FILES)),
    build(write(path.join(tempFolder(), "a b/é"), FILES)),
  ]);
  expect(differences(outputOf(one), outputOf(other))).toEqual([]);
  const { files, ...head } = JSON.parse(read(one, ".build/manifest.json"));
  expect(head).toEqual({
    manifestVersion: 1,
    generator: { name: "agentfold", version: JSON.parse(read(REPOSITORY, "package.json")).version },
    agent: { name: "shop", description: "Sells.", model: "mock", environment: "development" },
  });
  expect(files.map(({ category, name, path }) => `${category} ${name} ${path}`)).toEqual([
    "settings Agent Agent.yaml",
    "instructions instructions instructions.md",
    "source kind lib/kind.ts",
    "services services services.ts",
    "tool a tools/a.ts",
    "tool b tools/b.ts",
    "tool c tools/c.ts",
    "asset globals.d tools/globals.d.ts",
    "asset helper tools/helper.ts",
  ]);
  expect(files[1].hash).toBe(createHash("sha256").update("Sell.\nKindly.\n").digest("hex"));
});

describe("after an edit, the next command builds what a cold build would", () => {
  const folder = project(FILES);
  const edit = (name, from, to) => ({ [name]: FILES[name].replace(from, to) });
  test("at first", async () => expect((await inspect(folder)).tools).toHaveLength(3));

  test.each([
    ["a tool file", { "tools/c.ts": tool("c", "1", "fresh: Colour") }, '"fresh"'],
    ["a helper that becomes a tool file", { "tools/helper.ts": tool("helper") }, "Does helper."],
    ["a tool file whose types another uses", edit("tools/b.ts", "B = 1", "B = 4711"), "4711"],
    ["a shared type", edit("lib/kind.ts", '"a"', '"changed"'), '"changed"'],
    ["a global type", edit("tools/globals.d.ts", "red", "green"), '"green"'],
    ["the base of tsconfig.json", edit("base.json", "kind.ts", "other.ts"), '"other"'],
    ["the imports of package.json", edit("package.json", "small", "large"), '"large"'],
    ["a nearer tsconfig.json", { "tools/tsconfig.json": FILES["base.json"].replace("./", "../") }, '"changed"'],
    ["a new file that an import now leads to", { "lib/unit.ts": 'export type Unit = "mile";' }, '"mile"'],
    ["the instructions", { "instructions.md": "Buy." }, '"Buy."'],
    [
      "a new tool file",
      {
        "tools/d.ts": `import type { Size } from "./size";\n${tool("d", "1", "size: Size")}`,
        "tools/size/index.ts": 'export type Size = "inner";',
      },
      '"inner"',
    ],
    ["a new file in tools/ that hides another", { "tools/size.ts": 'export type Size = "outer";' }, '"outer"'],
    ["a deleted tool file", { "tools/c.ts": undefined }, '"outer"'],
  ])("%s", async (_, files, expected) => {
    for (const [name, text] of Object.entries(files)) if (text === undefined) fs.rmSync(path.join(folder, name));
    expect(JSON.stringify(await inspect(write(folder, files)))).toContain(expected);
    const cold = tempFolder();
    fs.cpSync(folder, cold, { recursive: true, filter: (file) => !file.endsWith(".build") });
    await inspect(cold);
    expect(differences(outputOf(folder, LOCAL_OUTPUT), outputOf(cold, LOCAL_OUTPUT))).toEqual([]);
  });
});

test("a fresh build is left alone, and a damaged one is made again", async () => {
  const folder = await build(project({ "tools/a.ts": tool("a") }));
  await build(folder);
  const stampOf = () => fs.statSync(path.join(folder, ".build/state.json")).ctimeMs;
  const before = stampOf();
  expect(await call(folder, "a")).toBe("a");
  expect(stampOf()).toBe(before);
  remove(folder, ".build/app/agent.mjs");
  write(folder, { ".build/cache.json": "{ cut off" });
  expect(await call(folder, "a")).toBe("a");
});

test("no other verb replaces what build wrote", async () => {
  const files = { "tools/a.ts": tool("a"), "Agent.yaml": "environments: { production: { model: ollama/real } }" };
  const folder = await build(project(files), "--environment", "production");
  const built = outputOf(folder);
  for (const words of [["inspect"], ["doctor"], ["invoke", "Hello"], ["call", "a"], ["schedules", "list"]])
    expect([words, (await cli(folder, words)).code]).toEqual([words, 0]);
  await (await loadAgent(folder)).close();
  write(folder, { "tools/b.ts": tool("b") });
  expect((await cli(folder, ["call", "b", "--environment", "production"])).stdout).toContain("b");
  expect(differences(outputOf(folder), built)).toEqual([]);
});

test("a failed build keeps the last output, and a good one keeps nothing that was removed", async () => {
  const folder = await build(project({ "tools/a.ts": tool("a"), "tools/old/b.ts": tool("b"), "tools/data": "file" }));
  const good = outputOf(folder);
  write(folder, { "tools/a.ts": `${tool("a")}}` });
  expect(brief(await diagnose(folder))).toEqual(["tools/a.ts:3 error syntax-error"]);
  expect(differences(outputOf(folder), good)).toEqual([]);

  for (const name of ["tools/old", "tools/data"]) remove(folder, name);
  write(folder, { "tools/a.ts": tool("a"), "tools/data/inside.txt": "folder" });
  expect(await diagnose(folder)).toEqual([]);
  expect(fs.readdirSync(path.join(folder, ".build/app/tools"), { recursive: true }).sort()).toEqual([
    "a.ts",
    "data",
    "data/inside.txt",
  ]);
  expect(read(folder, ".build/app/agent.mjs")).not.toContain("Does b.");
});

test("what a tool wrote into the output is rescued by a build and by clean", async () => {
  const writes = '["notes.txt", "seed.txt"].map((name) => fs.appendFileSync(new URL(name, import.meta.url), "mine"))';
  const folder = project({
    "tools/a.ts": `import fs from "node:fs";\n${tool("a", writes)}`,
    "tools/seed.txt": "seed ",
  });
  const rescued = () =>
    filesUnder(path.join(folder, ".data/rescued")).map((name) => read(folder, `.data/rescued/${name}`));
  await diagnose(folder);
  await call(folder, "a");
  expect(brief(await diagnose(folder)).sort()).toEqual([
    ".build/app/tools/notes.txt:1 warning rescued-file",
    ".build/app/tools/seed.txt:1 warning rescued-file",
  ]);
  expect(rescued()).toEqual(["mine", "seed mine"]);
  expect(filesUnder(path.join(folder, ".build/app/tools"))).toEqual(["a.ts", "seed.txt"]);

  await call(folder, "a");
  expect((await cli(folder, ["clean"])).code).toBe(0);
  expect(rescued()).toHaveLength(4);
  expect(fs.existsSync(path.join(folder, ".build"))).toBe(false);
});

test("builds at once, after one that died, give the output of one", async () => {
  const { stdout: deadProcess } = await runNode(["-p", "process.pid"]);
  const folder = project({ ...FILES, ".build/lock": deadProcess, ".build/staging/0": "half" });
  expect(await Promise.all([1, 2, 3].map(() => diagnose(folder)))).toEqual([[], [], []]);
  expect(differences(outputOf(folder), outputOf(await build(project(FILES))))).toEqual([]);
});

test("a server goes on with its own code through a rebuild", async () => {
  const source = (word) =>
    `import fs from "node:fs";\n${tool("a", `["${word}", (await import("./late.ts")).late, fs.readFileSync(import.meta.dirname + "/asset.txt", "utf8")]`)}`;
  const folder = await build(
    project({ "tools/a.ts": source("old"), "tools/late.ts": "export const late = 1;", "tools/asset.txt": "asset" }),
  );
  const server = await serve(folder);
  write(folder, {
    "tools/a.ts": source("new"),
    "tools/late.ts": "export const late = 2;",
    "Agent.yaml": "model: ollama/m",
  });
  await build(folder);
  expect((await server.run("a")).toolCalls[0].result).toEqual(["old", 1, "asset"]);
});

test("the app runs elsewhere with no agentfold, and createAgent has types", async () => {
  const folder = await build(
    project({
      "tools/a.ts": `import { AITool, type ToolContext } from "agentfold";\nconsole.log("loaded");\nexport class A { @AITool("A.") a(context: ToolContext<string>) { return context.services; } }`,
      "services.ts": 'export default () => { throw new Error("The host lends its own."); };',
    }),
  );
  const main = `import { createAgent } from "./app/agent.mjs";
    console.log("imported");
    const agent = await createAgent({ services: "lent" });
    const { status, toolCalls } = await agent.run("a");
    console.log(status, toolCalls[0]?.result);
    await agent.close();`;
  const host = write(tempFolder(), {
    "main.mjs": main,
    "main.mts": `${main}\n// @ts-expect-error\nstatus === "done";`,
  });
  fs.cpSync(path.join(folder, ".build/app"), path.join(host, "app"), { recursive: true });
  expect(await runNode(["main.mjs"], { cwd: host })).toMatchObject({
    code: 0,
    stdout: "imported\nloaded\ncompleted lent\n",
  });
  link(host, "node_modules/@types", path.join(REPOSITORY, "node_modules/@types"));
  const tsc = [
    path.join(REPOSITORY, "node_modules/typescript/bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
  ];
  expect(await runNode([...tsc, "main.mts"], { cwd: host })).toMatchObject({ code: 0, stdout: "" });
});
