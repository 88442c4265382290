import { loadAgent } from "agentfold";
import { beforeAll, describe, expect, test } from "vitest";
import { cleanUp, project } from "../support/project.mjs";
import { brief, diagnose, inspect, scanned, tool } from "./support.mjs";

const IMPORT = 'import { AITool } from "agentfold";\n';

const DECORATED = `${IMPORT}
const STAFF = ["staff", "boss"];
const SHARED = { description: "Shared " + "options.", idempotent: true };
const wrapped = (method, context, descriptor) => {
  const inner = descriptor?.value ?? method;
  const value = function (...args) { return inner.apply(this, args); };
  return descriptor ? { ...descriptor, value } : value;
};
export default class Shop {
  static made = 0;
  #order = ++Shop.made;
  constructor() { this.bound = this.bound.bind(this); }
  /** From the comment. */
  @AITool
  bare() { return this.#order; }
  /** Loses. */
  @AITool("From the text.") text() { return this.#order; }
  @AITool(SHARED) static count() { return this.made; }
  @AITool({ name: "every-option", description: "All.", approval: true, approvers: ["boss"], roles: STAFF, idempotent: true, timeout: "2m" })
  all() {}
  @AITool({ description: "Implied.", approvers: ["boss"], timeout: 5 * 1000 }) implied() {}
  /** @approval @roles staff */
  @AITool("Mixed.") mixed() {}
  @AITool({ description: "Pays.", approval: ({ cents }) => cents > 100 }) pay(cents = 500) { return cents; }
  @AITool({ description: "Later.", async approval({ cents }, context) { return cents > 100 || !context.sessionId; } }) static later(cents = 1) { return cents; }
  @AITool({ description: "Throws.", approval: () => { throw new Error("no"); } }) throws() {}
  @AITool({ description: "Forgets to return.", approval: () => {} }) forgets() {}
  @AITool({ description: "Unset.", approval: process.env.NOT_SET }) unset() {}
  @AITool({ description: "Bound.", approval: ({ cents }) => cents > 100 }) bound(cents = 1) {}
  @AITool({ description: "Outer.", approval: ({ cents }) => cents > 100 }) @wrapped outer(cents = 1) {}
  @wrapped @AITool({ description: "Inner.", approval: ({ cents }) => cents > 100 }) inner(cents = 1) {}
}`;

describe.each([
  ["standard decorators", { "tools/Shop.ts": DECORATED }],
  ["decorators in JavaScript", { "tools/Shop.js": DECORATED }],
  [
    "experimental decorators",
    { "tools/Shop.ts": DECORATED, "tsconfig.json": '{"compilerOptions":{"experimentalDecorators":true}}' },
  ],
])("%s", (_, files) => {
  let agent, tools;
  beforeAll(async () => {
    const folder = project(files);
    agent = await loadAgent(folder);
    cleanUp(agent.close);
    tools = Object.fromEntries((await inspect(folder)).tools.map((each) => [each.name, each]));
  });

  test("give their options", () => {
    expect(tools).toMatchObject({
      bare: { description: "From the comment.", line: 16 },
      text: { description: "From the text." },
      count: { description: "Shared options.", idempotent: true },
      "every-option": {
        approval: true,
        approvers: ["boss"],
        roles: ["staff", "boss"],
        idempotent: true,
        timeoutMs: 120_000,
      },
      implied: { approval: true, timeoutMs: 5000 },
      mixed: { approval: true, roles: ["staff"] },
      pay: { approval: "conditional" },
    });
    expect(tools.bare).not.toHaveProperty("approval");
  });

  test("construct the class once", async () => {
    for (const name of ["bare", "text", "count"]) expect((await agent.run(name)).toolCalls[0].result).toBe(1);
  });

  test.each([
    ["pay cents=100", "completed"],
    ['pay {"cents":"900"}', "waiting"],
    ["pay", "waiting"],
    ["later", "completed"],
    ["later cents=900", "waiting"],
    ["throws", "waiting"],
    ["forgets", "waiting"],
    ["unset", "waiting"],
    ["bound", "completed"],
    ["bound cents=900", "waiting"],
    ["outer", "completed"],
    ["outer cents=900", "waiting"],
    ["inner cents=900", "waiting"],
  ])("%s is %s", async (input, status) => {
    expect((await agent.run(input)).status).toBe(status);
  });
});

