// Times each route and verb of an agent that uses every feature, on a small store and input and on a large one.
import { parseArgs } from "node:util";
import { fill, SIZES } from "./everything/fill.mjs";
import { ROUTES } from "./everything/routes.mjs";
import { cpuOfChildren, cpuOfServer, time, untilCalm } from "./everything/stopwatch.mjs";
import { VERBS } from "./everything/verbs.mjs";
import { connect } from "./full-agent/client.mjs";
import { installAgent } from "./full-agent/install.mjs";
import { startOutside } from "./full-agent/outside.mjs";
import { repeat } from "./lib/statistics.mjs";
import { formatNumber } from "./report/format.mjs";

const ROUNDS = 3;
// This gateway refuses a GET, which only some platforms send.
const UNTIMED_ROUTES = ["GET /gateways/{id}"];

const { positionals: filters } = parseArgs({ allowPositionals: true });
const isChosen = (name) => filters.length === 0 || filters.some((filter) => name.includes(filter));

const cellOf = (figure) => (figure === undefined || Number.isNaN(figure) ? "failed" : formatNumber(figure));

async function measure(label, outside) {
  const times = {};
  async function record(name, work) {
    if (!isChosen(name)) return;
    times[name] = await work().catch(({ message }) => {
      console.error(`${name} failed on the ${label} store: ${message}`);
      process.exitCode = 1;
    });
    console.error(`${label}: ${name}: ${cellOf(times[name]?.wall)} ms, ${cellOf(times[name]?.cpu)} of CPU`);
  }

  const agent = await installAgent(`everything-${label}`, outside);
  const tokens = { admin: undefined };
  for (const user of ["owner", "other", "leaver"]) tokens[user] = await agent.cli(["token", "create", user]);
  let server = await agent.serve("filling");
  const clients = () =>
    Object.fromEntries(Object.entries(tokens).map(([user, token]) => [user, connect(server, token)]));
  const stored = await fill(clients(), SIZES[label]);
  const { paths } = await connect(server).call("GET /openapi.json");
  await server.stop();

  const start = await time(cpuOfChildren, async () => {
    server = await agent.serve("routes");
  });
  await record("Starting the server", async () => start);
  for (const [name, prepare] of Object.entries(ROUTES)) {
    const timeOnce = async () => {
      const [client, ...request] = await prepare({ ...clients(), ...stored, outside });
      await untilCalm(server);
      return time(cpuOfServer(server), () => client.call(...request));
    };
    await record(name, async () => {
      const { wall, cpu } = await repeat(ROUNDS, timeOnce);
      return { wall: wall.median, cpu: cpu.median };
    });
  }
  await record("DELETE /api/users", () =>
    time(cpuOfServer(server), () => clients().admin.call("DELETE /api/users?owner=token//leaver")),
  );
  await server.stop();

  for (const [name, prepare] of Object.entries(VERBS))
    await record(`agentfold ${name}`, () => time(cpuOfChildren, () => agent.cli(...prepare(stored))));

  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  return { times, routes };
}

const outside = await startOutside();
const small = await measure("small", outside);
const large = await measure("large", outside);
outside.stop();

console.log("| Work | Small, ms | Large, ms | Ratio | CPU, small, ms | CPU, large, ms | Ratio |");
console.log("| --- | --: | --: | --: | --: | --: | --: |");
for (const name of Object.keys(small.times)) {
  const cells = ["wall", "cpu"].flatMap((clock) => {
    const [ofSmall, ofLarge] = [small, large].map(({ times }) => times[name]?.[clock]);
    return [ofSmall, ofLarge, ofLarge / ofSmall].map(cellOf);
  });
  console.log(`| ${name} | ${cells.join(" | ")} |`);
}
const known = [...UNTIMED_ROUTES, ...Object.keys(small.times).map((name) => name.split(",")[0])];
for (const route of small.routes) if (isChosen(route) && !known.includes(route)) console.error(`${route} has no row.`);
