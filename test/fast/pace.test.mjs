// Providers with hidden limits, in simulated time.
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Pace } from "../../src/models/health/pace.ts";

beforeEach(() => vi.useFakeTimers({ now: 1_000_000_123, loopLimit: 100_000 }));
afterEach(() => vi.useRealTimers());

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const asker = (isUrgent = false) => ({ isUrgent, patienceMs: Infinity, signal: new AbortController().signal });

/** Each gives undefined for a request that it accepts, and else the milliseconds until it would. */
function fixedWindow(perSecond, length) {
  let [window, used] = [0, 0];
  return () => {
    if (Math.floor(Date.now() / length) !== window) [window, used] = [Math.floor(Date.now() / length), 0];
    return ++used > (perSecond * length) / 1000 ? length - (Date.now() % length) : undefined;
  };
}

function bucket(perSecond, size) {
  let [tokens, at] = [size, Date.now()];
  return () => {
    [tokens, at] = [Math.min(size, tokens + ((Date.now() - at) * perSecond) / 1000), Date.now()];
    return tokens < 1 ? ((1 - tokens) * 1000) / perSecond : void tokens--;
  };
}

const SAYS = { "whole seconds": (ms) => Math.ceil(ms / 1000) * 1000, nothing: () => undefined };

describe.each(Object.keys(SAYS))("a provider that says %s of the wait", (says) => {
  test.each([
    ["10 a second", 10, () => fixedWindow(10, 1000)],
    ["40 a second", 40, () => fixedWindow(40, 1000)],
    ["300 a minute", 5, () => fixedWindow(5, 60_000)],
    ["a small bucket", 20, () => bucket(20, 20)],
    ["a bucket that a pause overfills", 10, () => bucket(10, 3)],
    ["such a bucket at a high rate", 50, () => bucket(50, 30)],
    ["a large bucket", 10, () => bucket(10, 600)],
  ])("with a limit of %s is used to nine tenths, and refuses under a tenth", async (_, perSecond, makeLimit) => {
    const [pace, limit, start] = [new Pace(), makeLimit(), Date.now()];
    let [left, sent] = [2000, 0];
    async function work() {
      while (left-- > 0) {
        for (let isDone = false; !isDone; sent++) {
          const ticket = pace.tryEnter() ?? (await pace.enter(asker()));
          const wait = limit();
          isDone = wait === undefined;
          await sleep(isDone ? 300 : 20);
          if (isDone) pace.answered(ticket);
          else pace.refused(ticket, SAYS[says](wait));
        }
      }
      return Date.now();
    }
    const ends = Promise.all(Array.from({ length: 100 }, work));
    await vi.runAllTimersAsync();
    const seconds = (Math.max(...(await ends)) - start) / 1000;
    expect(2000 / seconds / perSecond).toBeGreaterThan(0.9);
    expect((sent - 2000) / sent).toBeLessThan(0.1);
  });
});

test.each([1, 2, 3, 4])(
  "a provider that refuses one request in forty at any rate does not hold a steady load up for good (seed %i)",
  async (seed) => {
    const [pace, start] = [new Pace(), Date.now()];
    const draws = fc.sample(fc.noBias(fc.nat(39)), { seed, numRuns: 7000 });
    async function request(index) {
      for (;;) {
        const ticket = pace.tryEnter() ?? (await pace.enter(asker()));
        const isRefused = draws.pop() === 0;
        await sleep(isRefused ? 20 : 300);
        if (isRefused) pace.refused(ticket, 1000);
        else return pace.answered(ticket) ?? Date.now() - start - index * 50;
      }
    }
    async function load() {
      const requests = [];
      while (requests.push(request(requests.length)) < 6000) await sleep(50);
      return Promise.all(requests);
    }
    const waits = load();
    await vi.runAllTimersAsync();
    // The first minutes go into finding that out.
    expect(Math.max(...(await waits).slice(3000))).toBeLessThan(10_000);
  },
);

test("after a pause, urgent requests go first", async () => {
  const pace = new Pace();
  const tickets = Array.from({ length: 5 }, () => pace.tryEnter());
  pace.refused(tickets[0], 1000);
  const order = [];
  for (const isUrgent of [false, false, true]) pace.enter(asker(isUrgent)).then(() => order.push(isUrgent));
  await vi.advanceTimersByTimeAsync(999);
  expect(order).toEqual([]);
  await vi.runAllTimersAsync();
  expect(order).toEqual([true, false, false]);
});

test("one refusal that holds nobody else up slows no later request", async () => {
  const pace = new Pace();
  pace.refused(pace.tryEnter());
  const again = pace.enter(asker());
  await vi.runAllTimersAsync();
  pace.answered(await again);
  expect(Array.from({ length: 1000 }, () => pace.tryEnter()).every(Boolean)).toBe(true);
});