test("doc tags give their options", async () => {
  const { tools } = await inspect(
    project({
      "tools/a.ts": `/**
 * From the comment, with a lone \` and \`@approval\` in backticks.
 * @AITool
 * @name every-option
 * @approvers boss, requester
 * @roles staff
 * @roles équipe app:read
 * @idempotent
 * @timeout 30s
 */
export function all() {}
/** Loses. @AITool: Wins. @approval */ export function inline() {}
/** @approval */
/** @aitool "Quoted." */
export function above() {}
/** @typedef {object} Other Not about the tool. @property a @minimum 1 */
/** @AITool */ export function plain() {}`,
    }),
  );
  expect(tools).toMatchObject([
    {
      name: "every-option",
      description: expect.stringMatching(/^From .* backticks\.$/),
      line: 11,
      approval: true,
      approvers: ["boss", "requester"],
      roles: ["staff", "équipe", "app:read"],
      idempotent: true,
      timeoutMs: 30_000,
    },
    { name: "inline", description: "Wins.", approval: true },
    { name: "above", description: "Quoted.", approval: true },
    { name: "plain", description: "" },
  ]);
  expect(tools[3]).not.toHaveProperty("approval");
});

test("every way to export a function or to name the decorator makes a tool", async () => {
  const registry = await scanned({
    "functions.ts": `/** @AITool A. */ export default async function first() { return "first"; }
      /** @AITool A. */ function listed() { return "listed"; }
      /** @AITool A. */ const cast = (function () { return "cast"; }) satisfies Function;
      export { listed as other, cast };
      /** @AITool A. */ export function overloaded(a?: string): string;
      export function overloaded() { return "overloaded"; }
      /** @AITool A. */ export async function* yields() { yield "working"; return "yields"; }`,
    "anonymous.mts": '/** @AITool A. @name anonymous */ export default () => "anonymous";',
    "classes.mjs": `export const Tagged = class {
      constructor(prefix = "") { this.prefix = prefix; }
      /** @AITool A. */ method() { return this.prefix + "method"; }
      /** @AITool A. */ field = () => this.prefix + "field";
    };`,
    "alias.ts": 'export { AITool as Mark } from "agentfold";',
    "renamed.ts": 'import { Mark } from "./alias.js"; export class A { @Mark("A.") renamed() { return "renamed"; } }',
    "indirect.ts": `import * as fold from "agentfold"; const Kept = fold.AITool;
      export class A {
        @fold.AITool("A.") dotted() { return "dotted"; }
        @Kept("A.") kept() { return "kept"; }
        @(fold.AITool("A.")) bracketed() { return "bracketed"; }
      }`,
    "globals.ts": `${["process", "URL", "JSON", "Object", "Array", "require", "__tools"].map((name) => `/** @AITool A. */ export function ${name}(list?: string[]) { return import.meta.url && "${name}"; }`).join("\n")}`,
  });
  const names = registry.list().map(({ name }) => name);
  expect(names).toHaveLength(19);
  for (const name of names) expect(await registry.call(name)).toBe(name);
});

test("a mention of the annotation makes no tool and no error", async () => {
  const registry = await scanned({
    "a.ts": `${IMPORT}const text = "/** @AITool */", template = \`/** @AITool */ \${text} // @approval\`, pattern = /[/** @AITool */]/;
      /** Serves the \`@AITool\` below; see {@link AITool}. */ export function helper() {}
      // This was an @AITool once.
      // /**
      //  * @AITool
      //  * @approval
      //  */
      // export function retired() {}
      export class A {
        // @AITool("Retired.")
        retired() {}
      }
      ${tool("only")}`,
  });
  expect(registry.list().map(({ name }) => name)).toEqual(["only"]);
});

