import { beforeAll, expect, onTestFinished, test } from "vitest";
import { call, crashAtEveryStep, testAgent } from "../../dist/lib/testing.mjs";
import { project } from "../support/project.mjs";

const TOOLS = `import type { StepError, WorkflowContext } from "agentfold";
const HOUR = 3_600_000;

/** Finds. @AITool @idempotent */
export const find = () => "the tool";

/** Pays. @AITool @hidden */
export const pay = (cents: number) => cents;

/** Reminds each day until there is a reply. @AITool */
export async function remind(flow: WorkflowContext) {
  const start = flow.now.getTime();
  const hours = () => Math.round((flow.now.getTime() - start) / HOUR);
  const reply = flow.receive<{ at: Date }>("reply", { timeout: "100h" });
  const reminded = [];
  while (hours() < 72) {
    await flow.sleep("1d");
    reminded.push(await flow.step("send", hours));
  }
  await flow.sleep(new Date(start + 80 * HOUR));
  return { reminded, woken: hours(), year: (await reply)?.at.getUTCFullYear() ?? null, ended: hours() };
}

/** Asks. @AITool */
export async function asks(flow: WorkflowContext) {
  const [count] = await Promise.all([flow.ask<number>("How many?"), flow.approve("Sure?", { timeout: "1h" })]);
  return [count, await flow.generate<{ a: number }>("Count."), await flow.receive("late")];
}

/** Has steps. @AITool */
export async function steps(flow: WorkflowContext) {
  const found = await flow.step("find", () => "the step", { idempotent: true });
  const parts = await Promise.all([1, 2].map((n) => flow.step("part " + n, () => n, { idempotent: true, retries: 6 })));
  return [found, await flow.call(find), ...parts, await flow.call(pay, 5)];
}

/** Pays again when it is unsure. @AITool */
export const careless = (flow: WorkflowContext) => flow.step("pay", () => 1).catch((_: StepError) => flow.step("pay", () => 1));

let remembered = 0;
/** Relies on the process. @AITool */
export async function forgetful(flow: WorkflowContext) {
  await flow.step("remember", () => void (remembered = 7), { idempotent: true });
  return flow.step("recall", () => remembered, { idempotent: true });
}

/** Is different each time. @AITool */
export const random = (flow: WorkflowContext) => flow.step("draw", () => Math.random(), { idempotent: true });`;

let folder;
beforeAll(() => void (folder = project({ "tools/flows.ts": TOOLS })));

async function open(options) {
  const agent = await testAgent({ folder, ...options });
  onTestFinished(() => agent.close());
  return agent;
}

test("skipping ends the waits in their order and moves the workflow's clock, also across a restart", async () => {
  const agent = await open();
  let turn = await (await agent.run("remind")).assertWaiting("sleep").skip("23h");
  turn.assertNotCalled("send");
  turn = await turn.skip();
  await agent.restart();
  turn = await turn.assertCalled("send", {}, { times: 1 }).skip("2d");
  turn = await turn.assertCalled("send", {}, { times: 3 }).skip("30d");
  turn.assertData({ reminded: [24, 48, 72], woken: 80, year: null, ended: 100 });
  await expect(turn.skip()).rejects.toThrow("waits for nothing that time would end");
  await expect(turn.skip("soon")).rejects.toThrow("skip takes");
});

test("a signal goes to the run that waits for it, checked against its type", async () => {
  const agent = await open({ model: [call("remind"), "They replied."] });
  const waiting = await (await agent.send("Remind them.")).skip("81h");
  await expect(waiting.signal("replay")).rejects.toThrow(
    /wait for replay, but the run waits for reply.*waits +reply \(signal\)/s,
  );
  await expect(waiting.signal("reply", { at: 5 })).rejects.toThrow("at");
  const turn = await waiting.signal("reply", { at: new Date("2030-06-01") });
  turn.assertAnswer("They replied.").assertCalled("remind", {}, { result: { year: 2030, ended: 81 } });
});

test("people answer and approve, or let the time run out, and a signal may come early", async () => {
  const user = { id: "ann", tenant: "acme", roles: ["admin"] };
  const agent = await open({ model: ['{"a":1}'], user });
  expect(await agent.signal("late", "early")).toEqual({ status: "kept" });
  const waiting = await agent.run("asks");
  await expect(waiting.approve()).rejects.toThrow('{ call: "');
  const answered = await waiting.answer(3, { call: "How many?", user });
  (await answered.approve({ user })).assertData([3, { a: 1 }, "early"]);
  expect((await (await agent.run("asks")).skip("1h")).error.message).toContain("Nobody approved");
});

test("a step is stubbed apart from a tool of its name, and is retried with no pause", async () => {
  let tries = 0;
  const agent = await open({
    stubs: { find: "tool's stub" },
    steps: { "part 1": () => (++tries < 7 ? Promise.reject(new Error("No.")) : tries) },
  });
  (await agent.run("steps")).assertData(["the step", "tool's stub", 7, 2, 5]);
  agent.stubStep("find", "step's stub");
  agent.crashIn("pay");
  const turn = await agent.run("steps");
  turn.assertCalled("find", {}, { result: "step's stub" }).assertCalled("pay", {}, { status: "unknown" });
  expect(() => turn.assertNotCalled("part 3")).toThrow("There is no tool");
  agent.stubStep("part1", 0);
  await expect(agent.close()).rejects.toThrow('There is no step named "part1". Did you mean "part 1"?');
});

test("crashing at every step tries each one twice, and says where the outcome was unknown", async () => {
  const runs = await crashAtEveryStep({ folder }, (agent) => agent.run("steps"));
  expect(runs.map(({ when, step, occurrence }) => `${when} ${step} ${occurrence}`)).toEqual(
    ["find 1", "part 1 1", "part 2 1", "find 2", "pay 1"].flatMap((step) => [`during ${step}`, `after ${step}`]),
  );
  expect(runs.filter(({ isUnknown }) => isUnknown)).toMatchObject([
    { step: "pay", when: "during", turn: { status: "failed" } },
  ]);
});

test.each([
  ["careless", 'With a crash during "pay", "pay" is not idempotent, and ran 2 times in place of 1.'],
  ["forgetful", /With a crash after "remember", the outcome was .*data: 0.*, and not .*data: 7/],
  ["random", "even with no crash"],
])("crashing at every step finds fault with the workflow %s", async (name, message) => {
  await expect(crashAtEveryStep({ folder }, (agent) => agent.run(name))).rejects.toThrow(message);
});

test("a scenario may say what is to be compared", async () => {
  const runs = await crashAtEveryStep({ folder }, async (agent) => (await agent.run("random")).data < 1);
  expect(runs).toHaveLength(2);
});
