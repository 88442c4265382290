import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { createHttpClient } from "../lib/http-client.mjs";
import { installedVersion } from "../lib/install.mjs";
import { buildProject, resetProject, startProject } from "../lib/project.mjs";
import { repeat } from "../lib/statistics.mjs";
import { WIRE_FORMATS } from "../lib/wire-formats.mjs";
import { tokensIn } from "../prompt-cache/cache.mjs";
import { formatNumber, labelWithVersion } from "../report/format.mjs";
import { chosenSubjects } from "./subjects.mjs";

const [chat] = WIRE_FORMATS;
const ROUND_MS = 1000;
const range = (length) => `Array.from({ length: ${length} }, (_, index) => index)`;
const IN_TURN = `let sum = 0; for (const value of ${range(1000)}) sum += await tools.double({ value }); return sum;`;
const AT_ONCE = `return (await Promise.all(${range(1000)}.map((value) => tools.double({ value })))).reduce((a, b) => a + b);`;
const OVERDUE = `const customers = await Promise.all(${range(300)}.map((id) => tools.findCustomer({ id })));
return customers.filter(({ orders }) => orders.some(({ status }) => status === "overdue")).map(({ email }) => email);`;

/** The calls that the model makes in the next turn, and what their results have to hold. */
let job;

const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const text = await readText(request);
  const results = JSON.parse(text).messages.filter(({ role }) => role === "tool");
  const calls = results.length ? [] : job.calls.map(([name, args], at) => [`call_${at}`, name, JSON.stringify(args)]);
  job.tokens += tokensIn(text) + tokensIn(calls.join());
  job.results = JSON.stringify(results);
  const pieces = calls.length ? chat.calls(calls) : [...chat.opening, chat.delta, ...chat.closing];
  response.writeHead(200, { "content-type": "text/event-stream" }).end(pieces.join(""));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const model = { url: `http://127.0.0.1:${server.address().port}/v1` };

async function measure(subject, http, started) {
  async function turn(calls, expected) {
    job = { calls, tokens: 0 };
    await subject.turn(http, { message: "Do it.", onText() {} });
    if (!job.results.includes(expected)) throw new Error(`${subject.label} gave ${job.results.slice(0, 500)}`);
    return job.tokens;
  }

  async function round(call, expected) {
    const [cpuBefore, startedAt] = [started.cpuMs(), performance.now()];
    let turns = 0;
    for (; performance.now() < startedAt + ROUND_MS; turns++) await turn([call], expected);
    return { cpu: (started.cpuMs() - cpuBefore) / turns, ms: (performance.now() - startedAt) / turns };
  }

  /** The first rounds warm it up. */
  async function time(call, expected) {
    await repeat(2, () => round(call, expected));
    const { cpu, ms } = await repeat(3, () => round(call, expected));
    return { cpu: cpu.median, ms: ms.median };
  }

  const inTurn = await time(subject.codeCall(IN_TURN), "999000");
  const atOnce = await time(subject.codeCall(AT_ONCE), "999000");
  const trivial = await time(subject.codeCall("return 1234 * 2;"), "2468");
  if (subject.key !== "agentfold") return { inTurn, atOnce, trivial };
  const direct = Array.from({ length: 300 }, (_, id) => ["findCustomer", { id }]);
  const tokens = [await turn([subject.codeCall(OVERDUE)], "customer299@"), await turn(direct, "customer299@")];
  return { inTurn, atOnce, trivial, tokens };
}

const results = new Map();
const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
line([
  "",
  "Stores",
  "In turn, CPU ms",
  "In turn, ms",
  "At once, CPU ms",
  "At once, ms",
  "A turn with a trivial one, ms",
]);
line(Array(7).fill("---"));
for (const subject of chosenSubjects(process.argv.slice(2))) {
  resetProject(subject);
  if (subject.build) buildProject(subject, model);
  const started = await startProject(subject, model);
  const http = createHttpClient(started.port);
  try {
    const { inTurn, atOnce, trivial, tokens } = await measure(subject, http, started);
    results.set(subject.key, { inTurn, atOnce, tokens, isPeer: subject.kind !== "product" });
    const version = subject.kind === "product" ? undefined : installedVersion(subject);
    const figures = [inTurn.cpu, inTurn.ms, atOnce.cpu, atOnce.ms, trivial.ms].map(formatNumber);
    line([version ? labelWithVersion({ ...subject, version }) : subject.label, subject.keeps, ...figures]);
  } finally {
    http.close();
    await started.stop();
  }
}
server.close();

const own = results.get("agentfold");
const peers = [...results.values()].filter(({ isPeer }) => isPeer);
if (own)
  console.log(`\nThe job on 300 customers takes ${own.tokens[0]} tokens with a program, and ${own.tokens[1]} without.`);
for (const [key, how] of own && peers.length ? Object.entries({ inTurn: "in turn", atOnce: "at once" }) : []) {
  const ratio = own[key].cpu / Math.min(...peers.map((peer) => peer[key].cpu));
  console.log(
    `${ratio <= 0.5 ? "Met" : "Missed"}: ${how}, CPU is ${formatNumber(ratio)} of the best peer's. The target is 0.5.`,
  );
}
