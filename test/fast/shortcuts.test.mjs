// What is done in a cheaper way than the plain one has to give the plain way's results.
import { createHash } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { NO_USAGE } from "../../src/core/api/usage.ts";
import { resolveLimits } from "../../src/core/config/resolve-settings.ts";
import { UnderWay } from "../../src/core/system/under-way.ts";
import { EventCursor } from "../../src/runtime/log/event-cursor.ts";
import { overBudget } from "../../src/runtime/model/budget.ts";
import { Feed } from "../../src/runtime/runs/events/feed.ts";
import { termsOf } from "../../src/store/search-terms.ts";
import { hostWith, MemoryRun, tool } from "./memory-run.mjs";

test("the search index's terms are those that stores hold already", () => {
  const terms = termsOf(Array.from({ length: 5000 }, (_, index) => `w${index}`).join(" "));
  expect(createHash("sha1").update(terms).digest("hex")).toBe("ae83ed6997b70474e359ea76701b9cc46f284a00");
});

test("what is deleted during a pass over the work under way is not visited", () => {
  const work = new UnderWay();
  const keys = ["a", "b", "c"].map((value) => work.add(value));
  const seen = [];
  for (const value of work) {
    seen.push(value);
    work.delete(keys[1]);
  }
  expect([seen, work.size, work.get(keys[1]), work.get(keys[2])]).toEqual([["a", "c"], 2, undefined, "c"]);
});

test("the day's spending is read for every step once the default limit is within reach", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const limits = resolveLimits({});
  let tokens = 0;
  const spending = vi.fn(async () => ({ byOwner: { tokens, cost: 0 }, byAll: { tokens, cost: 0 } }));
  const active = {
    host: { limits, budgets: [], store: { runs: { spending } } },
    run: { caller: { owner: "ann" } },
    journal: { state: { usage: NO_USAGE, cost: 0 } },
  };
  await overBudget(active);
  await overBudget(active);
  expect(spending).toHaveBeenCalledTimes(1);
  tokens = limits.tokensPerDay - 1;
  vi.advanceTimersByTime(1000);
  expect(await overBudget(active)).toBeUndefined();
  tokens++;
  expect(await overBudget(active)).toMatchObject({ code: "token-limit" });
});

test.each([1, 2, 3])(
  "a follower that looks after every %i pieces gets all text once, and no half of an emoji",
  (gap) => {
    const run = { id: "run_1", sessionId: "s" };
    const [feed, cursor] = [new Feed({ wake() {} }, run, []), new EventCursor(run)];
    const pieces = [
      ["reasoning", "so"],
      ["text", "ab"],
      ["text", "\ud83d"],
      ["text", "\ude00c"],
      ["reasoning", "on"],
      ["text", "de"],
    ];
    feed.beginAttempt(1);
    const events = pieces.flatMap(([type, text], index) => {
      feed.stream(type, text);
      return (index + 1) % gap ? [] : cursor.advance(feed);
    });
    const said = (type) => events.flatMap((event) => (event.type === type ? event.text : [])).join("");
    expect([said("reasoning.delta"), said("text.delta")]).toEqual(["soon", "ab😀cde"]);
    expect(events.filter(({ text }) => !text.isWellFormed())).toEqual([]);
  },
);

test("a result waits for the commit of a slow driver's next entry, but only for as long as the driver says", async () => {
  const isResultStored = (run) => run.log.some(({ entry }) => entry.type === "tool.finished");
  /** Makes one call, and ends the run once `think` has seen its result. */
  function drive(answersWithinMs, think) {
    const run = MemoryRun.of({ text: "", driver: "slow" });
    const slow = ({ journal, host }) => ({
      answersWithinMs,
      toolFor: ({ name }) => host.toolbox.find(name, {}),
      async advance() {
        if (journal.state.finished.length) return think(run).then(() => ({ type: "run.ended", status: "completed" }));
        if (!journal.state.calls.size)
          journal.record({ type: "call.opened", call: { id: "call_1", name: "look", arguments: {} } });
        return "idle";
      },
    });
    return run.carryOn(hostWith([tool("look", () => 1, { idempotent: true })], { drivers: { slow } }));
  }
  const findsNone = async (run) => {
    for (let turns = 0; turns < 10; turns++) await new Promise(setImmediate);
    expect(isResultStored(run)).toBe(false);
  };
  expect(await drive(600_000, findsNone)).toBe("completed");
  expect(await drive(1, (run) => vi.waitUntil(() => isResultStored(run), { timeout: 10_000 }))).toBe("completed");
});
