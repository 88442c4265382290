import { expect, test, vi } from "vitest";
import { delegate } from "../../src/features/subagents/delegation.ts";
import { Wait } from "../../src/runtime/calls/wait.ts";
import { parseEntry } from "../../src/store/stored-entry.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

const held = () => {
  let release;
  const promise = new Promise((resolve) => (release = resolve));
  return { tool: tool("slow", () => promise), release };
};

const refund = tool("refund", () => "refunded", { approval: true });

test("an approval expires while another call is still executing", async () => {
  const slow = held();
  const run = MemoryRun.of([[["slow"], ["refund"]]]);
  const ended = run.carryOn(hostWith([slow.tool, refund], { limits: { approvalWait: "20ms" } }));
  await vi.waitUntil(() => run.calls[1]?.status === "rejected", { timeout: 20_000, interval: 5 });
  expect(run.calls[0].status).toBe("pending");
  slow.release("done");
  expect(await ended).toBe("completed");
});

test.each([
  ["beside the subagent", [[["slow"], ["ask", { plan: [[["refund"]]] }]]]],
  ["in the subagent", [[["ask", { plan: [[["slow"], ["refund"]]] }]]]],
])("a subagent's approval expires while a call %s is still executing", async (_, plan) => {
  const slow = held();
  const helper = hostWith([slow.tool, refund], { id: "helper", limits: { approvalWait: "20ms" } });
  const ask = (args, { log }, site) => delegate({ id: "helper", name: "helper" }, JSON.stringify(args.plan), site, log);
  const delegation = tool("ask", ask, { idempotent: true, runsChild: true, inputSchema: { type: "object" } });
  const run = MemoryRun.of(plan);
  const ended = run.carryOn(hostWith([slow.tool, delegation], { subagents: new Map([["helper", helper]]) }));
  const isRejected = () => [...run.state.allCalls()].some(({ outcome }) => outcome?.status === "rejected");
  await vi.waitUntil(isRejected, { timeout: 20_000, interval: 5 });
  slow.release("done");
  expect(await ended).toBe("completed");
});

const FOR_ALL = [{ on: { signal: "paid" } }, { on: "time", until: Infinity }, { on: { kind: "question" } }];

test("a call can wait for a signal, a time and a person at once, and withdraws the waits that it no longer needs", async () => {
  const first = tool("first", (_args, _context, { call }) => {
    return call.waits.length ? call.waits.find(({ resolved }) => resolved).resolved.value : new Wait(...FOR_ALL);
  });
  const run = MemoryRun.of([[["first"]]]);
  expect(await run.carryOn(hostWith([first]))).toBe("waiting");
  const [signal, time, person] = run.state.openWaits;
  expect(run.state.pending.map(({ id }) => id)).toEqual([person.id]);
  run.resolve(signal.id, "fulfilled", { value: 42 });
  run.resolve(signal.id, "expired");
  expect(await run.carryOn(hostWith([first]))).toBe("completed");
  expect(run.calls).toMatchObject([{ status: "ok", result: 42 }]);
  expect([time, person].map(({ id }) => run.state.wait(id).resolved.outcome)).toEqual(["withdrawn", "withdrawn"]);
});

test("a call can go on waiting for the rest, and is not woken until one of them is resolved", async () => {
  let executions = 0;
  const all = tool("all", (_args, _context, { call: { waits } }) => {
    executions++;
    return waits.length && waits.every(({ resolved }) => resolved) ? "all" : new Wait(...(waits.length ? [] : FOR_ALL));
  });
  const run = MemoryRun.of([[["all"]]]);
  await run.carryOn(hostWith([all]));
  for (const { id } of run.state.openWaits) {
    expect(await run.carryOn(hostWith([all]))).toBe("waiting");
    run.resolve(id);
    await run.carryOn(hostWith([all]));
  }
  expect([run.calls[0].result, executions]).toEqual(["all", 4]);
});

test("a tool that waits for nothing gets an error, and the run goes on", async () => {
  const run = MemoryRun.of([[["idle"]]]);
  expect(await run.carryOn(hostWith([tool("idle", () => new Wait())]))).toBe("completed");
  expect(run.calls).toMatchObject([{ status: "error", result: "The tool waits, but for nothing." }]);
});

test("an entry of an unknown kind is refused, also inside a subagent's", () => {
  for (const entry of [
    { type: "from.the.future" },
    { type: "delegated", callId: "c", entry: { type: "from.the.future" } },
  ])
    expect(() => parseEntry(JSON.stringify(entry))).toThrow(/"from.the.future", which a newer agentfold wrote/);
});
