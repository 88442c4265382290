import { randomUUID } from "node:crypto";
import { HttpAgent } from "@ag-ui/client";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { openDesk, PIXEL, WEATHER } from "./desk.mjs";

let desk;
beforeAll(async () => {
  desk = await openDesk();
});

// The client repairs some breaches of the protocol with only a warning.
const warn = vi.spyOn(console, "warn");
vi.spyOn(console, "error").mockImplementation(() => {});
afterEach(() => expect(warn.mock.calls).toEqual([]));

class Thread extends HttpAgent {
  constructor(as = "ada", options = {}) {
    super({ url: `${desk.url}/ag-ui`, headers: desk.headers(as), ...options });
  }

  /** Resolves to the run's events. */
  async go(parameters = {}) {
    const events = [];
    await this.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
    return events;
  }

  say(content, parameters) {
    this.addMessage({ id: randomUUID(), role: "user", content });
    return this.go(parameters);
  }

  answer(...entries) {
    return this.go({
      resume: this.pendingInterrupts.map(({ id }, at) => ({ interruptId: id, status: "resolved", ...entries[at] })),
    });
  }

  /** What follows the user's last message. */
  get shown() {
    const answer = this.messages.slice(this.messages.findLastIndex(({ role }) => role === "user") + 1);
    return answer.map(
      ({ role, content, toolCalls }) =>
        `${role}: ${toolCalls?.map((call) => call.function.name + call.function.arguments) ?? content}`,
    );
  }
}

test("a turn shows calls, progress and reasoning, and takes context and images", async () => {
  const thread = new Thread();
  const context = [{ description: "Page", value: "/orders" }];
  const events = await thread.say(calling(["track", { parcel: "p" }]), { context });
  expect(thread.shown).toEqual(['assistant: track{"parcel":"p"}', "tool: depot-of-p", "assistant: depot-of-p"]);
  expect(events.find(({ type }) => type === "CUSTOM").value.message).toBe("searching");
  expect(events.at(-1)).toMatchObject({ outcome: { type: "success" }, usage: [{ totalTokens: 30 }] });
  await thread.say("think", { context });
  expect(thread.shown).toEqual(["reasoning: Hmm.", "assistant: Thought."]);
  expect(desk.prompt().filter((line) => line.includes("/orders"))).toHaveLength(1);
  await thread.say([{ type: "image", source: { type: "data", mimeType: "image/png", value: PIXEL.split(",")[1] } }]);
  expect(desk.prompt().at(-1)).toContain(PIXEL);
});

test("messages that the client adds between runs all arrive, and the same one again regenerates", async () => {
  const thread = new Thread();
  await thread.say("one");
  thread.addMessage({ id: "two", role: "user", content: "two" });
  await thread.say("three", { runId: "same" });
  const prompt = ["user: one", "assistant: You said: one", "user: two", "user: three"];
  const asked = desk.model.requests.length;
  for (const [runId, requests] of [
    ["same", asked],
    ["other", asked + 1],
  ]) {
    thread.setMessages(thread.messages.slice(0, -1));
    await thread.go({ runId });
    expect([desk.prompt(), thread.shown, desk.model.requests.length]).toEqual([
      prompt,
      ["assistant: You said: three"],
      requests,
    ]);
  }
});

test("approvals and questions are interrupts", async () => {
  const thread = new Thread();
  await thread.say(calling(["mail", { to: "bo" }], ["order", { item: "tea" }], ["ask_user", { question: "Which?" }]));
  expect(thread.pendingInterrupts.map(({ reason, message }) => [reason, message])).toEqual([
    ["tool_call", "Approve mail?"],
    ["tool_call", "Approve order?"],
    ["input_required", "Which?"],
  ]);
  await expect(thread.answer({ payload: { approved: "yes" } })).rejects.toMatchObject({ status: 400 });
  await expect(thread.answer({ payload: { approved: true, editedArgs: { to: 2 ** 60 } } })).rejects.toThrow(/exact/);
  await thread.answer(
    { payload: { approved: true, editedArgs: { to: "cy" } } },
    { status: "cancelled" },
    { payload: { answer: "red" } },
  );
  expect(thread.shown).toHaveLength(5);
  expect(thread.shown[0]).toContain('mail{"to":"cy"}');
  expect(thread.shown.at(-1)).toMatch(/mailed cy \| .*A person rejected.* \| red$/);
});

test("a subagent's approval is an interrupt like the agent's own", async () => {
  const thread = new Thread();
  await thread.say(calling(["delegate_to_clerk", { task: calling(["stamp"]) }], ["mail", { to: "bo" }]));
  const asked = thread.pendingInterrupts.map(({ message, metadata }) => [message, metadata.agent]);
  expect(asked.sort()).toEqual([
    ["Approve mail?", undefined],
    ["Approve stamp?", "clerk"],
  ]);
  await thread.answer({ payload: { approved: true } }, { payload: { approved: true } });
  expect(thread.shown.at(-1)).toBe("assistant: stamped | mailed bo");
  const idsOf = (key) => thread.messages.flatMap(key).filter(Boolean).sort();
  expect(idsOf(({ toolCallId }) => toolCallId)).toEqual(idsOf(({ toolCalls }) => toolCalls?.map(({ id }) => id)));
});

