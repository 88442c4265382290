import { expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { project, tempFolder, write } from "../support/project.mjs";
import { brief, diagnose, scanned, tool } from "./support.mjs";

const TOOLS = `${tool("add", "a + b", "a: number, b: number")}/** @AITool Pays. @hidden */ export const pay = () => "paid";`;
const TAGS = ["approval", "approvers a", "roles a", "idempotent", "hidden", "concurrency 1", "timeout 1s"];

test("every policy tag is an error where it has no effect", async () => {
  const PLACES = {
    "ineffective-annotation": (tag, n) => `/** @${tag} */ export class C${n} { /** @AITool A. */ a${n}() {} }`,
    "invalid-annotation": (tag, n) => `/** @AITool Pays (@${tag}). */ export function b${n}() {}`,
  };
  const files = Object.entries(PLACES).map(([code, place]) => [`tools/${code}.ts`, TAGS.map(place).join("\n")]);
  expect(brief(await diagnose(project(Object.fromEntries(files))))).toEqual(
    Object.keys(PLACES).flatMap((code) => TAGS.map((_, index) => `tools/${code}.ts:${index + 1} error ${code}`)),
  );
});

test("a list that cannot offer a hidden tool says so", async () => {
  const folder = project({
    "Agent.yaml": [
      "model: mock",
      "toolOptions: { search_tools: { pinned: [add, pay] } }",
      "widget: { origins: [https://shop.example], guests: { tools: [add, pay] } }",
    ].join("\n"),
    "tools/a.ts": TOOLS,
    "mcp/all.yaml": 'tools: "*"',
    "mcp/named.yaml": "tools: [add, pay]",
  });
  expect(brief(await diagnose(folder)).sort()).toEqual([
    "Agent.yaml:2 warning hidden-tool",
    "Agent.yaml:3 warning hidden-tool",
    "mcp/named.yaml:1 error hidden-tool",
  ]);
});

test("a registry lists no hidden tool, and still calls it", async () => {
  const registry = await scanned({});
  const found = await registry.scan(write(tempFolder(), { "a.ts": TOOLS }));
  expect([...found, ...registry.list()].map(({ name }) => name)).toEqual(["add", "add"]);
  expect([registry.get("pay").hidden, await registry.call("pay")]).toEqual([true, "paid"]);
});

test("call refuses a repeated flag of a parameter that is no list", async () => {
  const result = await cli(project({ "tools/a.ts": TOOLS }), "call add --a 1 --a 2 --b 3".split(" "));
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("--a is given 2 times") });
});
