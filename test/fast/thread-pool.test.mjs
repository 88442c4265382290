import { expect, onTestFinished, test, vi } from "vitest";
import { ThreadPool } from "../../src/core/system/thread-pool.ts";

const IDLE_MS = 30_000;

test("a trickle of work keeps only one of the threads that a burst has started", () => {
  vi.useFakeTimers();
  const pool = new ThreadPool("", IDLE_MS);
  const burst = [pool.take({}), pool.take({})];
  onTestFinished(() => {
    vi.useRealTimers();
    return Promise.all(burst.map((thread) => thread.terminate()));
  });
  const endings = burst.map((thread) => vi.spyOn(thread, "terminate"));
  for (const thread of burst) pool.putBack(thread, {});
  for (let count = 0; count < 20; count++) {
    vi.advanceTimersByTime(IDLE_MS / 10);
    pool.putBack(pool.take({}), {});
  }
  expect(endings.flatMap(({ mock }) => mock.calls)).toHaveLength(1);
});
