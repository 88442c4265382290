import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { StepError } from "../../src/core/api/workflow.ts";
import { createFeature } from "../../src/features/workflows/feature.ts";
import { flatten, restore } from "../../src/features/workflows/values.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

/** A host whose workflows are these functions, each of which takes its arguments as one object. */
function hostOf(workflows, options, tools = []) {
  const own = Object.entries(workflows).map(([name, call]) => ({
    ...tool(name, call, { inputSchema: { type: "object" } }),
    isWorkflow: true,
    code: { functions: [call], bindings: [{ from: "all" }, { from: "context" }], call },
  }));
  const host = hostWith([...own, ...tools], options);
  return { ...host, waitRules: createFeature(true, host).waitRules };
}

const start = (name = "main", args = {}) =>
  MemoryRun.of({ text: name, driver: "call", call: { name, arguments: args } });

/** Approves whatever is asked, and lets the time of all else run out. */
async function finish(run, makeHost) {
  for (let round = 0; !run.state.ended; round++) {
    expect(round).toBeLessThan(60);
    for (const { id, on } of run.state.openWaits) run.resolve(id, on === "time" ? "expired" : "fulfilled");
    await run.carryOn(makeHost());
  }
  return run.state.ended;
}

const outcomeOf = (main, ...more) => finish(start(), () => hostOf({ main }, ...more));
const turns = async (count) => {
  while (count-- > 0) await new Promise(setImmediate);
};

function retry(run, force) {
  run.log.push({ position: run.log.length + 1, at: 0, entry: { type: "run.retried", force } });
  return run;
}

const { program } = fc.letrec((tie) => ({
  program: fc.oneof(
    { maxDepth: 3, depthSize: "large" },
    fc.tuple(fc.constantFrom("look", "pay", "fail", "sleep", "approve"), fc.nat(3)),
    fc.tuple(
      fc.constantFrom("in turn", "all", "race", "try", "nest"),
      fc.array(tie("program"), { minLength: 1, maxLength: 3 }),
    ),
  ),
}));

/** `acts` gets the id of each step that must not run twice. Steps are named by their place, and say when they ran. */
function interpreter(acts) {
  async function perform([kind, detail], flow, place) {
    const parts = () => detail.map((part, index) => perform(part, flow, `${place}.${index}`));
    const pay = ({ callId }) => turns(detail).then(() => acts.push(callId) && place);
    const unlessCancelled = (error) => (error.status === "cancelled" ? Promise.reject(error) : place);
    if (kind === "look") return flow.step(place, () => turns(detail).then(() => place), { idempotent: true });
    if (kind === "pay") return flow.step(place, pay).catch(unlessCancelled);
    if (kind === "fail")
      return flow.step(place, () => Promise.reject(new Error("No.")), { idempotent: true }).catch(unlessCancelled);
    if (kind === "sleep") return flow.sleep("1d").then(() => place);
    if (kind === "approve") return flow.approve("May I?", { details: { place } }).then(() => place);
    if (kind === "all") return Promise.all(parts());
    if (kind === "nest") return flow.call(main, { program: ["all", detail], place: `${place}n` });
    if (kind === "race") {
      const winner = JSON.stringify(await Promise.race(parts())).slice(0, 150);
      // A replay that chose another winner would not find this step in the log.
      return flow.step(`${place} ${winner}`, () => {}, { idempotent: true }).then(() => place);
    }
    const results = [];
    for (const [index, part] of detail.entries()) results.push(await perform(part, flow, `${place}.${index}`));
    return results;
  }
  const main = ({ program, place = "p" }, flow) => perform(program, flow, place);
  return main;
}

