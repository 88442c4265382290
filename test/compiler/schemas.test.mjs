import path from "node:path";
import { aiToolRegistry } from "agentfold";
import { beforeAll, describe, expect, test } from "vitest";
import { project, REPOSITORY } from "../support/project.mjs";
import { brief, diagnose, inspect, link } from "./support.mjs";

function withPackages(files) {
  const folder = project(files);
  for (const name of ["zod", "valibot", "arktype"])
    link(folder, `node_modules/${name}`, path.join(REPOSITORY, "node_modules", name));
  return folder;
}

/** A tool that returns its arguments. */
const echo = (name, parameters, result = "x") =>
  `/** @AITool Echoes. */\nexport const ${name} = (${parameters}) => ${result};\n`;

const zodTransfer = (from) => `import { z } from "${from}";
const Transfer = z.object({
  to: z.string().startsWith("acc_").brand<"Account">(),
  cents: z.number().int().positive("too little").max(500).describe("In cents.").transform((n) => n * 2),
  unit: z.enum(["EUR", "USD"]).default("EUR"),
  at: z.date().optional(),
}).refine(({ to }) => to !== "acc_own", "not to oneself");
export type Transfer = z.infer<typeof Transfer>;`;

const LIBRARIES = {
  zod4: zodTransfer("zod"),
  zod3: zodTransfer("zod/v3"),
  mini: `import * as z from "zod/mini";
export const schemas = { transfer: z.object({
  to: z.string().check(z.startsWith("acc_")),
  cents: z.pipe(z.int().check(z.positive("too little"), z.maximum(500), z.describe("In cents.")), z.transform((n) => n * 2)),
  unit: z._default(z.enum(["EUR", "USD"]), "EUR"),
  at: z.optional(z.date()),
}).check(z.refine(({ to }) => to !== "acc_own", "not to oneself")) };
export type Transfer = z.output<typeof schemas.transfer>;`,
  valibot: `import * as v from "valibot";
const Transfer = v.pipe(v.object({
  to: v.pipe(v.string(), v.startsWith("acc_"), v.brand("Account")),
  cents: v.pipe(v.number(), v.integer(), v.gtValue(0, "too little"), v.maxValue(500), v.description("In cents."), v.transform((n) => n * 2)),
  unit: v.optional(v.picklist(["EUR", "USD"]), "EUR"),
  at: v.optional(v.date()),
}), v.check(({ to }) => to !== "acc_own", "not to oneself"));
export type Transfer = v.InferOutput<typeof Transfer>;`,
  arktype: `import { type } from "arktype";
const Transfer = type({
  to: type(/^acc_/).brand("Account"),
  cents: type("0 < number.integer <= 500").configure({ description: "In cents.", message: "too little" }).pipe((n) => n * 2),
  unit: "'EUR' | 'USD' = 'EUR'",
  "at?": "Date",
}).narrow(({ to }, context) => to !== "acc_own" || context.reject({ message: "not to oneself" }));
export type Transfer = typeof Transfer.infer;`,
};

const SHAPES = `import { type } from "arktype";
import { z } from "zod";
export const Upper = z.string().min(2).transform((text) => text.toUpperCase() + "!");
export type Upper = z.infer<typeof Upper>;
export const Item = z.object({ sku: Upper, count: z.number().min(1).default(1) });
export type Item = z.infer<typeof Item>;
export const Ark = type({ n: "number <= 5" });
export const Action = z.union([z.object({ is: z.literal("a"), to: Upper }), z.object({ is: z.literal("b") })]);
export type Box<T = Upper> = { held: T };
export type Handler = (text: Upper) => unknown;
export const Digits = z.string().regex(/^\\d+$/);
export const Limit = z.number().max(50).default(10);
export const Renamed = z.object({ first: z.string() }).transform(({ first }) => ({ name: first + "?" }));
export const Coerced = z.object({ n: z.coerce.number().max(9), day: z.coerce.date() });
export class Money { constructor(readonly cents: number) {} double() { return this.cents * 2; } }
export const Price = z.number().transform((n) => new Money(n));
export const Folder = z.object({ name: Upper, get inner() { return z.array(Folder).optional(); } });
export const Free = z.string().refine(async (name) => name !== "taken", "is taken");
export namespace Inner { export const schema = z.number().max(3); }
export default z.number().max(4);
export interface Page<T> { items: T[]; cursor?: string }
export type Either<A, B> = { left: A } | { right: B };
export interface Tree { label: Upper; children?: Tree[] }
export type Nested = Upper | Nested[];
export interface Noted extends Item { note: Upper }
export type Infer<S extends z.ZodType> = z.infer<S>;
export type Prettify<T> = { [K in keyof T]: T[K] } & {};`;

