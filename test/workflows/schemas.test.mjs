import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { link } from "../compiler/support.mjs";
import { calling, lastResults, scriptedModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project, REPOSITORY, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const TOOLS = `import fs from "node:fs";
import { AITool, type WorkflowContext } from "agentfold";
import { z } from "zod";
const Cents = z.number().positive("too little").transform((euros) => euros * 100);
const Payment = z.object({ amount: Cents, to: z.string().trim(), key: z.string().default(() => crypto.randomUUID()) });
type Payment = z.infer<typeof Payment>;
const Booking = z.object({
  day: z.coerce.date().refine(() => !fs.existsSync("too-late"), "has passed"),
  key: z.string().default(() => crypto.randomUUID()),
});

export class Bank {
  @AITool({ description: "Pay.", approval: ({ payment }) => payment.amount > 500 })
  pay(payment: Payment, /** @maximum 3 */ tries = 1) { return payment; }
}
/** Pay what a signal says. @AITool */
export async function relay(key: string, flow: WorkflowContext, tries = 1) {
  const payment = await flow.receive<Payment>(key);
  return [payment, await flow.call(Bank.prototype.pay, payment, tries)];
}
/** Pay by name. @AITool */
export const named = (flow: WorkflowContext) => flow.call("pay", { payment: { amount: 2, to: "a" } });
const Code = z.string().regex(/^[a-z\\_]+$/i).refine((code) => code !== "taken", "is taken").transform((code) => code + "!");
/** Make up a code. @AITool */
export const invent = (flow: WorkflowContext) => flow.generate<z.infer<typeof Code>>("Invent.");
/** Book. @AITool */
export async function book(booking: z.infer<typeof Booking>, flow: WorkflowContext) {
  const first = await flow.step("note", () => booking.key);
  await flow.receive("booked");
  return [first === booking.key, booking.day.getUTCFullYear()];
}`;

let folder, server, model;
beforeAll(async () => {
  model = await scriptedModel(({ body, last }) => {
    if (last.role === "tool") return lastResults(body).join();
    if (last.content.startsWith("[[")) return JSON.parse(last.content);
    return last.content.includes("is taken") ? '"FREE"' : '"taken"';
  });
  folder = project({ "Agent.yaml": model.yaml, "tools/bank.ts": TOOLS });
  link(folder, "node_modules/zod", path.join(REPOSITORY, "node_modules/zod"));
  await build(folder);
  server = await serve(folder);
});

const start = async (tool, args) => (await server.api("/api/runs", { body: { tool, arguments: args } })).body;
const signal = (key, value) => server.api("/api/signals", { body: { key, value } });
const decide = ({ id }, edits) =>
  server.api(`/api/approvals/${id}`, { body: { decision: "approve", arguments: edits } });

test("a model is shown the schema's rules, and told its message", async () => {
  const { toolCalls } = await server.run(calling(["pay", { payment: { amount: -1, to: "a" } }]));
  expect(toolCalls[0]).toMatchObject({
    status: "error",
    result: expect.stringContaining('"payment.amount": too little'),
  });
  expect(JSON.stringify(model.requests[0])).toContain('"exclusiveMinimum":0');
});

test("a predicate and an approver see what the function gets, and the log holds the input", async () => {
  const payment = { amount: 6, to: " a " };
  const { runId, approvals } = await server.run(calling(["pay", { payment }]));
  const { arguments: args, parsedArguments } = (await server.api(`/api/approvals/${approvals[0].id}`)).body;
  expect([args.payment, parsedArguments.payment]).toEqual([payment, { amount: 600, to: "a", key: expect.any(String) }]);
  expect(approvals[0].parsedArguments).toEqual(parsedArguments);
  await decide(approvals[0]);
  const [call] = (await server.ended(runId)).toolCalls;
  expect([call.arguments.payment, call.result]).toEqual([payment, parsedArguments.payment]);
});

test("an edit is input, which the schema can refuse", async () => {
  const { runId, approvals } = await start("pay", { payment: { amount: 6, to: "a" } });
  const refused = await decide(approvals[0], { payment: { amount: 0, to: "a" } });
  expect([refused.status, refused.text]).toEqual([400, expect.stringContaining("too little")]);
  await decide(approvals[0], { payment: { amount: 7, to: "a" } });
  expect((await server.ended(runId)).data.amount).toBe(700);
});

test("a schema behind T refuses a signal, and a call by reference parses nothing", async () => {
  const { runId } = await start("relay", { key: "one" });
  const refused = await signal("one", { amount: -1, to: "a" });
  expect([refused.status, refused.text]).toEqual([400, expect.stringContaining("too little")]);
  await signal("one", { amount: 6, to: "a" });
  const { approvals } = await server.reach(runId, ["waiting"]).then(async function settled(run) {
    return run.approvals.length ? run : settled(await server.reach(runId, ["waiting"]));
  });
  const { payment } = approvals[0].arguments;
  await decide(approvals[0], { payment: { ...payment, to: " b " } });
  expect((await server.ended(runId)).data).toEqual([
    { amount: 600, to: "a", key: payment.key },
    { amount: 600, to: "b", key: payment.key },
  ]);
});

test("a call by reference is still checked outside its schemas, and one by name is parsed", async () => {
  await signal("two", { amount: 1, to: "a" });
  expect((await start("relay", { key: "two", tries: 4 })).error.message).toContain('"tries" must be <= 3');
  expect((await start("named", {})).data.amount).toBe(200);
});

test("a waiting workflow keeps the arguments that it began with", async () => {
  const { runId } = await start("book", { booking: { day: "2030-01-02" } });
  write(folder, { "too-late": "" });
  await signal("booked", 1);
  expect((await server.ended(runId)).data).toEqual([true, 2030]);
});

test("a model corrects an answer that the schema behind T refuses, and only the schema judges", async () => {
  expect(await start("invent", {})).toMatchObject({ status: "completed", data: "FREE!" });
});
