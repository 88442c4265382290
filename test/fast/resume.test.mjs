import fc from "fast-check";
import { expect, test } from "vitest";
import { delegate } from "../../src/features/subagents/delegation.ts";
import { Wait } from "../../src/runtime/calls/wait.ts";
import { innermost } from "../../src/runtime/log/entries.ts";
import { Conversation } from "../../src/runtime/model/conversation.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

/** `acts` gets the id of each call that must not run twice, whenever it runs. */
function shop(acts) {
  const act = (_args, { callId }) => void acts.push(callId);
  const tools = [
    tool("look", () => "seen", { idempotent: true }),
    tool("pay", act),
    tool("refund", act, { approval: true }),
    tool("fail", () => Promise.reject(new Error("no")), { idempotent: true }),
    tool("nap", (_args, _context, { call }) => (call.waits.length ? "woke" : new Wait({ on: "time", until: 0 })), {
      idempotent: true,
    }),
  ];
  const helper = hostWith(tools, { id: "helper" });
  const ask = ({ plan }, { log }, site) => delegate({ id: "helper", name: "helper" }, JSON.stringify(plan), site, log);
  const delegation = tool("ask", ask, { idempotent: true, runsChild: true, inputSchema: { type: "object" } });
  return hostWith([...tools, delegation], { subagents: new Map([["helper", helper]]), limits: { parallelCalls: 2 } });
}

async function finish(run, acts) {
  for (let round = 0; !run.state.ended; round++) {
    expect(round).toBeLessThan(20);
    for (const { id } of run.state.pending) run.resolve(id);
    await run.carryOn(shop(acts));
  }
}

const plain = fc.constantFrom(["look"], ["pay"], ["refund"], ["fail"], ["nap"], ["missing"]);
const planOf = (call, most) =>
  fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: most });
const plans = planOf(
  fc.oneof(
    { arbitrary: plain, weight: 3 },
    planOf(plain, 1).map((plan) => ["ask", { plan }]),
  ),
  2,
);

const outline = (run) => [...run.state.allCalls()].map(({ part, outcome }) => `${part.name} ${outcome.status}`);

test("a run that is cut at any position ends as if it had not been, and repeats no act", async () => {
  const property = fc.asyncProperty(plans, async (plan) => {
    const whole = MemoryRun.of(plan);
    await finish(whole, []);
    expect(whole.state.ended.status).toBe("completed");
    for (let length = 1; length < whole.log.length; length++) {
      const cut = new MemoryRun(whole.log.slice(0, length));
      const before = [...cut.state.allCalls()].filter(({ started }) => started && !started.idempotent);
      const acts = [];
      await finish(cut, acts);

      expect(cut.state.ended.status).toBe("completed");
      expect(cut.log.map(({ position }) => position)).toEqual(cut.log.map((_, index) => index + 1));
      const all = [...before.map(({ part }) => part.id), ...acts];
      expect(new Set(all).size).toBe(all.length);
      // Exactly the acts that were under way are unknown.
      const underWay = before.filter(({ outcome }) => !outcome).map(({ part }) => part.id);
      expect(cut.state.unknown.map(({ part }) => part.id).sort()).toEqual(underWay.sort());
      expect(outline(cut).map((line) => line.replace("unknown", "ok"))).toEqual(outline(whole));
    }
  });
  await fc.assert(property, { seed: 2027, numRuns: 15 });
});

test("a run that is cancelled at any position gives every call one result, and starts no act", async () => {
  const property = fc.asyncProperty(plans, async (plan) => {
    const whole = MemoryRun.of(plan);
    await finish(whole, []);
    for (let length = 1; length < whole.log.length; length++) {
      const [cut, acts] = [new MemoryRun(whole.log.slice(0, length)), []];
      cut.post({ type: "cancelled" });
      expect(await cut.carryOn(shop(acts))).toBe("cancelled");
      expect(acts).toEqual([]);
      const results = cut.log.map(({ entry }) => innermost(entry)).filter(({ type }) => type === "tool.finished");
      expect(results.map(({ callId }) => callId).sort()).toEqual(
        [...cut.state.allCalls()].map(({ part }) => part.id).sort(),
      );
      const conversation = new Conversation(1000);
      for (const logged of cut.log) conversation.apply(logged);
      expect(conversation.messages.at(-1).parts?.some(({ type }) => type === "call") ?? false).toBe(false);
    }
  });
  await fc.assert(property, { seed: 2027, numRuns: 15 });
});
