import path from "node:path";
import { expect, test } from "vitest";
import { filesUnder, project, REPOSITORY, read } from "../support/project.mjs";
import { diagnose, link } from "./support.mjs";

const SAMPLES = path.join(REPOSITORY, "test/fixtures/effects");

const packageOf = (name, types) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, type: "module", main: "index.js" }),
  [`node_modules/${name}/index.js`]: "",
  [`node_modules/${name}/index.d.ts`]: types,
});

const PACKAGES = {
  ...packageOf("dayjs", "export default function dayjs(time?: Date): { format(): string };"),
  ...packageOf(
    "shop",
    `import type { WorkflowContext } from "agentfold";
    export interface Order { id: string }
    interface Query extends PromiseLike<Order[]> { where(id: string): Query }
    export const client: {
      find(id: string): Promise<Order>;
      ping(): Promise<string>;
      select(): Query;
      sql(text: TemplateStringsArray, ...values: unknown[]): Promise<Order[]>;
      all(): AsyncIterable<Order>;
      query(id: string, done: (order: Order) => void): void;
    };
    export function connect(): Promise<void>;
    export function review(flow: WorkflowContext, id: string): Promise<void>;`,
  ),
};

test.each([
  ["without", []],
  ["with", ["@types/node"]],
])("the build refuses the marked lines of the samples and no others, %s Node's types", async (_, installed) => {
  const files = Object.fromEntries(filesUnder(SAMPLES).map((name) => [name, read(SAMPLES, name)]));
  const types = installed.length && { "tools/node.d.ts": '/// <reference types="node" />' };
  const folder = project({ ...files, ...PACKAGES, ...types });
  for (const name of ["zod", ...installed])
    link(folder, `node_modules/${name}`, path.join(REPOSITORY, "node_modules", name));
  const marked = Object.entries(files).flatMap(([file, text]) =>
    text.split("\n").flatMap((line, index) => {
      const words = line.split("// refused: ")[1];
      return words ? [[`${file}:${index + 1}`, [expect.stringContaining(words)]]] : [];
    }),
  );
  const found = {};
  for (const { file, line, code, message } of await diagnose(folder))
    found[`${file}:${line}`] = [
      ...(found[`${file}:${line}`] ?? []),
      code === "unrecorded-effect" ? message : `${code}: ${message}`,
    ];
  expect(found).toEqual(Object.fromEntries(marked));
});

test("helpers that each call the next several times are checked without going down every path", async () => {
  const helpers = Array.from(
    { length: 60 },
    (_, n) =>
      `const f${n} = (o: { run(): number }): number => f${n + 1}({ ...o }) + f${n + 1}({ run: () => o.run() });\n`,
  );
  const source = `${helpers.join("")}const f60 = (o: { run(): number }) => o.run() + Date.now();
    /** @AITool Deep. */ export const deep = (flow: import("agentfold").WorkflowContext) => f0({ run: () => 1 });`;
  expect(await diagnose(project({ "tools/a.ts": source }))).toMatchObject([{ line: 61, code: "unrecorded-effect" }]);
});
