import { afterEach, expect, test, vi } from "vitest";
import { measuresOf } from "../../src/engine/observe/measures.ts";
import { delegate } from "../../src/features/subagents/delegation.ts";
import { Conversation } from "../../src/runtime/model/conversation.ts";
import { ModelError } from "../../src/runtime/model/model.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

afterEach(() => vi.useRealTimers());

const usage = { inputTokens: 10, outputTokens: 1 };
const says = (text, more) => ({ parts: [{ type: "text", text }], usage, ...more });
const calls = (name, more) => ({ parts: [{ type: "call", wireId: "", name, json: "{}" }], usage, ...more });

/** `reply` gives a reply or an error. `asked` gets the text of each request's messages. */
function modelOf(reply) {
  const asked = [];
  async function generate({ messages, instructions }) {
    const text = JSON.stringify(messages);
    const given = reply(text, asked.push(text) - 1, instructions);
    if (given instanceof Error) throw given;
    return given;
  }
  return { provider: "test", name: "m", generate, asked };
}

const inTurn = (...replies) => modelOf((_, index) => replies[Math.min(index, replies.length - 1)]);

/** What the model would be sent in the session's next run, before that run's message. */
function historyAfter({ log }) {
  const conversation = new Conversation(100_000);
  for (const logged of [...log, { entry: { type: "run.started", text: "next" } }]) conversation.apply(logged);
  return conversation.messages.slice(0, -1);
}

test.each([
  ["empty", says(" \n"), "model-empty-reply"],
  ["only reasoning", { parts: [{ type: "reasoning", text: "Hm." }], usage }, "model-empty-reply"],
  ["a call as text", says("<tool_call>", { isCallAsText: true }), "model-call-as-text"],
])("a reply that is %s is asked for again, counts as usage, and is never a success", async (_, bad, code) => {
  const mended = MemoryRun.of({ text: "hi" });
  await mended.carryOn(hostWith([], { models: [inTurn(bad, bad, says("Hello"))] }));
  expect(mended.state.result({})).toMatchObject({ output: "Hello", usage: { inputTokens: 30 } });

  const hopeless = MemoryRun.of({ text: "hi" });
  expect(await hopeless.carryOn(hostWith([], { models: [inTurn(bad)] }))).toBe("failed");
  expect(hopeless.state.result({})).toMatchObject({ output: "", error: { code } });
});