test("a workflow that is cut at any position ends as if it had not been, and repeats no act", async () => {
  const property = fc.asyncProperty(program, async (program) => {
    const whole = start("main", { program });
    const ending = await finish(whole, () => hostOf({ main: interpreter([]) }));
    expect(ending.status).toBe("completed");
    for (let length = 1; length < whole.log.length; length += 1 + Math.floor(whole.log.length / 40)) {
      const [cut, acts] = [new MemoryRun(whole.log.slice(0, length)), []];
      for (const { part, started } of cut.state.allCalls()) if (started && !started.idempotent) acts.push(part.id);
      expect(await finish(cut, () => hostOf({ main: interpreter(acts) }))).toEqual(ending);
      expect(new Set(acts).size).toBe(acts.length);
    }
  });
  await fc.assert(property, { seed: 2027, numRuns: 25 });
});

test("a workflow that is cancelled at any position starts no act, and tidies up once", async () => {
  const property = fc.asyncProperty(program, async (program) => {
    const hostFor = (acts, tidied) =>
      hostOf({
        main: interpreter(acts),
        async outer(args, flow) {
          try {
            await flow.call("main", args);
            await flow.sleep("1d");
          } catch (error) {
            await flow.step("reverse", () => tidied.push(error.status));
            throw error;
          }
        },
      });
    const whole = start("outer", { program });
    await finish(whole, () => hostFor([], []));
    const last = whole.log.findLastIndex(({ entry }) => entry.type === "run.waiting");
    const first = whole.log.findIndex(({ entry }) => entry.type === "delegated") + 1;
    for (let length = first; length <= last; length += 1 + Math.floor(last / 30)) {
      const [cut, acts, tidied] = [new MemoryRun(whole.log.slice(0, length)), [], []];
      cut.post({ type: "cancelled" });
      expect(await cut.carryOn(hostFor(acts, tidied))).toBe("cancelled");
      expect([acts, tidied]).toEqual([[], ["cancelled"]]);
    }
  });
  await fc.assert(property, { seed: 2027, numRuns: 12 });
});

test("tidying up may wait, outlasts a second cancellation, and ends at once with force", async () => {
  const acts = [];
  const main = (_, flow) =>
    flow.sleep("1d").finally(async () => {
      await flow.approve("Reverse?");
      await flow.step("reverse", () => acts.push("reversed"));
    });
  const run = start();
  await run.carryOn(hostOf({ main }));
  for (const _ of [1, 2]) {
    run.post({ type: "cancelled" });
    expect(await run.carryOn(hostOf({ main }))).toBe("waiting");
  }
  const forced = new MemoryRun([...run.log]);
  forced.post({ type: "cancelled", force: true });
  expect([await forced.carryOn(hostOf({ main })), acts]).toEqual(["cancelled", []]);
  expect([(await finish(run, () => hostOf({ main }))).status, acts]).toEqual(["cancelled", ["reversed"]]);
});

test("a step has the same callId if the entry that opened it is lost", async () => {
  const main = async (_, flow) => {
    const step = () => flow.step("pay", ({ callId }) => callId, { idempotent: true });
    return [await step(), await step()];
  };
  const whole = start();
  const { data } = await finish(whole, () => hostOf({ main }));
  expect(new Set(data).size).toBe(2);
  expect((await finish(new MemoryRun(whole.log.slice(0, 1)), () => hostOf({ main }))).data).toEqual(data);
});

test.each(["main", "outer"])(
  "a step that fails while %s tidies up fails the run, and a retry finishes it",
  async (name) => {
    const acts = [];
    const main = (_, flow) =>
      flow.sleep("1d").finally(() =>
        flow.step("reverse", () => {
          if (acts.push("reverse") === 1) throw new Error("The bank is down.");
        }),
      );
    const host = () => hostOf({ main, outer: (_, flow) => flow.call("main", {}) });
    const run = start(name);
    await run.carryOn(host());
    run.post({ type: "cancelled" });
    expect(await run.carryOn(host())).toBe("failed");
    expect(run.state.ended.error.message).toMatch(/cancelled, but could not tidy up.*The bank is down/);
    retry(run);
    expect([await run.carryOn(host()), acts]).toEqual(["cancelled", ["reverse", "reverse"]]);
  },
);