describe("what cannot take effect is an error", () => {
  const method = (text, head = "export class A") => `${IMPORT}${head} { ${text} }`;
  const tagged = (tags) => `/**\n * @AITool A.\n * ${tags}\n */\nexport function NAME(a: number) {}`;
  const option = (options) => method(`@AITool({ description: "A.", ${options} }) NAME() {}`);
  const CASES = {
    "ineffective-annotation": [
      "/** @AITool A. */ function NAME() {}",
      "/** @AITool A. */ function NAME() {} export type { NAME };",
      "/** @AITool A. */ export declare function NAME(): void;",
      "export function outer() { /** @AITool A. */ function NAME() {} }",
      "export namespace N { /** @AITool A. */ export function NAME() {} }",
      "export default { /** @AITool A. */ NAME() {} };",
      "/** @AITool A. */ export const NAME = 1;",
      "/** @AITool A. */ export const NAME = String.bind(null);",
      "/** @AITool A. */ export const NAME = () => 1, other = () => 2;",
      "/** @AITool A. */ export class NAME {}",
      "/** @AITool A. */ export function then() {}",
      "export interface I { /** @AITool A. */ NAME(): void }",
      '/** @AITool A. */ import "node:fs"; export function NAME() {}',
      "export function NAME() {} /** @AITool A. */",
      "export function NAME() { /** @AITool A. */ }",
      "export function NAME(/** @AITool A. */) {}",
      "// @AITool\nexport function NAME() {}",
      "/*\n * @AITool\n */\nexport function NAME() {}",
      "/** @AITools */ export function NAME() {}",
      "/** @ai-tool */ export function NAME() {}",
      "/** Greets.@AITool */ export function NAME() {}",
      "/** Shared by the @AITool functions. */ export function NAME() {}",
      'export class A { @AITool("A.") NAME() {} }',
      `${IMPORT}@AITool("A.") export function NAME() {}`,
      `${IMPORT}@AITool("A.") export class NAME {}`,
      `${IMPORT}export const NAME = AITool("A.")(() => 1);`,
      `import { guarded } from "../lib/made.ts"; export class A { @guarded NAME() {} }`,
      method('@AITool("A.") NAME() {}', "class A"),
      method('@AITool("A.") NAME() {}', "export abstract class A"),
      method('@AITool("A.") NAME() {}', "class B { constructor(a: 1) {} } export class A extends B"),
      method('constructor(a: string) {} @AITool("A.") NAME() {}'),
      method('private constructor() {} @AITool("A.") NAME() {}'),
      method('@AITool("A.") private NAME() {}'),
      method('@AITool("A.") protected NAME() {}'),
      method('@AITool("A.") #NAME() {}'),
      method('@AITool("A.") [Symbol.iterator]() {}'),
      method('@AITool("A.") get NAME() { return 1; }'),
      method('@AITool("A.") NAME = () => 1;'),
      method('@AITool({ approval: true }) @AITool("A.") NAME() {}'),
      method('@AITool("A.") NAME() {}', "/** @roles staff */ export class A"),
      method("/** @approval */ /** A. */ @AITool NAME() {}"),
      method('// @approval\n@AITool("A.") NAME() {}'),
      "/** @AITool A. */\n/* @roles staff */\nexport function NAME() {}",
      "/** @AITool A. */ export function NAME(/** @approval */ a: 1) {}",
      "/** @AITool A. */ export function NAME() { /** @approval */ }",
      "/** @AITool A. */ export function NAME(): void;\n/** @approval */ export function NAME() {}",
    ],
    "invalid-annotation": [
      ...[
        "@approval a > 50",
        "@approval: true",
        "@idempotent yes",
        "@aproval",
        "@requiresApproval",
        "@needs-approval",
        "@requires_approval",
        "Deletes (@approval).",
        "@role staff",
        "@requiredRoles staff",
        "@roles",
        "@roles: staff",
        '@roles ["staff"]',
        "@roles staff | boss",
        "@roles staff\n * More text.",
        "@approvers",
        "@timeout 30",
        "@timeout soon",
        "@minimum 1",
      ].map(tagged),
      "/** @AITool({ approval: true }) */ export function NAME() {}",
      ...[
        "aproval: true",
        'approval: "yes"',
        'roles: "staff"',
        "roles: []",
        "roles: process.argv",
        "...Object.create(null)",
        "timeout: -1",
        'approval: false, approvers: ["boss"]',
      ].map(option),
      method('@AITool("A.", { approval: true }) NAME() {}'),
      method("@AITool(Object.freeze({ approval: true })) NAME() {}"),
      method('/** @roles boss */ @AITool({ description: "A.", roles: ["staff"] }) NAME() {}'),
      method('/** @approval */ @AITool({ description: "A.", approval: false }) NAME() {}'),
    ],
    "invalid-name": [
      ...["@name a.b", "@name a/b", `@name ${"a".repeat(65)}`, "@name"].map(tagged),
      "/** @AITool A. */ export default function () {}",
      "/** @AITool A. */ export function größe() {}",
    ],
  };
  const cases = Object.entries(CASES).flatMap(([code, sources]) =>
    sources.map((source) => [source.replace(IMPORT, ""), code, source]),
  );
  let diagnostics;
  beforeAll(async () => {
    const files = cases.map(([, , source], index) => [`tools/t${index}.ts`, source.replaceAll("NAME", `t${index}`)]);
    const made = `${IMPORT}export const guarded = AITool({ approval: true });`;
    diagnostics = await diagnose(project({ ...Object.fromEntries(files), "lib/made.ts": made }));
  });

  test.each(cases.map(([title, code], index) => [title, code, index]))("%j", (_, code, index) => {
    expect(diagnostics.filter(({ file }) => file === `tools/t${index}.ts`)).toMatchObject([
      { severity: "error", code },
    ]);
  });
});

test("a missing description, a misspelt @param and an annotation outside tools/, are warnings", async () => {
  const folder = project({
    "tools/a.ts": 'import "../lib/b.ts";\n/** @AITool @param amout */\nexport function a(amount) {}',
    "lib/b.ts": `\n${tool("b")}`,
  });
  expect(brief(await diagnose(folder))).toEqual([
    "tools/a.ts:3 warning no-description",
    "tools/a.ts:3 warning unknown-parameter",
    "lib/b.ts:2 warning ineffective-annotation",
  ]);
});
