import { expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { collect } from "../support/server.mjs";
import { statusesOf, workshop } from "./workshop.mjs";

const ODD = `
import type { ToolContext } from "agentfold";
import { act, note } from "./trace.ts";

/** @AITool Throw. */
export function fail(what: "error" | "text" | "nothing" | "bare") {
  throw { error: new Error("Out of stock."), text: "Just text.", nothing: undefined, bare: Object.create(null) }[what];
}

/**
 * @AITool Hang.
 * @timeout 50ms
 */
export function slowPay(order: { to: string; cents?: number }, context: ToolContext, currency = "EUR") {
  context.signal.addEventListener("abort", () => note("aborted"));
  return act("slowPay", "never");
}

/**
 * @AITool Hang.
 * @timeout 50ms
 * @idempotent
 */
export const slowLook = () => act("slowLook", "never");

/** @AITool Count. */
export async function* count() {
  yield "one";
  yield { two: 2 };
  yield "three";
}

/** @AITool Count. */
export function* countAndReturn() {
  yield "one";
  return "end";
}

/**
 * @AITool Count for ever.
 * @timeout 50ms
 */
export function* endless() {
  for (;;) yield "more";
}

/** @AITool Leave a rejection behind. */
export function careless() {
  Promise.reject(new Error("Left behind."));
  return "fine";
}

/** @AITool Return what JSON lacks. */
export function exotic() {
  const cycle: Record<string, unknown> = {};
  cycle.self = cycle;
  return { date: new Date(0), big: 2n ** 70n, map: new Map([["a", 1]]), set: new Set([1]), no: undefined, nan: NaN, cycle };
}

/** @AITool Return nothing. */
export function silent() {}

/** @AITool Return broken text. */
export const broken = () => "a\\0b\\ud83d";
`;

const shop = workshop({ "tools/odd.ts": ODD });
const run = async (...calls) => (await shop.store().load()).run(calling(...calls));

test("a tool that throws, is unknown or gets bad arguments gives the model an error, and the run goes on", async () => {
  const throwing = ["error", "text", "nothing", "bare"].map((what) => ["fail", { what }]);
  const result = await run(...throwing, ["lok"], ["pay", { to: ["a"] }], ["pay", '{"to":"a'], ["look", { at: "x" }]);
  expect(result.status).toBe("completed");
  expect(statusesOf(result)).toEqual([...Array(7).fill("error"), "ok"]);
  const [error, text, , , unknown, invalid, cutOff] = result.output.split(" | ");
  expect(error).toContain("Out of stock.");
  expect(text).toContain("Just text.");
  expect(unknown).toContain("look");
  expect(invalid).toMatch(/Invalid arguments for pay: .*to/);
  expect(cutOff).toContain("was not run");
});

test("the calls of a step run at once, and their results keep the order of the calls", async () => {
  const store = shop.store();
  const agent = await store.load();
  const { runId } = await agent.start(calling(...[..."abc"].map((to) => ["pay", { to, gate: to }])));
  await store.traced(3);
  for (const index of [2, 1, 0]) {
    store.open("abc"[index]);
    await until("the result", async () => statusesOf(await agent.get(runId))[index] === "ok");
  }
  expect((await agent.wait(runId)).output).toBe("pay a | pay b | pay c");
});

test("after a timeout the outcome is unknown, and the same call again needs approval", async () => {
  const store = shop.store();
  const agent = await store.load();
  const result = await agent.run(`${calling(["slowPay", { order: { to: "a", cents: "5" } }])} again`);
  expect([result.status, ...statusesOf(result)]).toEqual(["waiting", "unknown", "pending"]);
  expect(result.toolCalls[0].result).toMatch(/timed out after 50 ?ms/);
  expect(store.trace()).toEqual(["slowPay", "aborted"]);
});

test("an idempotent call that times out is an error, and may be repeated", async () => {
  const agent = await shop.store().load();
  const result = await agent.run(`${calling(["slowLook"])} again`);
  expect([result.status, ...statusesOf(result)]).toEqual(["completed", "error", "error"]);
});

test("a generator's values are progress, and its last one is the result", async () => {
  const agent = await shop.store().load();
  const events = await collect(agent.stream(calling(["count"])));
  const progress = events.filter(({ type }) => type === "tool.progress").map(({ message }) => message);
  expect(progress).toEqual(["one", '{"two":2}', "three"]);
  expect(events.at(-1).result.output).toBe("three");
  expect((await agent.run(calling(["countAndReturn"]))).output).toBe("end");
  expect(statusesOf(await agent.run(calling(["endless"])))).toEqual(["unknown"]);
});

test("a rejection that a tool leaves behind is logged, and the server lives", async () => {
  const server = await shop.store().serve();
  expect((await server.run(calling(["careless"]))).output).toBe("fine");
  await until("the log line", () => server.app.stderr.includes("rejected unseen"));
  expect((await server.run("Alive?")).status).toBe("completed");
});

test("values that JSON lacks are serialised once", async () => {
  const result = await run(["exotic"], ["silent"]);
  const expected = {
    date: "1970-01-01T00:00:00.000Z",
    big: "1180591620717411303424",
    map: { a: 1 },
    set: [1],
    nan: "NaN",
    cycle: { self: "[circular]" },
  };
  expect(result.toolCalls[0].result).toEqual(expected);
  expect(result.output).toBe(`${JSON.stringify(expected)} | null`);
});

test("a 5 MB result is kept whole and capped for the model, never inside an emoji", async () => {
  const result = await run(["fill", { text: "😀a", times: 1_700_000 }]);
  expect(result.toolCalls[0].result).toHaveLength(5_100_000);
  const sent = shop.model.requests.at(-1).messages.at(-1).content;
  expect(sent.length).toBeLessThan(101_000);
  expect(sent.isWellFormed()).toBe(true);
  expect(sent).toMatch(/\[Cut off: .* of 5100000 characters/);
});

test("a NUL and half an emoji are stored as well-formed text", async () => {
  const store = shop.store();
  const first = await store.load();
  const { runId } = await first.run(calling(["broken"]), { sessionId: "s" });
  await first.run("c\0d\ude00", { sessionId: "s" });
  await first.close();
  const second = await store.load();
  expect((await second.get(runId)).toolCalls[0].result).toBe("a\0b\ufffd");
  await second.run("Next", { sessionId: "s" });
  expect(shop.model.requests.at(-1).messages.map(({ content }) => content)).toContain("c\0d\ufffd");
});

test("at the step limit the run closes with an answer and says why", async () => {
  const store = shop.store({ steps: 1 });
  const result = await (await store.load()).run(`${calling(["look", { at: "a" }])} again`);
  expect(result).toMatchObject({ status: "completed", error: { code: "step-limit" } });
  expect(store.trace()).toEqual(["look a"]);
});
