import { expect, test } from "vitest";
import { ONE_OF_EACH } from "./formats.mjs";
import { agentOn, call } from "./harness.mjs";

const files = {
  "tools/tools.ts": `
interface Tree { label: string; /** Its branches. */ children?: Tree[]; /** The next one. */ next?: Tree }
/** Plan. @AITool */
export const plan = (
  kind: "fixed",
  level: 1 | 2 | 3,
  scores: Record<string, number>,
  pair: [string, number],
  anything: unknown[],
  /** @pattern ^[A-Z]+$ */ code: string,
  size?: "" | "large",
  tree?: Tree,
) => "planned";
/** Pay. @AITool */
export const pay = ({ ...how }: { by: "card"; number: string } | { by: "cash"; amount: number }) => how.by;
`,
};
const VALID = { kind: "fixed", level: 2, scores: { a: 1 }, pair: ["a", 1], anything: [null], code: "AB" };

const nodesOf = (schema) => [
  schema,
  ...[
    schema.items,
    schema.prefixItems,
    schema.anyOf,
    ...[schema.properties, schema.$defs].map((named) => Object.values(named ?? {})),
  ]
    .flat()
    .filter((node) => typeof node === "object")
    .flatMap(nodesOf),
];

test.each(ONE_OF_EACH)("%s gets schemas that it accepts, and the originals are enforced", async (provider) => {
  const planning = (change, index) => call("plan", JSON.stringify({ ...VALID, ...change }), `id${index}`);
  const calls = [{}, { kind: "other" }, { level: 4 }, { scores: { a: "x" } }, { code: "ab" }].map(planning);
  const payments = [call("pay", '{"by":"cash","amount":1}', "p1"), call("pay", '{"by":"card","amount":1}', "p2")];
  const { ask } = await agentOn(provider, {}, { files });
  const { last, toolCalls } = await ask([{ calls: [...calls, ...payments] }, "Done"]);
  expect(toolCalls.map(({ status }) => status)).toEqual(["ok", "error", "error", "error", "error", "ok", "error"]);

  const { plan, pay } = last.schemas;
  expect(pay).toMatchObject({ type: "object", required: ["by"] });
  expect(Object.keys(pay.properties).sort()).toEqual(["amount", "by", "number"]);
  expect([pay.anyOf, pay.oneOf, pay.allOf]).toEqual([undefined, undefined, undefined]);
  for (const { items } of nodesOf(plan).filter(({ type }) => type === "array")) expect(items).toBeTypeOf("object");
  if (provider === "ollama") expect(plan.properties.kind.enum).toEqual(["fixed"]);
  if (provider !== "google") return;

  for (const node of [...nodesOf(plan), ...nodesOf(pay)]) {
    expect(Object.keys(node).filter((keyword) => /^(const|additionalProperties|pattern)$/.test(keyword))).toEqual([]);
    for (const choice of node.enum ?? []) expect(choice).toEqual(expect.stringMatching(/./));
    if (node.$ref) expect(Object.keys(node)).toEqual(["$ref"]);
  }
  expect(plan.properties).toMatchObject({
    kind: { type: "string", enum: ["fixed"] },
    level: { description: "One of: 1,2,3." },
    scores: { description: expect.stringContaining('"number"') },
    code: { description: expect.stringContaining("^[A-Z]+$") },
  });
});

test("128 tools are sent, and an agent with 129 has the model search", async () => {
  const tools = (length) => ({
    "tools/tools.ts": Array.from({ length }, (_, n) => `/** Tool. @AITool */\nexport const t${n} = () => ${n};\n`).join(
      "",
    ),
  });
  const { ask } = await agentOn("groq", {}, { files: tools(128) });
  expect((await ask(["Hello"])).last.body.tools).toHaveLength(128);
  const more = await agentOn("groq", {}, { files: tools(129) });
  expect((await more.ask(["Hello"])).last.body.tools.map((tool) => tool.function.name)).toEqual([
    "search_tools",
    "read_result",
  ]);
});
