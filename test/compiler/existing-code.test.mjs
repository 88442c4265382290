import path from "node:path";
import { aiToolRegistry, loadAgent } from "agentfold";
import { beforeAll, describe, expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { cleanUp, project, REPOSITORY } from "../support/project.mjs";
import { brief, call, diagnose, inspect, link, tool } from "./support.mjs";

describe("an SDK's types", () => {
  const SDK = {
    "node_modules/sdk/package.json": '{ "types": "index.d.ts" }',
    "node_modules/sdk/index.js": "exports.table = (columns) => columns;",
    "node_modules/sdk/index.d.ts": `export interface Stream { read(): void; next?: Params }
      export interface Params {
        /** @description Why, as [the guide](https://example.com/guide) says.
         * @example too_late */
        reason: "duplicate" | "fraudulent" | (string & {});
        /** @example 5
         * @default 1 */
        count?: number;
        since?: Shared["parameters"]["since"];
        body?: string | Stream;
        upload?: { stream: Stream };
        lines?: { id: string; price?: { cents: number } }[];
      }
      interface Shared { parameters: {
        /** @description Only later ones. */
        since: string } }
      export declare function table<Columns>(columns: Columns): Columns & {
        $inferInsert: { [Key in keyof Columns & string as Key]: Columns[Key] } };
      export interface Open { id: string; secret?: string; [key: string]: unknown }
      export interface Huge { id: string; all?: Record<\`field_\${Digit}\${Digit}\${Digit}\`, string> }
      type Digit = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9;`,
    "node_modules/@octokit/types/package.json": '{ "types": "dist-types/RequestParameters.d.ts" }',
    "node_modules/@octokit/types/dist-types/RequestParameters.d.ts":
      "export type RequestParameters = { baseUrl?: string; [parameter: string]: unknown };",
    "node_modules/stripe/package.json": '{ "types": "esm/lib.d.ts" }',
    "node_modules/stripe/esm/lib.d.ts": "export interface RequestOptions { apiKey?: string; timeout?: number }",
  };
  const IMPORTS = 'import type { Huge, Open, Params, Stream } from "sdk";\n';
  const registry = aiToolRegistry();
  beforeAll(async () => {
    const tools = `${IMPORTS}import type { RequestParameters } from "@octokit/types";
      /** @AITool Refunds.
       * @omit params.lines.price params.upload, stream */
      export const refund = (params: Params, stream?: Stream) => params;
      /** @AITool Opens. @omit open.secret */
      export const open = (open: Open) => open;
      import { table } from "sdk";
      const users = table({
        /** Where receipts go. */
        email: "" });
      type NewUser = typeof users.$inferInsert;
      /** @AITool Adds. */
      export const add = (rows: Partial<NewUser>[], email: NewUser["email"]) => rows;
      /** @AITool Charges. */
      export const charge = (options: import("stripe").RequestOptions) => options;
      /** @AITool Requests. */
      export const request = (params: RequestParameters & { owner: string }) => params;`;
    await registry.scan(path.join(project({ ...SDK, "tools/t.ts": tools }), "tools"));
  });

  test("keep descriptions, examples and known values, and lose what is hidden or cannot be sent", () => {
    expect(registry.get("refund").inputSchema.properties).toEqual({
      params: expect.objectContaining({
        properties: {
          reason: {
            type: "string",
            description: "Why, as the guide says.",
            examples: ["duplicate", "fraudulent", "too_late"],
          },
          count: { type: "number", description: "Default: 1", examples: [5] },
          since: { type: "string", description: "Only later ones." },
          body: { type: "string" },
          lines: { type: "array", items: expect.objectContaining({ properties: { id: { type: "string" } } }) },
        },
      }),
    });
  });

  test("of a row have the comments of its table's columns", () => {
    const { rows, email } = registry.get("add").inputSchema.properties;
    expect([rows.items.properties.email, email]).toEqual(
      Array(2).fill({ type: "string", description: "Where receipts go." }),
    );
  });

  test.each([
    ["refund", { params: { reason: "x", lines: [{ id: "a", price: { cents: 1 } }] } }],
    ["charge", { options: { apiKey: "another" } }],
    ["open", { open: { id: "a", secret: "b" } }],
    ["request", { params: { owner: "a", baseUrl: "https://example.com" } }],
  ])("%s refuses what is left out", async (name, args) => {
    await expect(registry.call(name, args)).rejects.toMatchObject({ code: "invalid-arguments" });
  });

  test("warn of what is left out, shapeless or large, and refuse an @omit that cannot hold", async () => {
    const tools = `${IMPORTS}/** @AITool A. */ export const a = (params: Params) => 1;
      /** @AITool B. */ export const b = (params: Omit<Open, "id">, meant: Record<string, unknown>) => 1;
      /** @AITool C. */ export const c = (params: Huge) => 1;
      /** @AITool D. @omit params.id */ export const d = (params: Open) => 1;
      /** @AITool E. @omit params.secrett */ export const e = (params: Open) => 1;
      /** @AITool F. */ export const f = (params: { stream: Stream }) => 1;`;
    const diagnostics = await diagnose(project({ ...SDK, "tools/t.ts": tools }));
    expect(diagnostics.map(({ line, severity, code, message }) => [line, severity, code, message])).toEqual([
      [2, "warning", "left-out", expect.stringContaining("params.upload")],
      [3, "warning", "shapeless-type", expect.stringContaining('Omit<Open, "id">')],
      [4, "warning", "large-tool", expect.stringContaining("params.all")],
      [5, "error", "invalid-annotation", expect.stringContaining("is required")],
      [6, "error", "invalid-annotation", expect.stringContaining("params.secrett")],
      [7, "error", "unsupported-type", expect.stringContaining("params.stream.read")],
    ]);
  });
});

test("re-exports give tools, each once", async () => {
  const folder = project({
    "lib/a.ts": `${tool("named")}${tool("renamed")}${tool("unexported")}${tool("onlyType")}`,
    "lib/barrel.ts": 'export * from "./b.ts";\nexport type * from "./c.ts";',
    "lib/b.ts": `${tool("starred")}export class Shelf {\n/** @AITool Counts. */ count() { return 3; } }`,
    "lib/c.ts": tool("typeStarred"),
    "node_modules/built/package.json": '{ "type": "module", "exports": "./index.js" }',
    "node_modules/built/index.js": "export const arrow = (n) => n + 1;\nexport function plain(n) { return n + 2; }",
    "node_modules/built/index.d.ts": `/** @AITool Adds. */ export declare const arrow: (n: number) => number;
      /** @AITool Adds. */ export declare function plain(n: number): number;`,
    "tools/own.ts": tool("own"),
    "tools/index.ts": `export { named, renamed as other, type onlyType } from "../lib/a.ts";
      export * from "../lib/barrel.ts";
      export * from "./own.ts";
      export * from "built";`,
    "tools/again/index.ts": 'import { named } from "../../lib/a.ts";\nexport { named };',
  });
  const registry = aiToolRegistry();
  const names = (await registry.scan(path.join(folder, "tools"))).map(({ name }) => name);
  expect(names.sort()).toEqual(["arrow", "count", "named", "other", "own", "plain", "starred"]);
  const results = [registry.call("other"), registry.call("count"), registry.call("arrow", { n: 1 })];
  expect(await Promise.all(results)).toEqual(["renamed", 3, 2]);
});

describe("inherited tools", () => {
  const FILES = {
    "src/repo.ts": `import { AITool } from "agentfold";
      export abstract class Repo<T> {
        constructor(protected table: string) {}
        /** @AITool Stores. */ save(row: T) { return [this.table, row]; }
        /** @AITool Stores several. */ saveAll = ({ rows }: { rows: T[] }) => rows;
        @AITool({ description: "Counts.", approval: () => false }) count() { return 0; }
      }`,
    "src/services.ts": `import { z } from "zod";
      import { Repo } from "./repo.ts";
      const Customer = z.object({ name: z.string().trim().min(2) });
      abstract class Audited<Row> extends Repo<Row> {}
      export class Customers extends Audited<z.infer<typeof Customer>> {}
      export class Tags extends Repo<number> { override count() { return 1; } }`,
    "services.ts": `import { Customers, Tags } from "./src/services.ts";
      export default () => ({ customers: new Customers("customers"), tags: new Tags("tags") });`,
  };
  const exporting = (source, files = FILES) => {
    const folder = project({ ...files, "tools/all.ts": source });
    link(folder, "node_modules/zod", path.join(REPOSITORY, "node_modules/zod"));
    return folder;
  };

  test("have the subclass's types and schemas, and its name where two would clash", async () => {
    const folder = exporting('export * from "../src/services.ts";\nexport * from "../src/repo.ts";');
    expect(await diagnose(folder)).toEqual([]);
    const agent = await loadAgent(folder);
    cleanUp(agent.close);
    const outcome = async (tool, args) => {
      const { data, error } = await agent.run({ tool, arguments: args }).catch((error) => ({ error }));
      return error?.message ?? data;
    };
    expect(await outcome("Customers_save", { row: { name: " Ada " } })).toEqual(["customers", { name: "Ada" }]);
    expect(await outcome("Customers_save", { row: { name: "A" } })).toMatch(/row\.name.*2/);
    expect(await outcome("Customers_saveAll", { rows: [{ name: "A" }] })).toMatch(/rows\.0\.name.*2/);
    expect(await outcome("Tags_save", { row: 7 })).toEqual(["tags", 7]);
    expect(await outcome("Tags_save", { row: {} })).toContain("must be of type number");
    expect(await outcome("count", {})).toBe(0);
  });

  test("of a class whose type parameter is open get a warning, and a missing services.ts one error", async () => {
    const folder = exporting('export { Repo } from "../src/repo.ts";', { "src/repo.ts": FILES["src/repo.ts"] });
    expect(brief(await diagnose(folder)).sort()).toEqual([
      "src/repo.ts:4 warning shapeless-type",
      "src/repo.ts:5 warning shapeless-type",
      "tools/all.ts:1 error ineffective-annotation",
    ]);
  });
});

test("a class's tools use the instance that the services hold", async () => {
  const folder = project({
    "src/orders.ts": `export class Orders {
        constructor(private prefix: string) {}
        /** @AITool Finds. */ find(id: string) { return this.prefix + id; }
      }
      export class Counter {
        static made = 0;
        number = ++Counter.made;
        /** @AITool Counts. */ count = () => [this.number, Counter.made];
      }`,
    "tools/orders.ts": 'export { Counter, Orders } from "../src/orders.ts";',
    "services.ts": `import { Counter, Orders } from "./src/orders.ts";
      const orders = { one: { shop: { orders: new Orders("#") } }, two: { a: new Orders("a"), b: new Orders("b") } };
      export default () => ({ counter: new Counter(), ...orders[process.env.HELD ?? "one"] });`,
  });
  expect(await diagnose(folder)).toEqual([]);
  expect([await call(folder, "find", "--id", "7"), await call(folder, "count")]).toEqual(["#7", [1, 1]]);
  const failure = async (HELD) => (await cli(folder, ["call", "find", "--id", "7"], { env: { HELD } })).stderr;
  expect(await failure("two")).toContain("services.a and services.b");
  expect(await failure("none")).toContain("the services hold no instance");
});

test("a service that only shares a class's name, or fails when it is read, is passed over", async () => {
  const folder = project({
    "tools/redis.ts": 'export class Redis {\n/** @AITool Gets. */ get() { return "ours"; } }',
    "services.ts": `class Redis { get() { return "theirs"; } quit() {} }
      export default () => ({ redis: new Redis(), get mail() { throw new Error("No key."); }, close() {} });`,
  });
  expect(await call(folder, "get")).toBe("ours");
});

test("reflect-metadata comes before the tools and their packages, whichever file imports it", async () => {
  const folder = project({
    "node_modules/reflect-metadata/index.js": "Reflect.getMetadata = () => 1;",
    "node_modules/container/package.json": '{ "type": "module", "exports": "./index.js" }',
    "node_modules/container/index.js": "export const polyfill = typeof Reflect.getMetadata;",
    "services.ts": 'import "reflect-metadata";\nexport default () => ({});',
    "tools/t.ts": `import { polyfill } from "container";\n${tool("t", "polyfill")}`,
  });
  expect(await call(folder, "t")).toBe("function");
});

test("tsconfig.json holds as under tsc", async () => {
  const json = JSON.stringify;
  const folder = project({
    "tsconfig.json": json({ files: [], references: [{ path: "./tsconfig.app.json" }, { path: "./packages/core" }] }),
    "tsconfig.app.json": json({
      include: ["src", "tools"],
      compilerOptions: {
        paths: { "@/*": ["./src/*"] },
        customConditions: ["source"],
        experimentalDecorators: true,
        emitDecoratorMetadata: true,
      },
    }),
    "packages/core/tsconfig.json": json({ compilerOptions: { paths: { "@/*": ["./*"] } } }),
    "packages/core/size.ts": 'export type Size = "S" | "L";',
    "packages/core/index.ts": 'export type { Size } from "@/size.js";',
    "node_modules/fees/package.json": json({ exports: { source: "./fee.ts", default: "./missing.js" } }),
    "node_modules/fees/fee.ts": "export const fee = 7;\nexport type Unit = 1 | 2;",
    "src/size.ts":
      "export type Size = 0;\nexport interface Row {}\nexport enum State { Open = 'open' }\nexport class Pool {}",
    "src/entity.ts": `import { Pool, Row, State } from "@/size.js";
      export const seen: string[] = [];
      Object.assign(Reflect, { metadata: (_: string, type: unknown) => () => void seen.push(...[type].flat().map((each: any) => each.name)) });
      const Mark = (): any => () => {};
      @Mark() export class Order { @Mark() state!: State; @Mark() at!: Date; constructor(pool: Pool, row: Row) {} }`,
    "tools/t.ts": `import { Order, seen } from "@/entity.js";
      import { fee, type Unit } from "fees";
      import type { Size } from "../packages/core/index.js";
      /** @AITool Tells. */ export const tell = (size?: Size, unit?: Unit) => [Order.name, seen, fee];`,
  });
  expect(brief(await diagnose(folder))).toEqual([]);
  const { size, unit } = (await inspect(folder)).tools[0].inputSchema.properties;
  expect([size.enum, unit.enum]).toEqual([
    ["S", "L"],
    [1, 2],
  ]);
  expect(await call(folder, "tell")).toEqual(["Order", ["String", "Date", "Pool", "Object"], 7]);
});
