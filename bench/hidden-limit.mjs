// Sends a batch of background runs to a provider that does not say what its rate limit is. Arguments are the rates.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { withBuiltAgent } from "./lib/built-agent.mjs";
import { percentile } from "./lib/statistics.mjs";
import { WIRE_FORMATS } from "./lib/wire-formats.mjs";
import { CLIENTS } from "./lib/workload.mjs";

const RUNS = 2000;
const ANSWER_MS = 300;
const INTERACTIVE_RUNS = 9;
const BATCH_LIMIT_MS = 600_000;
const [chat] = WIRE_FORMATS;
const ANSWER = [...chat.opening, chat.delta, ...chat.closing].join("");

/** A token bucket that holds `burst` requests. No header tells the limit or what is left of it. */
async function startProvider({ perSecond, burst, saysWhen }) {
  const seen = { accepted: 0, refused: 0, firstAt: undefined, lastAt: undefined };
  let [tokens, filledAt] = [burst, performance.now()];
  const server = createServer({ keepAliveTimeout: BATCH_LIMIT_MS }, async (request, response) => {
    await once(request.resume(), "end");
    const now = performance.now();
    [tokens, filledAt] = [Math.min(burst, tokens + ((now - filledAt) * perSecond) / 1000), now];
    if (tokens < 1) {
      seen.refused++;
      const headers = saysWhen ? { "retry-after": Math.ceil((1 - tokens) / perSecond) } : {};
      return void response.writeHead(429, headers).end('{"error":{"message":"Too many requests"}}');
    }
    tokens--;
    Object.assign(seen, { accepted: seen.accepted + 1, firstAt: seen.firstAt ?? now, lastAt: now });
    await sleep(ANSWER_MS);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(ANSWER);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, seen, stop: () => server.close() };
}

async function submitBatch(http) {
  const runIds = [];
  let begun = 0;
  async function client() {
    while (begun++ < RUNS) runIds.push((await http.json("/api/runs", { input: "Check it.", background: true })).runId);
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return runIds;
}

/** The last run is awaited first, so that asking about the others does not compete with the batch. */
async function statusesOf(http, runIds) {
  const [statuses, giveUpAt] = [[], Date.now() + BATCH_LIMIT_MS];
  for (const runId of runIds.toReversed()) {
    const ask = async () => (await http.json(`/api/runs/${runId}`)).status;
    while (["queued", "running"].includes(await ask()) && Date.now() < giveUpAt) await sleep(250);
    statuses.push(await ask());
  }
  return statuses;
}

/** One after each tenth of the batch. */
function sendInteractiveRuns(http, seen, isOver) {
  async function send(_, index) {
    while (seen.accepted < (RUNS * (index + 1)) / (INTERACTIVE_RUNS + 1) && !isOver()) await sleep(20);
    const startedAt = performance.now();
    const { status } = await http.json("/api/runs", { input: "Hello." });
    return { status, addedMs: performance.now() - startedAt - ANSWER_MS };
  }
  return Promise.all(Array.from({ length: INTERACTIVE_RUNS }, send));
}

async function measure(limit) {
  const { perSecond, burst, saysWhen } = limit;
  const { url, seen, stop } = await startProvider(limit);
  const [statuses, interactive] = await withBuiltAgent({ modelUrl: url }, (http) => {
    let isOver = false;
    const batch = submitBatch(http).then((runIds) => statusesOf(http, runIds));
    return Promise.all([batch.finally(() => (isOver = true)), sendInteractiveRuns(http, seen, () => isOver)]);
  }).finally(stop);
  const seconds = (seen.lastAt - seen.firstAt) / 1000;
  // The bucket is full at the start, so the provider would have taken that many requests more.
  const reached = seen.accepted / (burst + perSecond * seconds);
  const refused = seen.refused / (seen.accepted + seen.refused);
  const failed = [...statuses, ...interactive.map(({ status }) => status)].filter(
    (each) => each !== "completed",
  ).length;
  const addedMs = interactive.map(({ addedMs }) => addedMs);
  const cells = [
    perSecond,
    burst,
    saysWhen ? "Yes" : "No",
    seconds.toFixed(1),
    ...[reached, refused].map((share) => `${(100 * share).toFixed(1)}%`),
    failed,
    ...[0.5, 1].map((fraction) => percentile(addedMs, fraction).toFixed(0)),
    reached >= 0.9 && refused < 0.1 && !failed ? "met" : "missed",
  ];
  console.log(`| ${cells.join(" | ")} |`);
}

console.log(
  "| Limit a second | Burst | Retry-After | Seconds | Of the limit | Refused | Failed | Interactive wait, ms | Longest | Targets |",
);
console.log("| --: | --: | --- | --: | --: | --: | --: | --: | --: | --- |");
for (const perSecond of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [50, 100])
  for (const burst of [perSecond, Math.ceil(0.3 * perSecond)])
    for (const saysWhen of [true, false]) await measure({ perSecond, burst, saysWhen });
