import { beforeAll, expect, test } from "vitest";
import { brief, diagnose, tool } from "../compiler/support.mjs";
import { build } from "../support/process.mjs";
import { filesUnder, project, read, tempFolder, write } from "../support/project.mjs";
import { CLIENTS, connect } from "./clients.mjs";

const [text, number] = [{ type: "string" }, { type: "number" }];
const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const wrapped = (result) => object({ result });
const tree = object({ children: { type: "array", items: { $ref: "#/$defs/Tree" } } });

/** The rest of a function with no parameters, and its output schema. */
const RESULTS = {
  text: [': string { return "a"; }'],
  nothing: ["{}"],
  anything: [": any { return 1; }"],
  unresolved: [": Missing { return {}; }"],
  callable: ["{ return { run() {} }; }"],
  bytes: ["{ return Buffer.from([1]); }"],
  promised: ["{ return Promise.resolve({ n: 1 }); }", object({ n: number })],
  list: ["{ return [1, undefined]; }", wrapped({ type: "array", items: { type: ["number", "null"] } })],
  maybe: [": { n: number } | undefined { return; }", wrapped({ anyOf: [object({ n: number }), { type: "null" }] })],
  choice: [': "a" | "b" { return "a"; }', wrapped({ type: "string", enum: ["a", "b"] })],
  tuple: [': [string, ...number[]] { return ["a", 1]; }', wrapped({ type: "array" })],
  natives: [
    '{ return { at: new Date(), big: 1n, tags: new Set(["a"]), by: new Map([["a", 1]]) }; }',
    object({
      at: text,
      big: text,
      tags: { type: "array", items: text },
      by: { type: "object", additionalProperties: number },
    }),
  ],
  wider: [
    ": { /** Cents. @minimum 5 */ n: number; extra: unknown } { const all = { n: 1, extra: undefined, more: 2 }; return all; }",
    object({ n: { ...number, description: "Cents." }, extra: {} }, ["n"]),
  ],
  instance: ["{ return new Money(); }", object({ cents: number, euros: number }, ["cents"])],
  either: [
    ": { a: string } | { b: number } { return { b: 1 }; }",
    { type: "object", anyOf: [object({ a: text }), object({ b: number })] },
  ],
  recursive: [": Tree { return { children: [{ children: [] }] }; }", { ...tree, $defs: { Tree: tree } }],
  lost: [
    ": Tree | null { return { children: [{ children: [] }] }; }",
    { ...wrapped({ anyOf: [{ $ref: "#/$defs/Tree" }, { type: "null" }] }), $defs: { Tree: tree } },
  ],
  returning: ['{ return (async function* () { yield "half"; return { n: 1 }; })(); }', object({ n: number })],
  yielding: ["{ return (function* () { yield { n: 1 }; })(); }", object({ n: number })],
};

let peer;
beforeAll(async () => {
  const tools = Object.entries(RESULTS).map(
    ([name, [rest]]) => `/** @AITool Does. */\nexport function ${name}()${rest}`,
  );
  const types = `interface Tree { children: Tree[] }
    class Money { cents = 1; #rate = 100; get euros() { return this.cents / this.#rate; } }`;
  peer = await connect(CLIENTS[2], { folder: write(tempFolder(), { "tools/all.ts": [types, ...tools].join("\n") }) });
});

test.each(Object.entries(RESULTS))("the output schema of %s, which its result fits", async (name, [, schema]) => {
  expect(peer.tools[name].outputSchema).toEqual(schema);
  expect((await peer.call(name)).isError).toBeUndefined();
});

test("every problem in mcp/ is reported with its line", async () => {
  const diagnostics = await diagnose(
    project({
      "Agent.yaml": "notes: true\ntools: [current_time]\n",
      "tools/a.ts": tool("findOrder") + tool("ask_agent"),
      "mcp/a.yaml": "tools:\n  - current_time\n  - findOrdr\n  - write_note\nskills: [returns]\n",
      "mcp/b.yaml": "tools: [findOrder]\nskils: []\n",
      "mcp/B.yml": 'tools: "*"\nagent: true\n',
      "mcp/c d.yaml": "tools: *\n",
      "mcp/empty.yaml": "",
      "mcp/more/e.yaml": "tools: [findOrder]\n",
      "mcp/README.md": "Notes.",
    }),
  );
  expect(brief(diagnostics).sort()).toEqual([
    "mcp/B.yml:2 error duplicate-name",
    "mcp/a.yaml:3 error unknown-tool",
    "mcp/a.yaml:4 error unknown-tool",
    "mcp/a.yaml:5 error unknown-skill",
    "mcp/b.yaml:1 error duplicate-name",
    "mcp/b.yaml:2 error unknown-setting",
    "mcp/c d.yaml:1 error invalid-name",
    "mcp/c d.yaml:1 error invalid-yaml",
    "mcp/empty.yaml:1 error invalid-setting",
    "mcp/more/e.yaml:1 error stray-file",
  ]);
  expect(diagnostics.map(({ message }) => message).join()).toMatch(/"findOrder"\?.*only in a run.*"skills"\?/);
});

test("a build has the server and the return types only once there is an mcp/", async () => {
  const folder = await build(project({ "tools/a.ts": tool("findOrder", "({ id: 1 })") }));
  expect(read(folder, ".build/app/agent.mjs")).not.toContain("resultSchema");
  expect(filesUnder(`${folder}/.build/app`).filter((name) => name.includes("mcp-server"))).toEqual([]);
  await build(write(folder, { "mcp/all.yaml": 'tools: "*"' }));
  expect(read(folder, ".build/app/agent.mjs")).toContain("resultSchema");
});
