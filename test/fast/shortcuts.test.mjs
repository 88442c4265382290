// What is done in a cheaper way than the plain one has to give the plain way's results.
import { createHash } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { NO_USAGE } from "../../src/core/api/usage.ts";
import { resolveLimits } from "../../src/core/config/resolve-settings.ts";
import { UnderWay } from "../../src/core/system/under-way.ts";
import { overBudget } from "../../src/runtime/model/budget.ts";
import { termsOf } from "../../src/store/search-terms.ts";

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