/** The parameters, an argument that passes, what the function gets, and an argument that is refused. */
const WRITTEN = {
  list: ["x: readonly s.Upper[]", ["ab"], ["AB!"], ["a"]],
  tuple: ["x: [s.Upper, string, ...s.Upper[]]", ["ab", "c", "de"], ["AB!", "c", "DE!"], ["ab", "c", "d"]],
  record: ["x: Record<string, s.Upper>", { k: "ab" }, { k: "AB!" }, { k: "a" }],
  keyed: ['x: Partial<Record<"k", s.Upper>>', { k: "ab" }, { k: "AB!" }, { k: "a" }],
  indexed: ["x: { [key: string]: s.Upper }", { k: "ab" }, { k: "AB!" }, { k: "a" }],
  map: ["x: Map<string, Set<s.Upper>>", { k: ["ab"] }, new Map([["k", new Set(["AB!"])]]), { k: ["a"] }],
  member: ["x: { a: s.Upper | null; b: string }", { a: "ab", b: "c" }, { a: "AB!", b: "c" }, { a: "a", b: "c" }],
  nullable: ["x: s.Item | null", null, null, { sku: "a" }],
  either: ["x: z.infer<typeof s.Digits> | s.Upper", "ab", "AB!", "a"],
  orEmpty: ['x: s.Upper | ""', "", "", "a"],
  generic: ["x: s.Page<s.Upper>", { items: ["ab"], cursor: "c" }, { items: ["AB!"], cursor: "c" }, { items: ["a"] }],
  genericUnion: [
    "x: s.Either<s.Upper, number>[]",
    [{ left: "ab" }, { right: 1 }],
    [{ left: "AB!" }, { right: 1 }],
    [{ right: "x" }],
  ],
  tree: [
    "x: s.Tree",
    { label: "ab", children: [{ label: "cd" }] },
    { label: "AB!", children: [{ label: "CD!" }] },
    { label: "ab", children: [{ label: "c" }] },
  ],
  nested: ["x: s.Nested", [["ab"]], [["AB!"]], [[["a"]]]],
  recursive: [
    "x: z.infer<typeof s.Folder>",
    { name: "ab", inner: [{ name: "cd" }] },
    { name: "AB!", inner: [{ name: "CD!" }] },
    { name: "ab", inner: [{ name: "c" }] },
  ],
  joined: [
    "x: s.Item & { note: string }",
    { sku: "ab", note: "n" },
    { sku: "AB!", count: 1, note: "n" },
    { sku: "a", note: "n" },
  ],
  extended: ["x: s.Noted", { sku: "ab", note: "cd" }, { sku: "AB!", count: 1, note: "CD!" }, { sku: "ab", note: "c" }],
  field: ['x: s.Item["sku"]', "ab", "AB!", "a"],
  ownField: ['x: s.Tree["label"]', "ab", "AB!", "a"],
  ownInfer: ["x: Readonly<s.Prettify<s.Infer<typeof s.Item>>>", { sku: "ab" }, { sku: "AB!", count: 1 }, { sku: "a" }],
  input: ["x: z.input<typeof s.Upper>", "ab", "ab", "a"],
  imported: ['x: import("../lib/shapes").Upper', "ab", "AB!", "a"],
  namespaced: ["x: z.infer<typeof s.Inner.schema>", 3, 3, 4],
  byDefault: ["x: z.infer<typeof s.default>", 4, 4, 5],
  gap: ["x: z.infer<typeof s.Limit>", undefined, 10, 51],
  optional: ["x?: z.infer<typeof s.Limit>", undefined, undefined, 51],
  defaulted: ['x: s.Upper = "as is"', undefined, "as is", "a"],
  coerced: [
    "x: z.infer<typeof s.Coerced>",
    { n: "7", day: "2030-01-02" },
    { n: 7, day: new Date("2030-01-02") },
    { n: 10, day: "2030-01-02" },
  ],
  parsed: ["x: ReturnType<typeof s.Upper.parse>", "ab", "AB!", "a"],
  picked: ['x: Partial<Pick<s.Item, "sku" | "count">>', { sku: "ab" }, { sku: "AB!" }, { sku: "a" }],
  rest: ["...x: s.Upper[]", ["ab"], ["AB!"], ["a"]],
  computed: ["x: type.infer<typeof s.Ark>", { n: 1 }, { n: 1 }, { n: 9 }],
  narrowed: [
    'x: Extract<z.infer<typeof s.Action>, { is: "a" }>',
    { is: "a", to: "ab" },
    { is: "a", to: "AB!" },
    { is: "b" },
  ],
  fallback: ["x: s.Box", { held: "ab" }, { held: "AB!" }, { held: "a" }],
  mapped: ['x: { [Key in "k"]: s.Upper }', { k: "ab" }, { k: "AB!" }, { k: "a" }],
  borrowed: ["x: Parameters<s.Handler>[0]", "ab", "AB!", "a"],
  awaited: ["x: z.infer<typeof s.Free>", "new", "new", "taken"],
};

