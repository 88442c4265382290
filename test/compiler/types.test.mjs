import path from "node:path";
import { aiToolRegistry } from "agentfold";
import { beforeAll, describe, expect, test } from "vitest";
import CALLS from "../fixtures/types/calls.mjs";
import { project, REPOSITORY, read } from "../support/project.mjs";
import { diagnose, scanned, tool } from "./support.mjs";

const FIXTURES = path.join(REPOSITORY, "test/fixtures/types");
const registry = aiToolRegistry();
beforeAll(() => registry.scan(FIXTURES));

test("every fixture is a tool and has calls", () => {
  expect(
    registry
      .list()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(Object.keys(CALLS).sort());
});

describe.each(Object.keys(CALLS))("%s", (name) => {
  test("has the expected schema", () => {
    expect(registry.get(name).inputSchema).toEqual(JSON.parse(read(FIXTURES, `${name}.schema.json`)));
  });

  test.each(CALLS[name].map((pair, index) => [index, pair]))("call %i", async (_, [args, expected]) => {
    if (!(expected instanceof RegExp)) return expect(await registry.call(name, args)).toEqual(expected);
    await expect(registry.call(name, args)).rejects.toMatchObject({
      code: "invalid-arguments",
      message: expect.stringMatching(expected),
    });
  });
});

test("a call leaves the caller's arguments as they were", async () => {
  const args = { text: null, list: ["a"], shape: { a: "1" } };
  await registry.call("defaults", args);
  expect(args).toEqual({ text: null, list: ["a"], shape: { a: "1" } });
});

test.each([
  ["Node's types", `/// <reference path="${path.join(REPOSITORY, "node_modules/@types/node/index.d.ts")}" />`],
  ["the DOM's types", '/// <reference lib="dom" />'],
])("a URL is still a URL beside %s", async (_, reference) => {
  const source = `${reference}\nimport { URL as Imported } from "node:url";\n${tool("urls", "[a, b]", "a: URL, b: Imported")}`;
  const [a, b] = ["https://a.example/", "https://b.example/"];
  expect(await (await scanned({ "a.ts": source })).call("urls", { a, b })).toEqual([new URL(a), new URL(b)]);
});

test("a type that is used again and again is written once", async () => {
  const levels = Array.from({ length: 25 }, (_, n) => `interface T${n} { a?: T${n + 1}; b?: T${n + 1} }\n`).join("");
  const wide = await scanned({ "a.ts": `${levels}interface T25 { at: Date }\n${tool("wide", "tree", "tree: T0")}` });
  expect(JSON.stringify(wide.get("wide").inputSchema).length).toBeLessThan(30_000);
  expect(await wide.call("wide", { tree: { a: { b: {} } } })).toEqual({ a: { b: {} } });
});

describe("a parameter that cannot be sent is an error with file, line and name", () => {
  const CASES = [
    ["callback: () => void", "callback"],
    ["options: { retry: { onError(): void } }", "options.retry.onError"],
    ["{ done }: { done: Function }", "done"],
    ["missing: Missing", "missing"],
    ["list: Missing[]", "list"],
    ["part: Partial<Missing>", "part"],
    ["both: Missing & { a: 1 }", "both"],
    ["either: Missing | string", "either"],
    ["child: Child", "child"],
    ["grandchild: Grandchild", "grandchild"],
    ['less: Omit<Missing, "id">', "less"],
    ["aliased: Less[]", "aliased"],
    ["{ id }: Less", "{ id }"],
    ['mixed: import("agentfold").ToolContext & { query: string }', "mixed"],
    ["draft: Draft", "draft"],
    ['some: Pick<Missing, "id">', "some"],
    ["unknownName: Nowhere", "unknownName"],
    ["later: Promise<string>", "later"],
    ["pattern: RegExp", "pattern"],
    ["bytes: Uint8Array", "bytes"],
    ["failure: WeakMap<object, 1>", "failure"],
    ["key: symbol", "key"],
    ["impossible: never", "impossible"],
    ["byDay: Map<Date, number>", "byDay"],
    ["middle: [string, ...number[], boolean]", "middle"],
    ["endless: Endless<1>", "endless.next"],
    ["[a, b]: [number, number]", "[a, b]"],
    ["{ length }: string", "{ length }"],
    ["{ absent }: { a: 1 }", "absent"],
    ["id: string, { id: other }: { id: string }", "id", "duplicate-name"],
    ["__proto__: string", "__proto__", "invalid-name"],
    ["inner: { __proto__: string }", "inner.__proto__", "invalid-name"],
    ["/** @minimum 1 */ text: string", "text", "invalid-constraint"],
    ["/** @maximum many */ count: number", "count", "invalid-constraint"],
    ["/** @minLength -1 */ text: string", "text", "invalid-constraint"],
    ["/** @pattern ( */ text: string", "text", "invalid-constraint"],
    ["/** @pattern /^a$/i */ text: string", "text", "invalid-constraint"],
    ["/** @format emial */ text: string", "text", "invalid-constraint"],
    ["/** @minimun 1 */ count: number", "count", "invalid-constraint"],
    ["/** @minimum 5 @maximum 1 */ count: number", "count", "invalid-constraint"],
  ];
  const HEAD = `import type { Missing } from "not-installed"; interface Child extends Missing { own: 1 } interface Grandchild extends Child {} type Less = Omit<Missing, "id">; interface Draft extends Less {} type Endless<T> = { next: Endless<[T]> };\n`;
  let diagnostics;
  beforeAll(async () => {
    const tools = CASES.map(([parameters], index) => tool(`t${index}`, "1", parameters));
    diagnostics = await diagnose(project({ "tools/bad.ts": HEAD + tools.join("") }));
  });

  test.each(CASES.map((each, index) => [each[0], index]))("%s", (_, index) => {
    const [, name, code = "unsupported-type"] = CASES[index];
    expect(diagnostics.filter(({ line }) => line === 3 + 2 * index)).toMatchObject([
      { severity: "error", code, file: "tools/bad.ts", message: expect.stringContaining(`parameter "${name}`) },
    ]);
  });
});
