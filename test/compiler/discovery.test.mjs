import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { filesUnder, project, tempFolder, write } from "../support/project.mjs";
import { brief, call, diagnose, inspect, link, outputOf, tool } from "./support.mjs";

const PLANTED = "planted-7f3a91";

describe("a folder with every kind of file", () => {
  const COPIED = {
    "a.ts": tool("a"),
    "deep/er/b.mts": tool("b"),
    "deep/c.js": tool("c"),
    "d.mjs": tool("d"),
    "deep/a.ts": "export const helper = 1;",
    "unused.ts": "this helper is not even valid",
    "e.d.ts": "/** @AITool */ export function e(): void;",
    "f.test.ts": tool("f"),
    "g.spec.js": tool("g"),
    "node_modules/h/index.js": tool("h"),
    "a.bx": "class {}",
    "notes.md": "/** @AITool */\r\n",
    "data/all.bin": Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)),
  };
  let folder, diagnostics;
  beforeAll(async () => {
    folder = project({
      ".env": `SOME_KEY=${PLANTED}`,
      ".private/key.txt": PLANTED,
      "elsewhere/linked.ts": tool("linked"),
    });
    write(path.join(folder, "tools"), {
      ...COPIED,
      ".hidden.ts": tool("hidden"),
      ".cache/i.ts": tool("i"),
      "deep/.env": PLANTED,
    });
    fs.chmodSync(path.join(folder, "tools/notes.md"), 0o755);
    const links = {
      more: "../elsewhere",
      env: "../.env",
      private: "../.private",
      up: "..",
      self: "self",
      broken: "nowhere",
    };
    for (const [name, target] of Object.entries(links)) link(folder, `tools/${name}`, target);
    diagnostics = await diagnose(folder);
  });

  test("has only the annotated functions of searched files as tools", async () => {
    expect((await inspect(folder)).tools.map(({ name, file, line }) => `${name} ${file}:${line}`).sort()).toEqual([
      "a tools/a.ts:2",
      "b tools/deep/er/b.mts:2",
      "c tools/deep/c.js:2",
      "d tools/d.mjs:2",
      "linked tools/more/linked.ts:2",
    ]);
    expect(await call(folder, "linked")).toBe("linked");
  });

  test("is copied byte for byte, less dotfiles", () => {
    const copy = path.join(folder, ".build/app/tools");
    expect(filesUnder(copy)).toEqual([...Object.keys(COPIED), "more/linked.ts"].sort());
    for (const [name, content] of Object.entries(COPIED))
      expect(fs.readFileSync(path.join(copy, name))).toEqual(Buffer.from(content));
    expect(fs.statSync(path.join(copy, "notes.md")).mode & 0o100).toBe(0o100);
  });

  test("has its bad links reported", () => {
    expect(brief(diagnostics)).toEqual([
      "tools/broken:1 warning broken-link",
      "tools/env:1 warning hidden-link",
      "tools/private:1 warning hidden-link",
      "tools/self:1 warning link-loop",
      "tools/up:1 warning link-loop",
    ]);
  });

  test("leaks nothing of its dotfiles", () => {
    const built = path.join(folder, ".build");
    expect(filesUnder(built).filter((name) => fs.readFileSync(path.join(built, name)).includes(PLANTED))).toEqual([]);
  });
});

test("every problem is reported in one pass, with a code frame and no stack trace", async () => {
  const folder = project({
    "Agent.yaml": "name: a\nmodle: mock\n",
    "tools/Search.ts": tool("one"),
    "tools/nested/search.js": tool("two"),
    "tools/x.ts": tool("same") + tool("Same"),
    "tools/y.ts": tool("same"),
    "tools/old.bx": "class {}",
    "tools/view.tsx": tool("view"),
    "tools/syntax.ts": `${tool("syntax")}const = ;`,
    "tools/imports.ts": `import "./helper.ts";\nimport "not-installed";\nimport "./.secret.json";\nimport "./innocent.json";\n${tool("imports")}`,
    "tools/helper.ts": "let a b = import.meta.url;",
    "tools/.secret.json": `"${PLANTED}`,
    "tools/.other.json": `"${PLANTED}"`,
    "tools/wide.ts": Buffer.from(`\uFEFF${tool("wide")}`, "utf16le"),
    "tools/latin.ts": Buffer.from(tool("latin", '"é"'), "latin1"),
  });
  link(folder, "tools/innocent.json", ".other.json");
  link(folder, "services.ts", "nowhere");
  const diagnostics = await diagnose(folder);
  expect(brief(diagnostics).sort()).toEqual([
    "Agent.yaml:2 error unknown-setting",
    "services.ts:1 error unreadable-file",
    "tools/helper.ts:1 error syntax-error",
    "tools/imports.ts:2 error unresolved-import",
    "tools/imports.ts:3 error hidden-import",
    "tools/imports.ts:4 error hidden-import",
    "tools/innocent.json:1 warning hidden-link",
    "tools/latin.ts:1 error not-utf8",
    "tools/nested/search.js:1 error duplicate-name",
    "tools/old.bx:1 error boxlang-tool",
    "tools/syntax.ts:3 error syntax-error",
    "tools/view.tsx:1 error ineffective-annotation",
    "tools/wide.ts:1 error not-utf8",
    "tools/y.ts:2 error duplicate-name",
  ]);
  const { code, stdout, stderr } = await cli(folder, ["invoke", "Hello"]);
  expect([code, stdout]).toEqual([1, ""]);
  for (const part of [
    /tools\/Search.ts and tools\/nested\/search.js/,
    /tools\/x.ts:2 and tools\/y.ts:2/,
    /agentfold import/,
    /1 \| let a b = .*\n +\| {7}\^/,
  ])
    expect(stderr).toMatch(part);
  expect(stderr).not.toMatch(new RegExp(`\\n +at |${PLANTED}`));
  expect(fs.existsSync(path.join(folder, ".build/app"))).toBe(false);
});

