import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { project, read, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { brief, diagnose, differences, inspect, link, outputOf, tool } from "./support.mjs";

const subagent = (id, settings = "", files = {}) =>
  Object.fromEntries(
    Object.entries({
      "instructions.md": `Be ${id}.`,
      "Agent.yaml": `description: Is ${id}\n${settings}`,
      ...files,
    }).map(([name, text]) => [`subagents/${id.replaceAll("/", "/subagents/")}/${name}`, text]),
  );

const definitionOf = async (folder) =>
  (await import(pathToFileURL(path.join(folder, ".build/app/agent.mjs")))).definition;
const delegatesOf = ({ features }) =>
  features.find(({ load }) => String(load).includes("/subagents.mjs"))?.config.map(({ id }) => id);

const counter = (steps) => `import { next } from "${"../".repeat(steps)}lib/counter.ts";\n${tool("count", "next()")}`;

const TEAM = {
  "Agent.yaml": `name: team
model: local/big
fallback: [mock]
params: { temperature: 0.2, seed: 1 }
contextWindow: 9000
providers: { local: { type: openai-compatible, baseUrl: "http://127.0.0.1:1/v1", apiKeyEnv: LOCAL_KEY } }
limits: { steps: 7, retries: 1 }
approvers: [boss]
notes: true
expose: [motto]
environments: { staging: {} }`,
  "lib/counter.ts": "let count = 0;\nexport const next = () => ++count;",
  "tools/count.ts": counter(1),
  ...subagent("researcher", "subAgents: [writer]\nparams: { seed: 2 }\nlimits: { steps: 3 }", {
    "tools/count.ts": counter(3),
    "tools/motto.ts": `import fs from "node:fs";\n${tool("motto", 'fs.readFileSync(new URL("motto.txt", import.meta.url), "utf8")')}`,
    "tools/motto.txt": "Dig.",
    "Skills/cite/SKILL.md": "---\ndescription: Cite sources\n---\nCite.",
    "knowledge/a.md": "# Owls\nOwls hunt at night.",
    "interceptors/log.ts": "export const beforeRun = () => {};",
    "services.ts": "export default () => ({});",
  }),
  ...subagent("researcher/checker"),
  ...subagent("writer", 'model: local/small\nproviders: { local: { type: ollama, baseUrl: "http://127.0.0.1:2" } }'),
};

describe("a team", () => {
  let folder;
  let definition;
  beforeAll(async () => {
    folder = project(TEAM);
    expect(await diagnose(folder)).toEqual([]);
    definition = await definitionOf(folder);
  });

  test("each agent delegates to its own subagents and the siblings that it names", () => {
    expect([definition, ...Object.values(definition.subagents)].map(delegatesOf)).toEqual([
      ["researcher", "writer"],
      ["researcher/checker", "writer"],
      undefined,
      undefined,
    ]);
  });

  test("settings come from the folder above, and a model of its own brings its own tuning", () => {
    const { "researcher/checker": checker, writer } = definition.subagents;
    expect(checker.settings).toMatchObject({
      name: "checker",
      model: "local/big",
      fallback: ["mock"],
      params: { temperature: 0.2, seed: 2 },
      contextWindow: 9000,
      limits: { steps: 3, retries: 1 },
      approvers: ["boss"],
    });
    expect(writer.settings).toEqual({
      name: "writer",
      modelTable: {},
      description: "Is writer",
      instructions: "Be writer.",
      model: "local/small",
      providers: { local: { type: "ollama", baseUrl: "http://127.0.0.1:2" } },
      limits: { steps: 7, retries: 1 },
      approvers: ["boss"],
    });
    expect(fs.existsSync(path.join(folder, ".build/app/runtime/ollama.mjs"))).toBe(true);
  });

  test("a subagent's files lie in its folder of the app, and a shared module is evaluated once", async () => {
    const { researcher } = definition.subagents;
    const run = async ({ tools, modules }, name) =>
      (await modules[tools.find((each) => each.name === name).file]())[name]();
    expect([await run(definition, "count"), await run(researcher, "count")]).toEqual([1, 2]);
    expect(await run(researcher, "motto")).toBe("Dig.");
    expect(fs.readdirSync(researcher.folder)).toEqual(["knowledge", "skills", "tools"]);
    expect(researcher.servicesFile).toBe("subagents/researcher/services.ts");
  });

  test("inspect and the manifest cover them", async () => {
    const { subagents, tools } = await inspect(folder);
    expect(tools.map(({ name }) => name)).toEqual(["count"]);
    expect(subagents).toMatchObject([
      { id: "researcher", tools: [{ file: "subagents/researcher/tools/count.ts" }, {}], skills: [{ name: "cite" }] },
      { id: "researcher/checker", name: "checker", description: "Is researcher/checker", model: "local/big" },
      { id: "writer" },
    ]);
    const listed = JSON.parse(read(folder, ".build/manifest.json")).files.map((file) => file.path);
    expect(listed).toEqual([...Object.keys(TEAM), "instructions.md"].sort());
  });

  test("a change to any of them makes the build stale, and a rebuild equals a first build elsewhere", async () => {
    const changes = {
      "subagents/researcher/tools/count.ts": tool("tally"),
      ...subagent("researcher/checker", "model: mock"),
    };
    write(folder, changes);
    expect((await inspect(folder, "--environment", "staging")).subagents).toMatchObject([
      { tools: [{ name: "tally" }, {}] },
      { model: "mock" },
      {},
    ]);
    write(folder, subagent("editor"));
    expect((await inspect(folder)).subagents).toHaveLength(4);
    const other = project({ ...TEAM, ...changes, ...subagent("editor") });
    await Promise.all([diagnose(folder), diagnose(other)]);
    expect(differences(outputOf(folder), outputOf(other))).toEqual([]);
  });
});

test("GET /api/agent shows a member the subagents, less the tools of other roles", async () => {
  const tools = `${tool("open")}/** @AITool Is closed.\n@roles boss */\nexport const closed = () => 1;`;
  const folder = project(subagent("a", "", { "tools/a.ts": tools }));
  await diagnose(folder);
  const token = (await cli(folder, ["token", "create", "member"])).stdout.trim();
  const { body } = await (await serve(folder)).api("/api/agent", { token });
  expect(body.subagents).toMatchObject([{ id: "a", name: "a", description: "Is a", tools: [{ name: "open" }] }]);
});

test("every problem comes in one pass, with its path from the root", async () => {
  const folder = project({
    "Agent.yaml": "model: nowhere/x",
    "tools/mine.ts": tool("delegate_to_a"),
    ...subagent("a", "subAgents: [b]", { "tools/bad.ts": tool("bad", "1", "f: () => void"), "mcp/x.yaml": "" }),
    ...subagent("b", "subAgents:\n  - cc\n  - c"),
    ...subagent("c", "subAgents: [a]\ncors: []\nlimits: { openStreams: 1 }"),
    ...subagent("d", "subAgents: [a]\nname: other", { "instructions.md": undefined }),
    ...subagent("d/a"),
    ...subagent("two words"),
    "subagents/loose.md": "Be loose.",
  });
  link(folder, "subagents/a/subagents/up", folder);
  const diagnostics = await diagnose(folder);
  expect(brief(diagnostics).sort()).toEqual([
    "Agent.yaml:1 error unknown-model",
    "subagents/a/mcp:1 error root-only",
    "subagents/a/subagents/up:1 error subagent-cycle",
    "subagents/a/tools/bad.ts:2 error unsupported-type",
    "subagents/b/Agent.yaml:3 error unknown-subagent",
    "subagents/c/Agent.yaml:2 error subagent-cycle",
    "subagents/c/Agent.yaml:3 error root-only",
    "subagents/c/Agent.yaml:4 error root-only",
    "subagents/d/Agent.yaml:2 error duplicate-name",
    "subagents/d/Agent.yaml:3 warning ignored-name",
    "subagents/d/instructions.md:1 error missing-instructions",
    "subagents/loose.md:1 warning stray-file",
    "subagents/two words:1 error invalid-name",
    "tools/mine.ts:2 error duplicate-name",
  ]);
  expect(diagnostics.map(({ message }) => message).join()).toContain("a → b → c → a");
});

test("the root's list chooses among its subagents, and a missing description is made up for", async () => {
  const folder = project({
    "Agent.yaml": "subAgents: [a]",
    ...subagent("a", "", {
      "Agent.yaml": "subAgents: [b]",
      "instructions.md": "# A\r\n\r\nCheck\r\nfacts.\r\n\r\nBe brief.",
    }),
    ...subagent("b"),
    ...subagent("c"),
  });
  expect(brief(await diagnose(folder))).toEqual([
    "Agent.yaml:1 warning unused-subagent",
    "subagents/a/Agent.yaml:1 warning no-description",
  ]);
  expect((await definitionOf(folder)).features[0].config).toEqual([
    { id: "a", name: "a", description: 'The agent "a". Its instructions begin: Check facts.' },
  ]);
});
