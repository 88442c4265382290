import path from "node:path";
import { aiToolRegistry } from "agentfold";
import { dynamicTool, jsonSchema, tool, zodSchema } from "ai";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { calling, obedientModel } from "../support/model.mjs";
import { project, REPOSITORY } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { brief, call, diagnose, inspect, link } from "./support.mjs";

const echo = (input) => input;
const NUMBER = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };

function holding(made) {
  const registry = aiToolRegistry();
  registry.register("made", made);
  return registry;
}

describe("the registry", () => {
  test.each([
    ["Zod", z.object({ n: z.number() })],
    ["Zod 3 in zodSchema()", zodSchema(z3.object({ n: z3.number() }))],
    ["jsonSchema()", jsonSchema(NUMBER)],
    ["a lazy schema", () => jsonSchema(() => NUMBER)],
  ])("takes an AI SDK tool with %s", async (_, inputSchema) => {
    const registry = holding(dynamicTool({ description: "Echoes.", inputSchema, execute: echo }));
    expect(registry.get("made")).toMatchObject({ description: "Echoes.", inputSchema: NUMBER });
    expect(await registry.call("made", { n: "3" })).toEqual({ n: 3 });
    await expect(registry.call("made", { n: "three" })).rejects.toMatchObject({ code: "invalid-arguments" });
  });

  test("applies a Standard Schema's patterns, refinements, defaults and transforms once", async () => {
    const registry = aiToolRegistry();
    const inputSchema = z.object({
      phone: z.string().regex(/^\d-\d$/),
      n: z
        .number()
        .refine(async (n) => n % 2 === 0, "must be even")
        .transform((n) => n + 1),
      unit: z.string().default("m"),
    });
    registry.register({
      name: "own",
      description: "Own.",
      inputSchema,
      execute: (input, { user }) => [input, user.roles],
    });
    expect(await registry.call("own", { phone: "1-2", n: 2 })).toEqual([{ phone: "1-2", n: 3, unit: "m" }, ["admin"]]);
    await expect(registry.call("own", { phone: "1-2", n: 1 })).rejects.toThrow('"n": must be even');
    await expect(registry.call("own", { phone: "12", n: 2 })).rejects.toThrow('"phone"');
  });

  test("reports a generator's values, and gives it the AI SDK's options", async () => {
    const execute = async function* (_, { toolCallId, abortSignal, messages, context }) {
      yield "working";
      yield [typeof toolCallId, abortSignal.aborted, messages, context];
    };
    const reports = [];
    const options = { services: "pool", onProgress: (text) => reports.push(text) };
    const result = await holding(tool({ inputSchema: z.object({}), execute })).call("made", {}, options);
    expect([reports[0], result]).toEqual(["working", ["string", false, [], "pool"]]);
  });

  test.each([
    [{ inputSchema: z.object({}) }, /needs an execute function/],
    [{ inputSchema: z3.object({}), execute: echo }, /zodSchema\(\)/],
    [{ inputSchema: z.object({ at: z.date() }), execute: echo }, /Date/],
    [{ inputSchema: z.string(), execute: echo }, /describes an object/],
    [{ inputSchema: jsonSchema(Promise.resolve(NUMBER)), execute: echo }, /Await it/],
    [{ type: "provider", execute: echo }, /defined by a provider/],
    [{ needApproval: true, execute: echo }, /unknown option "needApproval"/],
  ])("says why it cannot take tool %#", (made, reason) => {
    expect(() => holding(made)).toThrow(reason);
  });
});