test("steps in a row run the function once", async () => {
  let starts = 0;
  const { data } = await outcomeOf(async (_, flow) => {
    starts++;
    let sum = 0;
    for (let index = 0; index < 300; index++) sum += await flow.step("add", () => index, { idempotent: true });
    return sum;
  });
  expect([data, starts]).toEqual([44_850, 1]);
});

describe("a new build", () => {
  const acts = [];
  const pay = (flow, name = "pay") => flow.step(name, () => acts.push(name));
  const note = tool("note", () => "noted", { inputSchema: { type: "object" } });
  const original = async (_, flow) =>
    [await pay(flow), await flow.call("note", { a: 1, b: 2 }), await flow.approve("Go?")].length;

  async function waiting() {
    const run = start();
    await run.carryOn(hostOf({ main: original }, {}, [note]));
    acts.length = 0;
    return run;
  }

  test.each([
    ["renames a step", (_, flow) => pay(flow, "charge"), 'made step "pay", and the code now makes step "charge"'],
    ["adds a step", async (_, flow) => [await pay(flow), await pay(flow)], "flow.since()"],
    ["changes arguments", async (_, flow) => [await pay(flow), await flow.call("note", { a: 2 })], "other arguments"],
    ["returns early", (_, flow) => pay(flow), "returns without it"],
    ["throws early", () => JSON.parse("{"), "throws before that"],
    ["lacks the workflow", undefined, "no such tool"],
  ])("that %s fails the run before it does anything, and a retry goes on", async (_, main, message) => {
    const run = await waiting();
    const { error } = await finish(run, () => hostOf(main ? { main } : {}, {}, [note]));
    expect([error, acts]).toEqual([{ code: "replay-mismatch", message: expect.stringContaining(message) }, []]);
    expect(await finish(retry(run), () => hostOf({ main: original }, {}, [note]))).toMatchObject({ data: 3 });
    expect(acts).toEqual([]);
  });

  test("may reword a question, reorder arguments and add steps under since()", async () => {
    async function main(_, flow) {
      const isNew = flow.since("check first");
      if (isNew) await pay(flow, "check");
      await pay(flow);
      await flow.call("note", { b: 2, a: 1 });
      await flow.approve("Shall we go?", { timeout: "1h" });
      return [isNew, flow.since("check first"), flow.since("later")];
    }
    const makeHost = () => hostOf({ main }, {}, [note]);
    expect([(await finish(await waiting(), makeHost)).data, acts]).toEqual([[false, false, true], []]);
    expect([(await finish(start(), makeHost)).data, acts]).toEqual([
      [true, true, true],
      ["check", "pay"],
    ]);
  });
});

test("a retry runs the failed steps of a fan-out again, also in a nested workflow, and no finished one", async () => {
  const acts = [];
  let isDown = true;
  const send = (index) => () => (isDown && index % 2 ? Promise.reject(new Error("Down.")) : acts.push(index) && index);
  const inner = (_, flow) => Promise.all([0, 1, 2, 3, 4, 5].map((index) => flow.step("send", send(index))));
  const main = async (_, flow) => [await flow.step("first", () => acts.push("first")), await flow.call(inner, {})];
  const makeHost = () => hostOf({ main, inner }, { limits: { parallelCalls: 2 } });
  const run = start();
  const { error } = await finish(run, makeHost);
  expect(error.message).toMatch(/"send" did not succeed: Down\..*\n- first: ok/s);
  isDown = false;
  expect((await finish(retry(run), makeHost)).data).toEqual([1, [0, 1, 2, 3, 4, 5]]);
  expect(acts.toSorted()).toEqual([0, 1, 2, 3, 4, 5, "first"]);
});

test("a step that throws is tried again as often as it says", async () => {
  let tries = 0;
  const flaky = () => (++tries < 3 ? Promise.reject(new Error(`Try ${tries}.`)) : tries);
  const run = start();
  const timer = setInterval(() => run.state.openWaits.map(({ id }) => run.resolve(id, "expired")), 2);
  const main = async (_, flow) => [
    await flow.step("once more", flaky, { retries: 1 }).catch((error) => error instanceof StepError && error.message),
    await flow.step("again", flaky, { retries: 5 }),
  ];
  expect(await run.carryOn(hostOf({ main })).finally(() => clearInterval(timer))).toBe("completed");
  expect(run.state.ended.data).toEqual(["Try 2.", 3]);
});

