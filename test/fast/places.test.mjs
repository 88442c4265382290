import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { callDirectly } from "../../src/engine/direct-call.ts";
import { delegate } from "../../src/features/subagents/delegation.ts";
import { Places } from "../../src/runtime/calls/places.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

const SOON = { timeout: 20_000, interval: 5 };
const times = (count, call) => Array.from({ length: count }, () => call);

/** Counts how many of its calls execute at once. */
function gauged(name, options) {
  const gauge = { now: 0, most: 0 };
  const execute = async () => {
    gauge.most = Math.max(gauge.most, ++gauge.now);
    for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
    gauge.now--;
  };
  return [tool(name, execute, options), gauge];
}

test("no bound is passed, and nobody queues while all of their places are free", async () => {
  const wanted = fc.subarray([0, 1, 2], { minLength: 1 });
  const property = fc.asyncProperty(
    fc.array(fc.oneof(wanted, fc.nat()), { maxLength: 60, size: "max" }),
    async (moves) => {
      const sizes = [1, 2, 3];
      const bounds = sizes.map((size) => new Places(size));
      const claims = [];
      for (const move of moves) {
        if (Array.isArray(move)) {
          const claim = { ...Places.claim(move.map((index) => bounds[index])), indexes: move };
          claim.isHolding = !claim.granted;
          claim.granted?.then((isGranted) => (claim.isHolding = isGranted));
          claims.push(claim);
        } else claims.splice(move % (claims.length || 1), 1)[0]?.release();
        await null;
        const taken = sizes.map(
          (_, index) => claims.filter((claim) => claim.isHolding && claim.indexes.includes(index)).length,
        );
        expect(taken.every((count, index) => count <= sizes[index])).toBe(true);
        for (const { isHolding, indexes } of claims)
          expect(isHolding || indexes.some((index) => taken[index] === sizes[index])).toBe(true);
      }
    },
  );
  await fc.assert(property, { seed: 2027 });
});

test("a run executes up to limits.parallelCalls calls at once, and all of 3,000", async () => {
  const [work, gauge] = gauged("work");
  const run = MemoryRun.of([times(3000, ["work"])]);
  await run.carryOn(hostWith([work]));
  expect([gauge.most, run.calls.filter(({ status }) => status === "ok").length]).toEqual([32, 3000]);
});

test("a tool's concurrency holds across runs and direct calls", async () => {
  const [work, gauge] = gauged("work", { concurrency: 2 });
  const host = hostWith([work]);
  const runs = times(3).map(() => MemoryRun.of([times(5, ["work"])]).carryOn(host));
  await Promise.all([...runs, ...times(5).map(() => callDirectly(host, "work", {}, {}))]);
  expect(gauge.most).toBe(2);
});

test("subagents share their parent's bound, and hold no place themselves", async () => {
  const [work, gauge] = gauged("work");
  const ask = (_args, { log }, site) => delegate({ id: "helper", name: "helper" }, '[[["work"],["work"]]]', site, log);
  const subagents = new Map([["helper", hostWith([work], { id: "helper" })]]);
  const host = hostWith([tool("ask", ask, { idempotent: true, runsChild: true })], {
    subagents,
    limits: { parallelCalls: 1 },
  });
  expect(await MemoryRun.of([times(3, ["ask"])]).carryOn(host)).toBe("completed");
  expect(gauge.most).toBe(1);
});

test.each([
  ["a crash", (run) => run.loop.abandon(), ["unknown", "ok", "ok"]],
  ["a cancellation", (run) => run.post({ type: "cancelled" }), ["unknown", "error", "error"]],
])("queued calls have not started when %s comes", async (_, disturb, statuses) => {
  let executions = 0;
  const start = () =>
    hostWith([tool("pay", () => (executions++ ? "paid" : new Promise(() => {})), { concurrency: 1 })]);
  const run = MemoryRun.of([
    [
      ["pay", { n: 1 }],
      ["pay", { n: 2 }],
      ["pay", { n: 3 }],
    ],
  ]);
  const first = run.carryOn(start());
  await vi.waitUntil(() => executions, SOON);
  disturb(run);
  if ((await first) === "running") await run.carryOn(start());
  expect(run.calls.map(({ status }) => status)).toEqual(statuses);
});

test("a cancelled call keeps its place until its function returns", async () => {
  const finishers = [];
  const host = hostWith([tool("pay", () => new Promise((resolve) => finishers.push(resolve)), { concurrency: 1 })]);
  const cancelled = MemoryRun.of([[["pay"]]]);
  const first = cancelled.carryOn(host);
  await vi.waitUntil(() => finishers.length, SOON);
  cancelled.post({ type: "cancelled" });
  expect(await first).toBe("cancelled");
  const second = callDirectly(host, "pay", {}, {});
  await new Promise((resolve) => setTimeout(resolve, 20));
  expect(finishers).toHaveLength(1);
  finishers[0]();
  await vi.waitUntil(() => finishers[1], SOON);
  finishers[1]("paid");
  expect(await second).toBe("paid");
});

test("a queued call's time does not run", async () => {
  let executions = 0;
  const execute = () => (executions++ ? "ran" : new Promise(() => {}));
  const run = MemoryRun.of([times(2, ["pay"])]);
  await run.carryOn(hostWith([tool("pay", execute, { concurrency: 1, timeout: 30 })]));
  expect(run.calls.map(({ status }) => status)).toEqual(["unknown", "ok"]);
});

test("a direct call that is cancelled in the queue never starts", async () => {
  let executions = 0;
  let release;
  const host = hostWith([
    tool("pay", () => new Promise((resolve) => ([release] = [resolve, executions++])), { concurrency: 1 }),
  ]);
  const controller = new AbortController();
  const [first, second] = [{}, { signal: controller.signal }].map((options) => callDirectly(host, "pay", {}, options));
  await vi.waitUntil(() => executions, SOON);
  controller.abort();
  await expect(second).rejects.toThrow("cancelled before it started");
  release("paid");
  expect([await first, executions]).toEqual(["paid", 1]);
});