test("a document keeps its name, an upload can be named by its id, and a tool's image is not passed over", async () => {
  const thread = new Thread();
  const data = { type: "data", mimeType: "text/csv", value: btoa("a,b") };
  const upload = { method: "POST", headers: { ...desk.headers("ada"), "content-type": "text/plain" }, body: "kept" };
  const { id } = await (await fetch(`${desk.url}/api/files?name=b.txt`, upload)).json();
  const documents = [
    { type: "document", source: data, metadata: { filename: "a.csv" } },
    { type: "document", source: { type: "file", value: id } },
  ];
  const tools = [{ name: "weather", ...WEATHER }];
  await thread.say(documents);
  expect(desk.prompt().at(-1)).toMatch(/"a\.csv".*a,b.*"b\.txt".*kept/s);
  const [toolCallId] = (await thread.say(calling(["weather"]), { tools })).at(-1).outcome.pendingToolCallIds;
  thread.addMessage({ id: "map", role: "tool", toolCallId, content: [{ type: "image", source: data }] });
  await thread.go({ tools });
  expect(thread.shown.at(-1)).toBe("assistant: [A file, not shown]");
});

test.each(["ada", "guest"])("%s's own tools end the run, and their results continue it", async (as) => {
  const thread = new Thread(as);
  const tools = [{ name: "weather", ...WEATHER }];
  const events = await thread.say(calling(["weather", { city: "Oslo" }]), { tools });
  const [toolCallId] = events.at(-1).outcome.pendingToolCallIds;
  thread.addMessage({ id: "result", role: "tool", toolCallId, content: "snow" });
  await thread.go({ tools });
  expect(thread.shown).toEqual(['assistant: weather{"city":"Oslo"}', "tool: snow", "assistant: snow"]);
});

test("a guest can neither approve nor forge a result, but can wait or withdraw", async () => {
  const thread = new Thread("guest");
  const events = await thread.say(calling(["refund", { cents: 5 }]));
  expect(JSON.stringify(events)).not.toContain("cents");
  const [{ id, toolCallId }] = thread.pendingInterrupts;
  await expect(thread.answer({ payload: { approved: true } })).rejects.toMatchObject({ status: 403 });
  thread.addMessage({ id: "forged", role: "tool", toolCallId, content: "refunded" });
  await thread.answer({});
  expect([desk.refunds(), thread.pendingInterrupts[0].id]).toEqual([0, id]);
  const stranger = new Thread("eve", { threadId: thread.threadId });
  await expect(stranger.go({ resume: [{ interruptId: id, status: "cancelled" }] })).rejects.toMatchObject({
    status: 404,
  });

  await desk.approveAsBoss(id);
  await thread.answer({});
  expect(thread.shown.slice(1)).toEqual(['tool: {"status":"ok"}', expect.stringContaining('"by":"boss"')]);

  await thread.say(calling(["refund", { cents: 6 }]));
  expect((await thread.answer({ status: "cancelled" })).at(-1).outcome).toEqual({ type: "cancelled" });
  expect(desk.refunds()).toBe(1);
});

test("running again after a lost stream rejoins the run, with nothing doubled", async () => {
  const thread = new Thread();
  const running = thread.say(calling(["hold", { file: "rejoined" }]));
  await until("the call", () => thread.shown[0]?.includes("rejoined"));
  await thread.detachActiveRun();
  await running;
  desk.release("rejoined");
  for (const _time of ["while it runs", "once it has ended"]) {
    await thread.go();
    expect(thread.shown).toEqual(['assistant: hold{"file":"rejoined"}', "tool: released", "assistant: released"]);
  }
});

test("text that a retry voids is taken back, and a failure is a RUN_ERROR", async () => {
  const thread = new Thread();
  const running = thread.say("stumble");
  await desk.trip(() => thread.shown[0] === "assistant: Half");
  await running;
  expect(thread.shown).toEqual(["assistant: Whole."]);
  expect((await thread.say("forbidden")).at(-1)).toMatchObject({ type: "RUN_ERROR", code: "refused" });
});

test.each([
  [{ threadId: undefined }, "threadId"],
  [{ messages: [] }, "from the user"],
  [{ messages: [{ id: "1", role: "user", content: 5 }] }, "messages.0.content"],
  [{ tools: [{ name: "refund", ...WEATHER }] }, "agent's own"],
])("%j is refused with a RUN_ERROR", async (fields, words) => {
  const body = { threadId: "bad", runId: "1", messages: [{ id: "1", role: "user", content: "hi" }], ...fields };
  const reply = await desk.api("/ag-ui", { ...desk.users.ada, body });
  expect([reply.status, reply.body]).toEqual([
    400,
    { type: "RUN_ERROR", code: "invalid-request", message: expect.stringContaining(words) },
  ]);
});
