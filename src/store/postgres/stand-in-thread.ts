import { setTimeout as sleep } from "node:timers/promises";
import { workerData } from "node:worker_threads";
import type { StandInOrders } from "./stand-in.ts";
import { END_STUCK } from "./stuck.ts";

const LOOK_MS = 1000;
const { url, node, longestMs, turns } = workerData as StandInOrders;

async function beatWhile(isNeeded: () => boolean): Promise<void> {
  const [{ parseAddress }, { Pool }] = await Promise.all([import("./address.ts"), import("./pool.ts")]);
  const pool = new Pool({ ...parseAddress(url), connections: 1 }, { syncsCommits: false });
  for (; isNeeded(); await sleep(LOOK_MS)) {
    const patience = setTimeout(() => pool.cut(), 3 * LOOK_MS);
    await pool
      .use(async (connection) => {
        await connection.alone("UPDATE nodes SET seen_at = now() WHERE id = ?", [node]);
        await connection.alone(END_STUCK, [[node]]);
      })
      .catch(() => {});
    clearTimeout(patience);
  }
  await pool.close();
}

async function watch(): Promise<never> {
  for (;;) {
    const [turn, since] = [Atomics.load(turns, 0), performance.now()];
    const isBlocked = (): boolean => Atomics.load(turns, 0) === turn;
    await sleep(LOOK_MS);
    if (isBlocked()) await beatWhile(() => isBlocked() && performance.now() < since + longestMs).catch(() => {});
    while (isBlocked()) await sleep(LOOK_MS);
  }
}

watch();
