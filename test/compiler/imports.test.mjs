import fs from "node:fs";
import path from "node:path";
import { aiToolRegistry } from "agentfold";
import { beforeAll, describe, expect, test } from "vitest";
import { build, cli, runNode } from "../support/process.mjs";
import { linesOf, project, REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { call, inspect, link, tool } from "./support.mjs";

const installed = (name, manifest, files) =>
  Object.fromEntries(
    Object.entries({ "package.json": JSON.stringify(manifest), ...files }).map(([file, text]) => [
      `node_modules/${name}/${file}`,
      text,
    ]),
  );

describe("a tool may import", () => {
  // By tool: its imports, its expression, and the value.
  const CASES = {
    esm: ['import { word } from "esm";', "word", "awaited"],
    esmFile: ['import { word } from "esm/extra";', "word", "extra"],
    commonJs: ['import whole, { made } from "common";', "[made, whole.made]", ["read", "read"]],
    dual: ['import { form } from "@scope/dual";', "form", "import"],
    required: [
      'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);',
      'require("common").made',
      "read",
    ],
    lazily: ["", '(await import("esm")).word', "awaited"],
    addon: [
      'import { DatabaseSync } from "@photostructure/sqlite";',
      'new DatabaseSync(":memory:").prepare("select 7 as n").get().n',
      7,
    ],
    workspace: ['import { word } from "@shop/common";', "word", "from a workspace, its own"],
    alias: ['import { word } from "~/word";', "word", "lib"],
    baseUrl: ['import { word } from "lib/word";', "word", "lib"],
    builtIn: ['import { basename } from "path";', 'basename("a/b")', "b"],
    json: ['import a from "./a.json"; import b from "./b.json" with { type: "json" };', "a + b", 3],
    oldHelper: ['import { here } from "./sub/old.cjs";', "here()", "asset"],
    topLevelAwait: ["const word = await Promise.resolve(1);", "word", 1],
    dirname: [
      'import fs from "node:fs";',
      '[__dirname, import.meta.dirname].map((at) => fs.readFileSync(at + "/sub/asset.txt", "utf8"))',
      ["asset", "asset"],
    ],
    ownDirname: [
      'import path from "node:path"; const __dirname = path.dirname(import.meta.filename);',
      "path.basename(__dirname)",
      "tools",
    ],
    outsideTools: ['import { beside } from "../lib/beside.ts";', "beside", "beside"],
    runningCopy: ['import { AITool } from "agentfold";', "typeof AITool", "function"],
  };
  const repository = write(tempFolder(), {
    "common/package.json": '{ "exports": "./index.ts" }',
    "common/index.ts":
      'import { own } from "esm"; export const word: string = "from a workspace, " + own; export type Id = number;',
    "common/node_modules/esm/package.json": '{ "type": "module" }',
    "common/node_modules/esm/index.js": 'export const own = "its own";',
    ...installed(
      "@scope/dual",
      { exports: { import: "./a.mjs", require: "./a.cjs" } },
      { "a.mjs": 'export const form = "import";', "a.cjs": 'exports.form = "require";' },
    ),
  });
  const folder = write(path.join(repository, "agent"), {
    "instructions.md": "Use the tools.",
    "tsconfig.json":
      '{ "compilerOptions": { "target": "es5", "moduleResolution": "node", "importsNotUsedAsValues": "remove", "baseUrl": "./", "paths": { "~/*": ["lib/*"] } } }',
    ...installed(
      "esm",
      { type: "module" },
      { "index.js": 'export const word = await "awaited";', "extra.js": 'export const word = "extra";' },
    ),
    ...installed(
      "common",
      {},
      {
        "index.js":
          'module.exports = (() => ({ made: require("fs").readFileSync(__dirname + "/own.txt", "utf8") }))();',
        "own.txt": "read",
      },
    ),
    ...installed("agentfold", {}, { "index.js": 'throw new Error("Another version.");' }),
    "lib/word.ts": 'export const word = "lib";',
    "lib/beside.ts":
      'import fs from "node:fs"; export const beside = fs.readFileSync(new URL("beside.txt", import.meta.url), "utf8");',
    "lib/beside.txt": "beside",
    "tools/a.json": "1",
    "tools/b.json": "2",
    "tools/sub/old.cjs": 'exports.here = () => require("fs").readFileSync(__dirname + "/asset.txt", "utf8");',
    "tools/sub/asset.txt": "asset",
    "tools/typed.ts": `import type { Id } from "@shop/common";\n${tool("typed", "id", "id: Id")}`,
    ...Object.fromEntries(
      Object.entries(CASES).map(([name, [imports, body]]) => [`tools/${name}.ts`, `${imports}\n${tool(name, body)}`]),
    ),
  });
  const registry = aiToolRegistry();
  let server;
  beforeAll(async () => {
    link(repository, "node_modules/@shop/common", "../../common");
    link(folder, "node_modules/@photostructure/sqlite", path.join(REPOSITORY, "node_modules/@photostructure/sqlite"));
    server = await serve(await build(folder));
    await registry.scan(path.join(folder, "tools"));
  });

  test.each(Object.keys(CASES))("%s, in the app and in a scan", async (name) => {
    expect((await server.run(name)).toolCalls[0].result).toEqual(CASES[name][2]);
    expect(await registry.call(name)).toEqual(CASES[name][2]);
  });

  test("types from a workspace package", async () => {
    expect((await inspect(folder)).tools.find(({ name }) => name === "typed").inputSchema.properties).toEqual({
      id: { type: "number" },
    });
  });
});

describe("a failure in the user's code points to its source", () => {
  const folder = project({
    "tools/throws.ts": `import { fail } from "./parts/helper.ts";\ntype Unused = 1;\n${tool("throws", "fail(import.meta.url)")}`,
    "tools/parts/helper.ts": 'interface Gone {}\n\nexport function fail() {\n  throw new Error("Out of stock.");\n}',
    "tools/loads.ts": `${tool("loads")}\nthrow new Error("No luck.");`,
    "tools/Made.ts":
      'export class Made {\n  constructor() { throw new Error("No luck."); }\n  /** @AITool A. */ made() {}\n}',
  });

  test.each([
    ["throws", /throws threw: Out of stock\.\n.*helper\.ts:4:9\)?\n.*throws\.ts:4:/],
    ["loads", /tools\/loads.ts failed to load: No luck\.\n.*tools\/loads\.ts:4:7/],
    ["made", /tools\/Made.ts failed to load: No luck\.\n.*tools\/Made\.ts:2:/],
  ])("%s", async (name, expected) => {
    const { code, stderr } = await cli(folder, ["call", name]);
    expect(code).toBe(1);
    expect(stderr).toMatch(expected);
    expect(stderr).not.toMatch(/\.build|dist|\/agent:/);
  });

  test("a package that throws when it is imported gives a message", async () => {
    const broken = project({
      ...installed("broken", { type: "module" }, { "index.js": 'throw new Error("No luck.");' }),
      "tools/a.ts": `import "broken";\n${tool("a")}`,
    });
    await build(broken);
    const results = [await cli(broken, ["call", "a"]), await runNode([".build/app/app.mjs"], { cwd: broken })];
    for (const { code, stderr } of results) {
      expect(code).toBe(1);
      expect(stderr).toMatch(/failed to load: No luck\./);
      expect(stderr).not.toMatch(/node:internal/);
    }
  });
});

