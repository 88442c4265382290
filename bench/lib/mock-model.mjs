// Runs the mock model in a process of its own, so that it shares no event loop with the load driver.
import { fork } from "node:child_process";
import { once } from "node:events";

export async function startMockModel() {
  const child = fork(new URL("./mock-model-server.mjs", import.meta.url));
  const [port] = await once(child, "message");

  const askers = [];
  child.on("message", (reply) => askers.shift()(reply));

  function ask(message) {
    child.send(message);
    return new Promise((resolve) => askers.push(resolve));
  }

  return {
    url: `http://127.0.0.1:${port}/v1`,
    /** Sets `{ deltas, gapMs, tools }` for the turns to come and zeroes the counts. `tools` is the least to expect. */
    configure: (script) => ask({ script }),
    /** `{ requests, refusals, markedOrders }` since the last `configure`, whose `marker` is a text to look out for. */
    counts: () => ask({}),
    stop: () => child.disconnect(),
  };
}
