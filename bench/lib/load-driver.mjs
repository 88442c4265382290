// Sends turns to a running server, checks every answer and times it.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createHttpClient } from "./http-client.mjs";
import { BURST, CLIENTS, messageFor, nowMicroseconds, verifyAnswer } from "./workload.mjs";

// Order ids double as session ids, so they must not repeat in a store that outlives this process.
const ORDER_PREFIX = `o${randomBytes(3).toString("hex")}`;
// Events that follow one another this closely reach the reader as one.
const SAME_LOT_MICROSECONDS = 1000;
let ordersPlaced = 0;

/**
 * One verified turn. `turn(http, { sessionId, message, onText })` speaks the subject's protocol.
 * Returns the latency beyond the model's own streaming time, how long each delta took to get through, and in how many lots
 * the text came.
 */
export async function runTurn({ turn, http, deltas = BURST.deltas, sessionId }) {
  const orderId = ORDER_PREFIX + (ordersPlaced++).toString(36);
  const arrivals = [];
  let text = "";
  const onText = (piece) => {
    text += piece;
    arrivals.push({ at: nowMicroseconds(), end: text.length });
  };

  const startedAt = nowMicroseconds();
  await turn(http, { sessionId: sessionId ?? orderId, message: messageFor(orderId), onText });
  const elapsed = nowMicroseconds() - startedAt;

  const sent = verifyAnswer(text, orderId, deltas);
  let arrival = 0;
  const heldMs = sent.map(({ at, end }) => {
    while (arrivals[arrival].end < end) arrival++;
    return (arrivals[arrival].at - at) / 1000;
  });
  const lots = arrivals.filter(({ at }, index) => !index || at - arrivals[index - 1].at > SAME_LOT_MICROSECONDS).length;
  return { orderId, lots, addedMs: (elapsed - (sent.at(-1).at - sent[0].at)) / 1000, heldMs };
}

/**
 * Each client sends one turn after another until `seconds` have passed or `turns` have begun, then the turns under
 * way finish. The first wrong answer stops the load and is thrown.
 */
export async function driveLoad({ turn, port, script = BURST, clients = CLIENTS, seconds = 600, turns = Infinity }) {
  const http = createHttpClient(port);
  const startedAt = performance.now();
  const results = [];
  let begun = 0;
  let failure;

  async function runClient(_, index) {
    // Spread over the length of one answer, or paced clients would march in step.
    await sleep((index / clients) * script.deltas * script.gapMs);
    while (!failure && begun++ < turns && performance.now() - startedAt < seconds * 1000) {
      try {
        results.push(await runTurn({ turn, http, deltas: script.deltas }));
      } catch (error) {
        failure ??= error;
      }
    }
  }

  await Promise.all(Array.from({ length: clients }, runClient));
  http.close();
  if (failure) throw failure;
  return {
    turns: results.length,
    seconds: (performance.now() - startedAt) / 1000,
    addedMs: results.map(({ addedMs }) => addedMs),
    lots: results.map(({ lots }) => lots),
    heldMs: results.flatMap(({ heldMs }) => heldMs),
  };
}
