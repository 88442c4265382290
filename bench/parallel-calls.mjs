// Measures a turn whose one reply holds many tool calls. The cost of a call should not grow with their number.
import { once } from "node:events";
import { createServer } from "node:http";
import { json as readJson } from "node:stream/consumers";
import { withBuiltAgent } from "./lib/built-agent.mjs";
import { repeat } from "./lib/statistics.mjs";
import { WIRE_FORMATS } from "./lib/wire-formats.mjs";

const COUNTS = [100, 1000, 5000];
/** Each figure is taken over this many calls, since a process's CPU time is counted in hundredths of a second. */
const CALLS_A_ROUND = 5000;
const [chat] = WIRE_FORMATS;
const TOOL = `/**
 * Doubles a number.
 * @AITool
 */
export async function double(value: number) {
  await new Promise((resolve) => setImmediate(resolve));
  return 2 * value;
}
`;

/** Asks for as many calls as the message says, and answers only if each has the right result. */
const model = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const { messages } = await readJson(request);
  const count = Number(messages.find(({ role }) => role === "user").content);
  const results = messages.filter(({ role }) => role === "tool");
  const isRight = results.length === count && results.every(({ content }, index) => Number(content) === 2 * index);
  if (results.length && !isRight) return void response.writeHead(400).end('{"error":{"message":"Wrong results"}}');
  const calls = () => Array.from({ length: count }, (_, index) => [`call_${index}`, "double", `{"value":${index}}`]);
  const pieces = results.length ? [...chat.opening, chat.delta, ...chat.closing] : chat.calls(calls());
  response.writeHead(200, { "content-type": "text/event-stream" }).end(pieces.join(""));
});
await once(model.listen(0, "127.0.0.1"), "listening");

async function measure(http, server, count) {
  const [turns, cpuBefore, startedAt] = [CALLS_A_ROUND / count, server.cpuMs(), performance.now()];
  for (let turn = 0; turn < turns; turn++) {
    let result;
    await http.events("/api/runs", { input: String(count), stream: true }, (event) => {
      if (event.type === "run.finished") result = event.result;
    });
    if (result?.status !== "completed") throw new Error(`The run did not complete: ${JSON.stringify(result?.error)}`);
  }
  return { ms: (performance.now() - startedAt) / turns, cpuMs: (server.cpuMs() - cpuBefore) / turns };
}

const agent = { modelUrl: `http://127.0.0.1:${model.address().port}/v1`, files: { "tools/double.ts": TOOL } };
await withBuiltAgent(agent, async (http, server) => {
  await measure(http, server, 1000);
  console.log("| Calls in the reply | Turn, ms | CPU a turn, ms | CPU a call, ms |\n| --: | --: | --: | --: |");
  for (const count of COUNTS) {
    const { ms, cpuMs } = await repeat(3, () => measure(http, server, count));
    const figures = [ms.median.toFixed(0), cpuMs.median.toFixed(0), (cpuMs.median / count).toFixed(3)];
    console.log(`| ${count.toLocaleString("en")} | ${figures.join(" | ")} |`);
  }
}).finally(() => model.close());
