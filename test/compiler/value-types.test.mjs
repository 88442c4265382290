import path from "node:path";
import { pathToFileURL } from "node:url";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { beforeAll, expect, test } from "vitest";
import { build } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";
import { diagnose } from "./support.mjs";

const IMPORT = 'import type { WorkflowContext } from "agentfold";\n';
const workflow = (name, body) => `/** @AITool Does ${name}. */
export async function ${name}(flow: WorkflowContext) { ${body} }\n`;

let builds = 0;
const load = async (folder) =>
  (await import(`${pathToFileURL(path.join(folder, ".build/app/agent.mjs"))}?${builds++}`)).definition;

/** Runs a built workflow with a context whose operations give the schema of their value, or else "untyped". */
async function schemasOf({ tools, modules, valueTypes }, name) {
  const as = (id) => async () => valueTypes[id].inputSchema.properties.value;
  const operation = Object.assign(async () => "untyped", { as });
  const flow = { generate: operation, delegate: operation, ask: operation, receive: operation };
  return (await modules[tools.find((tool) => tool.name === name).file]())[name](flow);
}

const object = (properties) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const NUMBER = { type: "number" };
const RECEIPT = object({ cents: { type: "integer" }, at: { type: "string", format: "date-time" } });

let folder;
let definition;
beforeAll(async () => {
  folder = project({
    "Agent.yaml": "model: mock\nextensions: [ext]",
    "lib/types.ts": "export interface Receipt {\n  /** @integer */\n  cents: number;\n  at: Date;\n}",
    "lib/bank.ts": `\uFEFF${IMPORT}import type { Receipt } from "./types.ts"; // Grüße 😀 ${"import.meta"}
      export const wait = ({ receive: next }: Pick<WorkflowContext, "receive">) => next<Receipt>("bank");
      export class Desk { constructor(private flow?: WorkflowContext) {} ask() { return this.flow?.ask<boolean>("?"); } }`,
    "tools/a.ts": [
      IMPORT,
      'import { Desk, wait } from "../lib/bank.ts";\n/** Where to. @minLength 2 */\ntype City = string;\n',
      workflow(
        "direct",
        `const next = flow.receive<number[]>;
        return Promise.all([flow.generate<{ a: number }>("?"), flow.delegate<"y" | "n">("clerk", "?"), flow["ask"]<City>("?"),
          flow.receive<number | undefined>("k", { timeout: "1d" }), next("k"), flow.ask("?"), flow.receive("k")]);`,
      ),
      workflow("helped", "return [await wait(flow), await new Desk(flow).ask()];"),
      "const desk = { ask: <T>(value: T) => value };\n",
      workflow("unrelated", "return desk.ask<number>(7);"),
    ].join(""),
    "tools/b.js": `/** @AITool Is plain. @param {import("agentfold").WorkflowContext} flow */
      export async function plain(flow) {
        /** @type {{ a: number }} */
        const tagged = await flow.generate("?");
        return [tagged, /** @type {number} */ (await flow.receive("k")), await flow.ask("?")];
      }`,
    "subagents/clerk/Agent.yaml": "description: Files things.",
    "subagents/clerk/instructions.md": "File things.",
    "subagents/clerk/tools/c.ts": `${IMPORT}import { wait } from "../../../lib/bank.ts";\n${workflow("file", "return wait(flow);")}`,
    "node_modules/ext/package.json": JSON.stringify({ name: "ext", version: "1.0.0", type: "module", agentfold: {} }),
    "node_modules/ext/tools/d.ts": IMPORT + workflow("extended", 'return flow.ask<{ b: number }>("?");'),
  });
  expect(await diagnose(folder)).toEqual([]);
  definition = await load(folder);
});

test("each call runs with the schema of its type argument", async () => {
  expect(await schemasOf(definition, "direct")).toEqual([
    object({ a: NUMBER }),
    { type: "string", enum: ["y", "n"] },
    { type: "string", description: "Where to.", minLength: 2 },
    NUMBER,
    { type: "array", items: NUMBER },
    "untyped",
    "untyped",
  ]);
  expect(await schemasOf(definition, "unrelated")).toBe(7);
});

test("also in helpers, subagents, extensions and JavaScript", async () => {
  expect(await schemasOf(definition, "helped")).toEqual([RECEIPT, { type: "boolean" }]);
  expect(await schemasOf(definition.subagents.clerk, "file")).toEqual(RECEIPT);
  expect(await schemasOf(definition, "extended")).toEqual(object({ b: NUMBER }));
  expect(await schemasOf(definition, "plain")).toEqual([object({ a: NUMBER }), NUMBER, "untyped"]);
});

test("a type comes with its validator and its dates", () => {
  const { checks, natives } = Object.values(definition.valueTypes).find((type) => type.natives);
  const check = checks(() => fullFormats)["#"];
  const at = "2027-01-01T00:00:00Z";
  expect([{ value: { cents: 1, at } }, { value: { cents: 1.5, at } }, {}].map((each) => check(each))).toEqual([
    true,
    false,
    false,
  ]);
  expect(natives).toEqual({ "#/properties/value/properties/at": "Date" });
});

test("a change to the type in another file reaches the next build", async () => {
  write(folder, { "lib/types.ts": "export type Receipt = number;" });
  await build(folder);
  expect((await schemasOf(await load(folder), "helped"))[0]).toEqual(NUMBER);
});

test("a type that gives no schema, and a result that is taken for what it is not, are errors at the call", async () => {
  const CASES = [
    ["const get = <T>(key: string) => flow.receive<T>(key);", "the type parameter T is not known"],
    ['function get<T>() { type Box = { a: T[] }; return flow.ask<Box>("?"); }', "the type parameter T is not known"],
    ['function get<V>(like: V) { return flow.ask<typeof like>("?"); }', "the type parameter V is not known"],
    ['await flow.ask<Missing>("?");', "ask<Missing> has a type that cannot be resolved"],
    ['await flow.ask<{ run(): void }>("?");', '"run" in ask<{ run(): void }> has the type'],
    ['const bill: Bill = await flow.generate("?");', "Write flow.generate<Bill>(…)"],
    ['return (await flow.receive("k")) as Bill;', "Write flow.receive<Bill>(…)"],
    ['const get = (): Promise<number> => flow.ask("?");', "Write flow.ask<number>(…)"],
    ['Math.abs(await flow.delegate("a", "?"));', "Write flow.delegate<number>(…)"],
    ['function get<T>(key: T) { return flow.ask<{ [K in "a" | "b"]: K }>(String(key)); }'],
    ['const text: string | null = await flow.ask("?");'],
    ['let tone: "a" | "b" | undefined; return [tone ?? (await flow.ask("?")), String(await flow.receive("k"))];'],
    [
      'const same = <T>(value: T) => value; const any: unknown = await flow.receive("k"); same(await flow.receive("k"));',
    ],
    ['const files: Record<string, { text: string }> = { a: { text: await flow.ask("?") } };'],
  ];
  const source = CASES.map(([body], index) => workflow(`w${index}`, body)).join("");
  const diagnostics = await diagnose(project({ "tools/a.ts": `${IMPORT}type Bill = { cents: number };\n${source}` }));
  expect(diagnostics.map(({ line, message }) => [line, message])).toEqual(
    CASES.flatMap(([, message], index) => (message ? [[4 + 2 * index, expect.stringContaining(message)]] : [])),
  );
});