describe("schemas behind types", () => {
  const registry = aiToolRegistry();
  beforeAll(async () => {
    const libraries = Object.entries(LIBRARIES).flatMap(([name, source]) => [
      [`lib/${name}.ts`, source],
      [`tools/${name}.ts`, `import type { Transfer } from "../lib/${name}";\n${echo(name, "x: Transfer")}`],
    ]);
    const folder = withPackages({
      ...Object.fromEntries(libraries),
      "lib/shapes.ts": SHAPES,
      "node_modules/built/package.json": '{ "type": "module", "exports": "./index.js" }',
      "node_modules/built/index.js": 'import { z } from "zod";\nexport const Small = z.number().max(2);',
      "node_modules/built/index.d.ts": `import { z } from "zod";
        export declare const Small: z.ZodNumber;
        export type Small = z.infer<typeof Small>;`,
      "tools/script.js": `import { z } from "zod";
        const Small = z.number().max(2);
        /** @AITool Echoes.
         * @param {z.infer<typeof Small>} x */
        export function script(x) { return x; }`,
      "tools/shapes.ts": `import type { z } from "zod";
        import type { type } from "arktype";
        import type * as s from "../lib/shapes";
        import type { Small } from "built";
        ${Object.entries(WRITTEN)
          .map(([name, [parameters]]) => echo(name, parameters))
          .join("")}
        ${echo("built", "x: Small")}
        /** @AITool Echoes. */ export const contextual: s.Handler = (x) => x;
        /** @AITool Echoes. */ export function bounded<T extends s.Upper>(x: T) { return x; }
        ${echo("destructured", "{ name }: z.infer<typeof s.Renamed>, other: s.Upper", "[name, other]")}
        ${echo("instance", "x: z.infer<typeof s.Price>", "x.double()")}`,
    });
    await registry.scan(path.join(folder, "tools"));
  });

  describe.each(Object.keys(LIBRARIES))("of %s", (name) => {
    test("apply defaults and transforms once, and keep dates", async () => {
      const at = "2030-01-02T03:04:05Z";
      const parsed = await registry.call(name, { x: { to: "acc_1", cents: "7", at } });
      expect(parsed).toEqual({ to: "acc_1", cents: 14, unit: "EUR", at: new Date(at) });
    });

    test.each([
      [{ to: "acc_1", cents: -9999999 }, /"x.cents": .*too little/],
      [{ to: "acc_1", cents: 1.5 }, /"x.cents"/],
      [{ to: "other", cents: 1 }, /"x.to"/],
      [{ to: "acc_own", cents: 1 }, /not to oneself/],
    ])("refuse %j", async (x, message) => {
      const error = await registry.call(name, { x }).catch((thrown) => thrown);
      expect([error.code, error.message]).toEqual(["invalid-arguments", expect.stringMatching(message)]);
    });

    test("show their constraints and descriptions", () => {
      expect(registry.get(name).inputSchema.properties.x).toMatchObject({
        required: expect.not.arrayContaining(["unit"]),
        properties: {
          to: { pattern: expect.stringMatching(/^\^acc_/) },
          cents: { type: "integer", exclusiveMinimum: 0, maximum: 500, description: "In cents." },
          unit: { default: "EUR" },
          at: { type: "string", format: "date-time" },
        },
      });
    });
  });

  test.each(Object.entries(WRITTEN))("are found in %s", async (name, [, given, parsed, refused]) => {
    expect(await registry.call(name, given === undefined ? {} : { x: given })).toEqual(parsed);
    await expect(registry.call(name, { x: refused })).rejects.toMatchObject({ code: "invalid-arguments" });
  });

  test.each(["built", "script"])("are found in a %s module", async (name) => {
    expect(await registry.call(name, { x: 2 })).toBe(2);
    await expect(registry.call(name, { x: 3 })).rejects.toThrow("Too big");
  });

  test.each(["contextual", "bounded"])("are found behind a %s parameter", async (name) => {
    expect(await registry.call(name, { x: "ab" })).toBe("AB!");
  });

  test("may give the function other properties than the model sends, or an instance", async () => {
    expect(await registry.call("destructured", { first: "a", other: "bc" })).toEqual(["a?", "BC!"]);
    expect(await registry.call("instance", { x: 4 })).toBe(8);
  });

  test("describe what a coercion takes, and each branch of a union", () => {
    const shown = (name) => registry.get(name).inputSchema.properties.x;
    expect(shown("coerced").properties).toEqual({
      n: { type: "number", maximum: 9 },
      day: { type: "string", format: "date-time" },
    });
    expect(shown("member").properties.a.anyOf).toContainEqual({ type: "string", minLength: 2 });
  });
});

