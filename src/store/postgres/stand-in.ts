import { Worker } from "node:worker_threads";

/** `stand-in-thread.ts` with all that it imports, so that no app or host has a file to find. */
declare const AGENTFOLD_STAND_IN_THREAD: string;

export interface StandInOrders {
  url: string;
  node: string;
  /** After a block of this length the node is left to seem dead. */
  longestMs: number;
  /** Its one number grows while the event loop turns. */
  turns: Int32Array;
}

const TURN_MS = 250;

/**
 * A thread that keeps up a node's heartbeat while its event loop is blocked, and otherwise has no connection. It is
 * paused, cut off and killed with the process, so such a node still loses its runs. Returns the way to end it.
 */
export function startStandIn(orders: Omit<StandInOrders, "turns">): () => void {
  const turns = new Int32Array(new SharedArrayBuffer(4));
  const timer = setInterval(() => Atomics.add(turns, 0, 1), TURN_MS).unref();
  const thread = new Worker(AGENTFOLD_STAND_IN_THREAD, {
    eval: true,
    workerData: { ...orders, turns } satisfies StandInOrders,
    // What a host preloads is not for this thread.
    execArgv: [],
    env: { ...process.env, NODE_OPTIONS: "" },
    resourceLimits: { maxYoungGenerationSizeMb: 1 },
  });
  // Without it the node is only as it would be when paused.
  thread.on("error", () => {}).unref();
  return () => {
    clearInterval(timer);
    thread.terminate();
  };
}
