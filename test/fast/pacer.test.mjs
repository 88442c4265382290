import { afterEach, expect, test, vi } from "vitest";
import { nextTurn, sharedTurn } from "../../src/core/system/pacer.ts";

afterEach(() => vi.restoreAllMocks());

test("those who wait for a shared turn go in order, and leave the event loop to others once they have used a slice", async () => {
  let [now, turn] = [0, 0];
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const steps = [];
  async function work(name, cost) {
    for (let step = 0; step < 2; step++) {
      await sharedTurn();
      steps.push({ name, turn });
      now += cost;
    }
  }
  const all = Promise.all([work("a", 50), work("b", 1), work("c", 1), work("d", 50), work("e", 50)]);
  for (; steps.length < 10; turn++) await nextTurn();
  await all;
  expect(steps.map(({ name }) => name).join("")).toBe("abcdeabcde");
  const inTurn = (wanted) => steps.flatMap(({ name, turn }) => (turn === wanted ? name : [])).join("");
  expect([...new Set(steps.map(({ turn }) => turn))].map(inTurn)).toEqual(["a", "bcd", "e", "a", "bcd", "e"]);
});
