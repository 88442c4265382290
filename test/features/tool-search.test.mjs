import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { calling, obedientModel } from "../support/model.mjs";
import { cleanUp, project } from "../support/project.mjs";

const wordFor = (group) => `zone${String.fromCharCode(97 + group).repeat(4)}`;
const FILLER = Array.from(
  { length: 200 },
  (_, n) => `/** Count ${wordFor(n % 20)}. @AITool */ export function count${n}() { return ${n}; }`,
);
const TOOLS = `${FILLER.join("\n")}
/** Give back money for an order. @AITool */ export function refundPayment(/** The invoice number. */ id: string) { return "refunded " + id; }
/** 查询天气预报 @AITool */ export function forecast() {}
/** Give back all the money. @AITool @roles treasurer */ export function refundEverything() {}
/** The time. @AITool */ export function clock() {}`;

let model;
let folder;
let agent;
beforeAll(async () => {
  model = await obedientModel();
  folder = project({
    "Agent.yaml": `${model.yaml}toolOptions: { search_tools: { pinned: [clock] } }\n`,
    "tools/all.ts": TOOLS,
    "skills/a/SKILL.md": "---\ndescription: A skill.\n---\nBody",
  });
  agent = await loadAgent(folder);
  cleanUp(() => agent.close());
});

const offered = () => model.requests.at(-1).tools.map((tool) => tool.function.name);
const search = (query, options) => agent.run(calling(["search_tools", { query }]), options).then(offered);

test("the model starts with the search and the pinned tools", async () => {
  await agent.run("Hello");
  expect(offered()).toEqual(["search_tools", "load_skill", "clock"]);
});

test.each([
  ["refunding payments", "refundPayment"],
  ["INVOICES", "refundPayment"],
  ["paymant", "refundPayment"],
  ["明天的天气", "forecast"],
  ["count77", "count77"],
])("a search for %s finds %s", async (query, name) => {
  expect(await search(query)).toContain(name);
});

test("one search leaves at most 15 tools, and none that the user lacks the role for", async () => {
  expect(await search("count")).toHaveLength(15);
  expect(await search("money", { user: { id: "customer" } })).toEqual([
    "search_tools",
    "load_skill",
    "clock",
    "refundPayment",
  ]);
  expect(await search("money")).toContain("refundEverything");
});

test("what was found stays offered after a restart, and past 128 the oldest go", async () => {
  await search("invoice", { sessionId: "s" });
  await agent.close();
  agent = await loadAgent(folder);
  expect((await agent.run(calling(["refundPayment", { id: "7" }]), { sessionId: "s" })).output).toBe("refunded 7");
  expect(offered()).toContain("refundPayment");
  for (let group = 0; group < 14; group++) await search(wordFor(group), { sessionId: "s" });
  expect(offered()).toHaveLength(128);
  expect(offered()).toEqual(expect.arrayContaining(["search_tools", "clock", "count13"]));
  expect(offered()).not.toContain("refundPayment");
});

test("among 2,000 tools, interceptors can wrap what is found or choose the tools themselves", async () => {
  const many = Array.from({ length: 2000 }, (_, n) => `/** Job. @AITool */ export function job${n}(id?: string) {}`);
  const hooks = `export const afterTool = ({ result }) => ({ result: { untrusted: result } });
    export const beforeModel = ({ tools }, { user }) => user.id === "few" ? { tools: tools.slice(0, 2) } : undefined;`;
  const files = { "Agent.yaml": model.yaml, "tools/all.ts": many.join("\n"), "interceptors/a.mjs": hooks };
  const large = await loadAgent(project(files));
  cleanUp(large.close);
  await large.run(calling(["search_tools", { query: "job1999" }]));
  expect(offered()).toContain("job1999");
  await large.run("Hello", { user: { id: "few" } });
  expect(offered()).toEqual(["job0", "job1"]);
});