test("what only waits when the function returns is withdrawn, and what it has not awaited still runs", async () => {
  const acts = [];
  const run = start();
  async function main(_, flow) {
    await Promise.race([flow.approve("Go?"), flow.step("quick", () => turns(5))]);
    flow.step("note", () => acts.push("noted"));
  }
  expect([await run.carryOn(hostOf({ main })), acts]).toEqual(["completed", ["noted"]]);
  expect(JSON.stringify(run.log)).toContain('"outcome":"withdrawn"');
});

test.each([
  ["awaits what never comes", () => new Promise(() => {}), "can never come"],
  ["uses its context in a step", (_, flow) => flow.step("outer", () => flow.sleep("1s")), "inside a step"],
  ["stores too much", (_, flow) => flow.step("big", () => "x".repeat(2000)), "limits.resultBytes"],
  ["returns too much", () => "x".repeat(2000), "limits.resultBytes"],
  ["gives a bad duration", (_, flow) => flow.sleep("soon"), "a duration with a unit"],
  ["calls a function that is no tool", (_, flow) => flow.call(Math.abs, 1), "abs is no tool"],
  ["calls a tool that is not there", (_, flow) => flow.call("mian"), 'Did you mean "main"'],
  ["calls itself without end", (_, flow) => flow.call("main"), "20 deep"],
  [
    "never stops, whatever it catches",
    async (_, flow) => {
      for (;;) await flow.step("again", () => {}, { idempotent: true }).catch(() => {});
    },
    "limits.workflowSteps",
  ],
])("a workflow that %s ends with its reason", async (_, main, reason) => {
  const { error } = await outcomeOf(main, { limits: { resultBytes: 1000, workflowSteps: 30 } });
  expect(error).toEqual({ code: "tool-failed", message: expect.stringContaining(reason) });
});

describe("a stored value", () => {
  const roundTrip = (value) => {
    const { plain, types } = JSON.parse(JSON.stringify(flatten(value, 1e7)));
    return restore(plain, types);
  };

  test("comes back as it was", () => {
    const all = { withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true };
    fc.assert(
      fc.property(fc.anything(all), (value) => void expect(roundTrip(value)).toEqual(value)),
      { seed: 2027, numRuns: 500 },
    );
    const odd = [
      new Map([
        [2, "b"],
        [1, undefined],
        ["__proto__", -0],
      ]),
      Buffer.from("é"),
      new URL("https://a.example/"),
      { a: undefined },
    ];
    expect(roundTrip(odd)).toStrictEqual(odd);
    expect([...roundTrip(odd)[0].keys()]).toEqual([2, 1, "__proto__"]);
  });

  test("keeps the data of a class, and refuses a circle", () => {
    class Order {
      at = new Date(0);
      total = { toJSON: () => "1.50" };
      pay = () => {};
      get year() {
        return this.at.getUTCFullYear();
      }
      get next() {
        return new Order();
      }
    }
    expect(roundTrip(new Order())).toStrictEqual({ at: new Date(0), total: "1.50", year: 1970 });
    expect(roundTrip(new Response("", { status: 404 }))).toMatchObject({ ok: false, status: 404 });
    const circle = {};
    circle.self = circle;
    expect(() => roundTrip(circle)).toThrow("refers to itself");
  });
});

test("a secret that is a key is masked in the types of a value too", () => {
  const value = { byToken: new Map([["hunter2", 1]]), hunter2: new Date(0) };
  const { plain, types } = flatten(value, 1000, (text) => text.replace("hunter2", "[secret]"));
  expect(JSON.stringify([plain, types])).not.toContain("hunter2");
  expect(restore(plain, types)).toEqual({ byToken: new Map([["[secret]", 1]]), "[secret]": new Date(0) });
});