test("with no tool file, the app has no tools folder and the model gets no tools", async () => {
  const model = await obedientModel();
  const folder = project({ "Agent.yaml": model.yaml, "tools/helper.ts": "export const a = 1;" });
  expect((await cli(folder, ["invoke", "Hello"])).stdout).toBe("You said: Hello\n");
  expect(model.requests[0]).not.toHaveProperty("tools");
  expect(Object.keys(outputOf(await build(folder))).filter((name) => name.startsWith("app/tools"))).toEqual([]);
});

test("a project may lie below a dot, and its path may hold spaces, accents and URL characters", async () => {
  const folder = write(path.join(tempFolder(), ".hidden/Zoë's agent #1 (100%)"), {
    "instructions.md": "Hi.",
    "tools/é #?%20/données.txt": "café",
    "tools/é #?%20/é.ts": `import fs from "node:fs";\n${tool("read", 'fs.readFileSync(new URL("données.txt", import.meta.url), "utf8")')}`,
  });
  await build(folder);
  expect((await cli(folder, ["invoke", "read", "--json"])).json.toolCalls[0].result).toBe("café");
});

test("a BOM, CRLF and another letter case change nothing", async () => {
  const files = {
    "Agent.yaml": 'name: ünï\ndescription: |\n  Two\n  lines\nlimits:\n  steps: "${env.STEPS}"\n',
    "instructions.md": "Line one.\nLine two.\n",
    ".env": 'STEPS=3\nWORD="two words"\n',
    "tools/a.ts": `/**\n * Écho 😀\n * on two lines.\n * @AITool\n * @roles staff\n * @param a First.\n */\nexport const a = (\n  a?: string,\n  b?: number, /** Second. @minimum 1 */\n) => [process.env.WORD, import.meta.url.slice(-4), \`x\ny\`];\n`,
    "tools/b.js": `#!/usr/bin/env node\n/**\n * @AITool B.\n * @param {object} b\n * @param {number} b.c C. @integer\n * @param {string} b.d D.\n */\nexport const b = (b) => __dirname;\n`,
  };
  const RENAMED = { "Agent.yaml": "AGENT.YML", "instructions.md": "Instructions.MD", ".env": ".ENV" };
  const windows = Object.entries(files).map(([name, text]) => [
    RENAMED[name] ?? name,
    `\uFEFF${text.replaceAll("\n", "\r\n")}`,
  ]);
  const [plain, other] = [write(tempFolder(), files), write(tempFolder(), Object.fromEntries(windows))];
  expect(await inspect(other)).toEqual(await inspect(plain));
  expect(await call(other, "a")).toEqual(["two words", "a.ts", "x\ny"]);
});

test("two settings files are an error", async () => {
  const [diagnostic] = await diagnose(project({ "Agent.yaml": "", "agent.yml": "" }));
  expect(diagnostic).toMatchObject({
    code: "duplicate-name",
    message: expect.stringMatching(/Agent.yaml and agent.yml/),
  });
});

test.each([
  ["tools", "a file"],
  [".build", "a file"],
  [".build/app", "a file"],
  ["Agent.yaml/inside", "a folder"],
  ["tsconfig.json", "{ broken"],
  ["tsconfig.json", '{ "extends": "./missing.json" }'],
  ["package.json", "{ broken"],
  [".env", "A=\0"],
])("%s as %j fails with a message and no stack trace", async (name, content) => {
  const folder = project({ ...(name !== "tools" && { "tools/a.ts": tool("a") }), [name]: content });
  const { code, stderr } = await cli(folder, ["build"]);
  expect(code).toBe(1);
  expect(stderr).toContain(name.split("/")[0]);
  expect(stderr).not.toMatch(/\n +at /);
});