describe("a built agent", () => {
  let folder;
  let model;
  let server;
  beforeAll(async () => {
    model = await obedientModel();
    folder = project({
      "Agent.yaml": model.yaml,
      "tools/made.ts": `import { jsonSchema, tool } from "ai";
import { z } from "zod";
/** @AITool */
export const pay = tool({
  description: "Pays.",
  inputSchema: z.object({ euros: z.number().refine((n) => n !== 113, "is unlucky").transform((n) => n * 100) }),
  needsApproval: async ({ euros: cents }) => cents > 10_000,
  execute: ({ euros }) => euros,
});
const make = () => tool({ description: "Made.", inputSchema: jsonSchema({ type: "object" }), needsApproval: () => false, execute: () => "done" });
/**
 * @AITool
 * @name guarded
 * @approval
 */
export default make();
/** @AITool Takes a photo. */
export const photo = tool({
  inputSchema: z.object({}),
  execute: () => ({ hidden: "the location" }),
  toModelOutput: () => ({ type: "content", value: [
    { type: "text", text: "A cat." },
    { type: "file", filename: "cat.png", mediaType: "image/png", data: { type: "data", data: "AAEC" } },
  ] }),
});`,
    });
    for (const name of ["ai", "zod"]) link(folder, `node_modules/${name}`, path.join(REPOSITORY, "node_modules", name));
    expect(await diagnose(folder)).toEqual([]);
    server = await serve(folder);
  }, 60_000);

  test("offers the model each tool's own schema, and asks for approval when the tool says so", async () => {
    expect((await server.run(calling(["pay", { euros: 5 }]))).output).toBe("500");
    expect(model.requests[0].tools.map(({ function: each }) => [each.description, each.parameters.required])).toEqual([
      ["Pays.", ["euros"]],
      ["Made.", undefined],
      ["Takes a photo.", undefined],
    ]);
    const waiting = await server.run(calling(["pay", { euros: 200 }]));
    expect(waiting.approvals).toMatchObject([{ tool: "pay", arguments: { euros: 200 } }]);
    await server.api(`/api/approvals/${waiting.approvals[0].id}`, { body: { decision: "approve" } });
    expect((await server.ended(waiting.runId)).output).toBe("20000");
    expect((await server.run(calling(["guarded"]))).status).toBe("waiting");
  });

  test("asks nobody about arguments that the schema refuses", async () => {
    expect((await server.run(calling(["pay", { euros: 113 }]))).output).toContain('"euros": is unlucky');
  });

  test("shows the model only what toModelOutput gives", async () => {
    expect((await server.run(calling(["photo"]))).files).toMatchObject([{ name: "cat.png", size: 3 }]);
    const sent = JSON.stringify(model.requests.at(-1).messages);
    expect(["A cat.", "base64,AAEC", "the location"].map((text) => sent.includes(text))).toEqual([true, true, false]);
  });

  test("is inspected without running it, and called by flags", async () => {
    expect((await inspect(folder)).tools[0]).toMatchObject({ name: "pay", description: "Pays.", isReadyMade: true });
    expect((await server.api("/api/agent")).body.tools[0]).toMatchObject({ approval: "conditional", line: 4 });
    expect(await call(folder, "pay", "--euros", "2")).toBe(200);
  });

  test("refuses a value that is no tool", async () => {
    const files = { "tools/a.ts": "/** @AITool Is a. */\nexport const a = { run() {} };" };
    expect(brief(await diagnose(project(files)))).toEqual(["tools/a.ts:2 error ineffective-annotation"]);
  });
});

test("a ready-made schema may say nullable, and one that cannot be used stops the start by name", async () => {
  const properties = { id: { nullable: true, oneOf: [{ type: "string" }, { type: "number" }] } };
  const registry = holding({ inputSchema: { type: "object", properties }, execute: echo });
  for (const id of [null, "a", 1]) expect(await registry.call("made", { id })).toEqual({ id });
  await expect(registry.call("made", { id: true })).rejects.toMatchObject({ code: "invalid-arguments" });
  const broken = '{ inputSchema: { type: "object", properties: { a: { $ref: "#/none" } } }, execute() {} }';
  const folder = project({ "tools/t.js": `/** @AITool Fails. */\nexport const broken = ${broken};` });
  await expect(aiToolRegistry().scan(path.join(folder, "tools"))).rejects.toThrow('"broken" has an inputSchema');
});