test("a refusal runs nothing, gives its reason, and is not sent again, but the calls before it are remembered", async () => {
  let executions = 0;
  const model = inTurn(calls("pay"), calls("pay", { stoppedBy: "filter", refusal: "Not that." }));
  const run = MemoryRun.of({ text: "something bad" });
  await run.carryOn(hostWith([tool("pay", () => `bad too ${++executions}`)], { models: [model] }));
  expect([executions, run.state.ended.error.message]).toEqual([
    1,
    "The model or the provider's content filter refused to answer: Not that.",
  ]);
  const history = historyAfter(run);
  expect(history.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  expect(JSON.stringify(history)).not.toContain("bad");
});

const dump = tool("dump", () => "x".repeat(90_000));

test("a request that is refused in unknown words gets a smaller try", async () => {
  const refusal = new ModelError("model-rejected", "Das passt nicht.");
  const model = modelOf((text, index) => (text.length > 20_000 ? refusal : index ? says("Done") : calls("dump")));
  expect(await MemoryRun.of({ text: "go" }).carryOn(hostWith([dump], { models: [model] }))).toBe("completed");
  expect(model.asked).toHaveLength(3);
});

test("a smaller try that is refused too costs the session nothing", async () => {
  const model = inTurn(calls("dump"), new ModelError("model-rejected", "temperature is not supported"));
  const run = MemoryRun.of({ text: "go" });
  expect(await run.carryOn(hostWith([dump], { models: [model] }))).toBe("failed");
  expect([model.asked.length, historyAfter(run).at(-1).results[0].text.length]).toEqual([3, 90_000]);
});

test("an answer that a full window cuts off is asked for again with less before it", async () => {
  const cut = says("It is", { stoppedBy: "length", usage: { inputTokens: 8169, outputTokens: 23 } });
  const run = MemoryRun.of({ text: "go" });
  await run.carryOn(hostWith([dump], { models: [inTurn(calls("dump"), cut, says("It is long"))] }));
  expect(run.state.result({})).toEqual(
    expect.objectContaining({ output: "It is long", usage: expect.objectContaining({ outputTokens: 25 }) }),
  );
  expect(run.state.ended.error).toBeUndefined();
});

test("a call that the output limit keeps cutting off ends the run, and a retry counts only what it spends", async () => {
  const parts = [{ type: "call", wireId: "", name: "dump", json: '{"a' }];
  const cut = { parts, usage: { ...usage, outputTokens: 4096 }, stoppedBy: "length" };
  const model = inTurn(cut, cut, calls("ping"), cut);
  const host = hostWith([dump, tool("ping", () => "pong")], { models: [model] });
  const run = MemoryRun.of({ text: "go" });
  expect([await run.carryOn(host), model.asked.length]).toEqual(["failed", 6]);
  expect(model.asked[1]).toContain("reached its output limit");
  expect(run.state.ended.error).toEqual({ code: "output-limit", message: expect.stringContaining("maxOutputTokens") });

  run.log.push({ position: run.log.length + 1, at: Date.now(), entry: { type: "run.retried" } });
  expect([await run.carryOn(host), model.asked.length]).toEqual(["failed", 9]);
  expect(measuresOf(run.log.slice(0, -1), run.log.at(-1)).at(-1)).toMatchObject({
    kind: "run",
    usage: { inputTokens: 30 },
  });
});

test("the log names the fallback that takes over", async () => {
  const models = [inTurn(new ModelError("model-not-found", "No.")), { ...inTurn(says("Hi")), name: "spare" }];
  const host = hostWith([], { models });
  const warn = vi.spyOn(host.log, "warn");
  await MemoryRun.of({ text: "go" }).carryOn(host);
  expect(warn.mock.calls).toMatchObject([[expect.stringContaining("fallback test/spare"), { model: "test/m" }]]);
});

const DOWN = new ModelError("model-unavailable", "Overloaded");

function inBackground(request) {
  vi.useFakeTimers({ toFake: ["Date"], now: 1000 });
  return Object.assign(MemoryRun.of(request), { isBackground: true });
}

/** Takes the run up each time that it has asked to be. Resolves to its status. */
async function follow(run, host, onPostponed = () => {}) {
  for (;;) {
    const status = await run.carryOn(host);
    if (run.loop.resumeAt === undefined) return status;
    vi.setSystemTime(run.loop.resumeAt);
    onPostponed();
  }
}

test("a background run waits out hours of outage with few requests, also in a subagent", async () => {
  const model = modelOf(() => (Date.now() < 3 * 3_600_000 ? DOWN : says("Back")));
  const helper = hostWith([], { id: "helper", models: [model], limits: { retries: 0 } });
  const ask = (_args, { log }, site) => delegate({ id: "helper", name: "helper" }, "task", site, log);
  const host = hostWith([tool("ask", ask, { idempotent: true, runsChild: true })], {
    subagents: new Map([["helper", helper]]),
  });
  const run = inBackground([[["ask"]]]);
  expect(await follow(run, host)).toBe("completed");
  expect(run.calls).toMatchObject([{ status: "ok", result: "Back" }]);
  expect(model.asked.length).toBeLessThan(70);
});

test("a background run fails once limits.outageWait is over", async () => {
  const run = inBackground({ text: "go" });
  const host = hostWith([], { models: [inTurn(DOWN)], limits: { retries: 0, outageWait: "1m" } });
  expect(await follow(run, host)).toBe("failed");
  expect([run.state.ended.error.code, Math.floor(Date.now() / 60_000)]).toEqual(["model-unavailable", 1]);
});

test("a request that keeps failing while the provider answers others is not waited for", async () => {
  const model = modelOf((text) => (text.includes("poison") ? DOWN : says("Fine")));
  const host = hostWith([], { models: [model], limits: { retries: 0 } });
  const run = inBackground({ text: "poison" });
  while ((await run.carryOn(host)) === "running") await MemoryRun.of({ text: "hi" }).carryOn(host);
  expect(model.asked.filter((text) => text.includes("poison"))).toHaveLength(12);
});

test("once a model is known to be down, an interactive run goes straight to the fallback", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const first = modelOf((_, index) => (index < 3 ? DOWN : says("First")));
  const host = hostWith([], { models: [first, inTurn(says("Second"))], limits: { retries: 0 } });
  const answer = async () => {
    const run = MemoryRun.of({ text: "hi" });
    await run.carryOn(host);
    return run.state.result({}).output;
  };
  for (let turn = 0; turn < 6; turn++) expect(await answer()).toBe("Second");
  expect(first.asked).toHaveLength(3);
  vi.setSystemTime(Date.now() + 2000);
  expect(await answer()).toBe("First");
});