describe("services.ts", () => {
  const NOTE = 'import fs from "node:fs";\nconst note = (line) => fs.appendFileSync("notes.txt", line + "\\n");\n';
  const COUNTS = `import type { ToolContext } from "agentfold";\n${tool("count", "++services.counter.value", "{ services }: ToolContext<any>")}`;

  test("runs once at start, is shared by calls, and is closed on shutdown", async () => {
    const services = `${NOTE}export default async () => (note("made"), { counter: { value: 0, close: () => note("first") }, other: { [Symbol.asyncDispose]: async () => note("second") } });`;
    const folder = await build(project({ "services.ts": services, "tools/count.ts": COUNTS }));
    expect(fs.existsSync(path.join(folder, "notes.txt"))).toBe(false);
    const server = await serve(folder);
    for (const count of [1, 2]) expect((await server.run("count")).toolCalls[0].result).toBe(count);
    await server.kill("SIGTERM");
    expect(linesOf(folder, "notes.txt")).toEqual(["made", "second", "first"]);
  });

  test("closes the others when one fails to", async () => {
    const services = `${NOTE}export default () => ({ counter: { value: 0, close: () => note("closed") }, bad: { close() { throw new Error("Stuck."); } } });`;
    const folder = project({ "services.ts": services, "tools/count.ts": COUNTS });
    expect((await cli(folder, ["call", "count"])).stderr).toBe("services.ts failed to close: Stuck.\n");
    expect(linesOf(folder, "notes.txt")).toEqual(["closed"]);
  });

  test("finds an asset in a tools folder that holds no tool, and is therefore not copied", async () => {
    const folder = project({
      "services.ts": 'export { make as default } from "./tools/helper.ts";',
      "tools/helper.ts": `${NOTE}export const make = () => note(fs.readFileSync(new URL("asset.txt", import.meta.url)));`,
      "tools/asset.txt": "asset",
    });
    expect((await cli(folder, ["invoke", "Hello"])).code).toBe(0);
    expect(linesOf(folder, "notes.txt")).toEqual(["asset"]);
  });

  test("needs a default export", async () => {
    const folder = project({ "services.ts": "export const make = () => 1;", "tools/count.ts": COUNTS });
    await expect(call(folder, "count")).rejects.toThrow(
      /^services.ts failed to load: it has no default export[^\n]*\n$/,
    );
  });
});
