// The longest that /health has to wait during each route and verb, on the large store and under a heap of 512 MB.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { extremes } from "./everything/extremes.mjs";
import { fill, SIZES } from "./everything/fill.mjs";
import { startProbe } from "./everything/health-probe.mjs";
import { ROUTES } from "./everything/routes.mjs";
import { untilCalm } from "./everything/stopwatch.mjs";
import { VERBS } from "./everything/verbs.mjs";
import { connect } from "./full-agent/client.mjs";
import { installAgent } from "./full-agent/install.mjs";
import { startOutside } from "./full-agent/outside.mjs";
import { formatNumber } from "./report/format.mjs";

const TARGET_MS = 100;
/** Housekeeping, such as indexing, comes round once a second. */
const AFTERMATH_MS = 1100;
/** The first refuses to run beside a server, and the second takes its build away. */
const NOT_BESIDE_A_SERVER = /^(restore|clean)/;

const { values, positionals: filters } = parseArgs({
  allowPositionals: true,
  options: { small: { type: "boolean" }, postgres: { type: "string" } },
});
const isChosen = (name) => filters.length === 0 || filters.some((filter) => name.includes(filter));

const outside = await startOutside();
const agent = await installAgent("stalls", outside, values.postgres && { AGENTFOLD_DATABASE_URL: values.postgres });
const tokens = { admin: undefined };
for (const user of ["owner", "other", "leaver"]) tokens[user] = await agent.cli(["token", "create", user]);
const server = await agent.serve("stalls", { nodeFlags: ["--max-old-space-size=512"] });
const clients = Object.fromEntries(Object.entries(tokens).map(([user, token]) => [user, connect(server, token)]));
const given = { ...clients, outside, ...(await fill(clients, values.small ? SIZES.small : SIZES.large)) };
const probe = startProbe(server);
const rows = [];

/** What a request leaves for later counts as its own. */
async function watch(name, prepare) {
  if (!isChosen(name)) return;
  try {
    const work = await prepare(given);
    await untilCalm(server);
    await probe.take();
    await work();
    if (/^(POST|PUT|DELETE)/.test(name)) await sleep(AFTERMATH_MS);
    await untilCalm(server);
    const { wall, cpu } = await probe.take();
    rows.push({ name, wall, cpu });
    console.error(`${name}: ${formatNumber(wall)} ms, ${formatNumber(cpu)} of CPU`);
  } catch ({ message }) {
    console.error(`${name} failed: ${message}`);
    process.exitCode = 1;
  }
}

await sleep(AFTERMATH_MS);
for (const [name, prepare] of Object.entries(ROUTES)) {
  await watch(name, async () => {
    const [client, ...request] = await prepare(given);
    return () => client.call(...request);
  });
}
for (const [name, prepare] of Object.entries(extremes(values.small ? 4 : 20))) await watch(name, prepare);
await watch("DELETE /api/users", () => () => clients.admin.call("DELETE /api/users?owner=token//leaver"));
for (const [name, prepare] of Object.entries(VERBS))
  if (!NOT_BESIDE_A_SERVER.test(name)) await watch(`agentfold ${name}`, () => () => agent.cli(...prepare(given)));

await probe.stop();
await server.stop();
outside.stop();

console.log(`| Work | Longest stall, ms | CPU in one stall, ms | Within ${TARGET_MS} ms |`);
console.log("| --- | --: | --: | --- |");
for (const { name, wall, cpu } of rows.sort((a, b) => b.wall - a.wall))
  console.log(`| ${name} | ${formatNumber(wall)} | ${formatNumber(cpu)} | ${wall <= TARGET_MS ? "Yes" : "No"} |`);
