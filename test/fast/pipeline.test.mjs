import { expect, test } from "vitest";
import { callTool } from "../../src/engine/direct-call.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

const inputSchema = { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] };

async function inRun(request, host) {
  const run = MemoryRun.of(request);
  if ((await run.carryOn(host)) === "waiting") {
    run.resolve(run.state.pending[0].id);
    await run.carryOn(host);
  }
  const [{ status, result }] = run.calls;
  if (status !== "ok") throw new Error(result);
  return result;
}

const MAKERS = {
  "a model": (host, args) => inRun([[["pay", args]]], host),
  "a run with no model": (host, args) =>
    inRun({ text: "pay", driver: "call", call: { name: "pay", arguments: args } }, host),
  "a direct call": (host, args) =>
    callTool(host, host.toolbox.get("pay"), args, { onStop() {}, approve: async () => {} }),
};

test.each(Object.keys(MAKERS))("%s passes the same stages", async (maker) => {
  const seen = [];
  const execute = ({ cents }) => {
    seen.push(`pay ${cents}`);
    if (cents === 26) throw new Error("declined");
    return cents;
  };
  const hooks = {
    beforeTool({ arguments: { cents } }) {
      seen.push(`before ${cents}`);
      return cents < 0 ? { refuse: "not below zero" } : { arguments: { cents: cents * 2 } };
    },
    afterTool: ({ status, result }) => (result === 14 ? { refuse: "secret" } : { result: `${status} ${result}` }),
  };
  const host = hostWith([tool("pay", execute, { inputSchema, approval: ({ cents }) => cents > 100 })], { hooks });
  const pay = (cents) => MAKERS[maker](host, { cents });

  expect(await pay("5")).toBe("ok 10");
  expect(await pay(60)).toBe("ok 120");
  await expect(pay("many")).rejects.toThrow("Invalid arguments for pay");
  await expect(pay(-1)).rejects.toThrow("not below zero");
  await expect(pay(13)).rejects.toThrow("error declined");
  await expect(pay(7)).rejects.toThrow("The tool ran, but its result is withheld. secret");
  // After an approval the hook looks again, and cannot change what was approved.
  expect(seen.join(", ")).toBe(
    "before 5, pay 10, before 60, before 120, pay 120, before -1, before 13, pay 26, before 7, pay 14",
  );
});

test("a model cannot call a hidden tool, and a run with no model can", async () => {
  const host = hostWith([tool("pay", () => "paid", { hidden: true })]);
  await expect(MAKERS["a model"](host, {})).rejects.toThrow(/^There is no tool named "pay".$/);
  expect(await MAKERS["a run with no model"](host, {})).toBe("paid");
});