test("the build runs no schema, and inspect --load shows what they add", async () => {
  const folder = withPackages({
    "lib/size.ts": `import { z } from "zod";
      if (!process.argv.includes("--load")) throw new Error("ran");
      const Size = z.object({ n: z.number().max(5), id: z.string().default(() => crypto.randomUUID()) });
      export type Size = z.infer<typeof Size>;`,
    "tools/t.ts": `import type { Size } from "../lib/size";\n${echo("t", "{ n }: Size", "n")}`,
  });
  const shown = async (...flags) => (await inspect(folder, ...flags)).tools[0].inputSchema.properties;
  expect(await shown()).toEqual({ n: { type: "number" }, id: { type: "string" } });
  expect(await shown("--load")).toEqual({ n: { type: "number", maximum: 5 }, id: { type: "string" } });
});

test("a schema out of reach is a warning, and with a brand an error", async () => {
  const folder = withPackages({
    "tools/t.ts": `import { z } from "zod";
declare const Ghost: z.ZodNumber;
const Order = z.object({ id: z.string().brand<"Id">(), n: z.number().max(5) });
const make = () => Order.parse({});
const plain = () => z.object({ n: z.number().max(5) }).parse({});
/** @AITool A. */ export const a = (x: z.infer<typeof Ghost>) => x;
/** @AITool B. */ export const b = (x: ReturnType<typeof plain>) => x;
/** @AITool C. */ export const c = (x: Omit<z.infer<typeof Order>, "n">) => x;
/** @AITool D. */ export const d = (x: ReturnType<typeof make>) => x;
/** @AITool E. */ export const e = (x: string & z.$brand<"Id">) => x;
/** @AITool F. */ export const f = (x: string & { __brand: "Id" }, key: keyof z.infer<typeof Order>) => x;
const upTo = (most: number) => z.number().max(most);
/** @AITool G. */ export const g = (x: z.infer<ReturnType<typeof upTo>>) => x;`,
  });
  expect(brief(await diagnose(folder)).sort()).toEqual([
    "tools/t.ts:10 error unchecked-schema",
    ...[13, 6, 7, 8].map((line) => `tools/t.ts:${line} warning unchecked-schema`),
    "tools/t.ts:9 error unchecked-schema",
  ]);
});
