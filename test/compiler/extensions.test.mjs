import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { filesUnder, project, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { brief, call, diagnose, differences, inspect, link, outputOf, tool } from "./support.mjs";

const manifest = (name, fields) => JSON.stringify({ name, version: "1.0.0", type: "module", ...fields });
const marker = (mark) =>
  `export const afterTool = ({ result }) => typeof result === "string" ? { result: result + " ${mark}" } : undefined;`;
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

const POST = {
  "package.json": manifest("@acme/post", {
    files: ["tools", "skills", "interceptors", "lib", "data/*.txt", "tsconfig.json"],
    exports: { ".": "./lib/sizes.js" },
    dependencies: { stamp: "1.0.0" },
    bundleDependencies: ["stamp"],
  }),
  "tsconfig.json": "{}",
  "private.txt": "Not for publication.",
  "data/rate.txt": "95",
  "lib/types.ts": "/** Five digits. @pattern ^\\d{5}$ */\nexport type Postcode = string;",
  "lib/sizes.js": '/** @typedef {import("./units.js").Size} Size */\nexport {};',
  "lib/units.js": '/** @typedef {"small" | "large"} Size */\nexport {};',
  "tools/index.ts": `import fs from "node:fs";
import { AITool } from "agentfold";
import { stamp } from "stamp";
import type { Postcode } from "../lib/types.ts";
export default class Post {
  @AITool("Quotes.")
  quote(to: Postcode) {
    return stamp(to + ":" + fs.readFileSync(new URL("../data/rate.txt", import.meta.url), "utf8"));
  }
}`,
  "tools/box.js": `/**\n * @AITool Boxes.\n * @param {import("../lib/sizes.js").Size} size\n */\nexport const box = (size) => size;`,
  "skills/wrap/SKILL.md": "---\ndescription: Wrap parcels\n---\nSee paper.md.",
  "skills/wrap/paper.md": "Use brown paper.",
  "interceptors/z.js": marker("theirs"),
  "node_modules/stamp/package.json": manifest("stamp", { exports: "./index.js" }),
  "node_modules/stamp/index.js": 'export const stamp = (text) => "[" + text + "]";',
};

const OWN = {
  "package.json": manifest("shop"),
  "Agent.yaml": 'name: shop\nextensions: ["@acme/post"]',
  "tools/index.ts": tool("mine"),
  "interceptors/a.ts": marker("mine"),
  "mcp/post.yaml": "skills: [wrap]",
  "skills/wrap/SKILL.md": "---\nname: gift-wrap\ndescription: Wrap gifts\n---\nAdd a bow.",
};

const npm = (cwd, ...args) =>
  execFileSync("npm", [...args, "--offline", "--no-audit", "--silent"], { cwd, encoding: "utf8" });

function installed() {
  const source = write(tempFolder(), POST);
  const folder = project(OWN);
  npm(folder, "install", path.join(source, npm(source, "pack").trim()));
  return folder;
}

function linked() {
  const workspace = write(tempFolder(), {
    ...under("post", POST),
    ...under("shop", { ...OWN, "instructions.md": "Sell." }),
  });
  link(workspace, "node_modules/@acme/post", "../../post");
  return path.join(workspace, "shop");
}

describe.each([installed, linked].map((make) => [make.name, make]))("an extension that is %s", (_, make) => {
  let folder;
  beforeAll(async () => {
    folder = make();
    expect(await diagnose(folder)).toEqual([]);
  }, 60_000);

  test("has its types read as a project's are", async () => {
    const { tools, skills } = await inspect(folder);
    expect(tools.map(({ name, inputSchema }) => [name, inputSchema.properties])).toEqual([
      ["box", { size: { type: "string", enum: expect.arrayContaining(["small", "large"]) } }],
      ["quote", { to: { type: "string", description: "Five digits.", pattern: "^\\d{5}$" } }],
      ["mine", {}],
    ]);
    expect(skills.map(({ name }) => name)).toEqual(["wrap", "gift-wrap"]);
  });

  test("finds its assets and dependencies, and its interceptors run before the agent's", async () => {
    const server = await serve(folder);
    const resultOf = async (message) => (await server.run(message)).toolCalls[0].result;
    expect(await resultOf('quote {"to":"12345"}')).toBe("[12345:95] theirs mine");
    expect(await resultOf("read_skill_file name=wrap path=paper.md")).toContain("Use brown paper.");
    const served = await server.api("/mcp/post", {
      method: "POST",
      headers: { accept: "application/json, text/event-stream" },
      body: { jsonrpc: "2.0", id: 1, method: "resources/read", params: { uri: "skill://wrap/paper.md" } },
    });
    expect(served.text).toContain("Use brown paper.");
    const copied = filesUnder(path.join(folder, ".build/app/extensions/@acme/post"));
    expect(copied).toEqual(
      Object.keys(POST)
        .filter((name) => !/^(private|node_modules)/.test(name))
        .sort(),
    );
    expect(read(folder, ".build/manifest.json")).toContain("node_modules/@acme/post/data/rate.txt");
  });
});

/** Where `inspect` and `call` build. */
const INSPECTED = ".build/local-development";

test("a change in an extension makes the build stale, and the bytes do not depend on the place", async () => {
  const [folder, other] = [linked(), linked()];
  await diagnose(folder);
  const changes = { "../post/data/rate.txt": "99", "../post/tools/more/track.ts": tool("track") };
  let before = outputOf(folder);
  for (const [name, text] of Object.entries(changes)) {
    await inspect(write(folder, { [name]: text }));
    const after = outputOf(folder, INSPECTED);
    expect(differences(before, after)).toContain("manifest.json");
    before = after;
  }
  expect(await call(folder, "track")).toBe("track theirs mine");
  await inspect(write(other, changes));
  expect(differences(outputOf(folder, INSPECTED), outputOf(other, INSPECTED))).toEqual([]);
});

test("a subagent has extensions of its own, and a package may hold the project that tries it", async () => {
  const source = write(tempFolder(), {
    ...POST,
    "package.json": manifest("@acme/post"),
    ...under("example", {
      "instructions.md": "Try.",
      "subagents/clerk/Agent.yaml": 'description: Posts\ninstructions: Post.\nextensions: ["@acme/post"]',
    }),
  });
  const folder = path.join(source, "example");
  link(folder, "node_modules/@acme/post", source);
  expect(await inspect(folder)).toMatchObject({
    tools: [],
    subagents: [{ tools: [{ name: "box" }, { name: "quote" }] }],
  });
  expect(fs.readdirSync(path.join(folder, INSPECTED, "app/subagents/clerk/extensions/@acme/post"))).not.toContain(
    "example",
  );
});

test("tools that were compiled before they were published are not lost in silence", async () => {
  const compiled = { "package.json": manifest("compiled"), "tools/a.js": "export const a = (id) => id;" };
  const folder = project({ "Agent.yaml": "extensions: [compiled]", ...under("node_modules/compiled", compiled) });
  expect(brief(await diagnose(folder))).toEqual(["Agent.yaml:1 warning invalid-extension"]);
});

test("clashes and unusable packages are errors", async () => {
  const folder = project({
    "Agent.yaml": 'extensions:\n  - "@acme/post"\n  - absent\n  - plain\n  - broken',
    "pnpm-lock.yaml": "",
    "tools/quote.ts": tool("quote"),
    "skills/wrap/SKILL.md": POST["skills/wrap/SKILL.md"],
    ...under("node_modules/@acme/post", { ...POST, "package.json": manifest("@acme/post"), "services.ts": "" }),
    "node_modules/plain/package.json": manifest("plain"),
    "node_modules/broken/package.json": "{",
  });
  expect(brief(await diagnose(folder))).toEqual([
    "node_modules/@acme/post/services.ts:1 warning unused-file",
    "Agent.yaml:3 error missing-extension",
    "Agent.yaml:4 error invalid-extension",
    "Agent.yaml:5 error invalid-extension",
    "skills/wrap/SKILL.md:1 error duplicate-name",
    "tools/quote.ts:2 error duplicate-name",
  ]);
  const { stderr } = await cli(folder, ["build"]);
  expect(stderr).toContain('Run "pnpm add absent"');
  expect(stderr).toContain("node_modules/@acme/post/tools/index.ts:7 and tools/quote.ts:2");
  expect(brief(await diagnose(project({ "Agent.yaml": "extensions: [../outside]" })))).toEqual([
    "Agent.yaml:1 error invalid-setting",
  ]);
});
