// Mixed load with a failing provider, slow readers and kills. Fails if a server's holdings grow or any work is lost.
import { parseArgs } from "node:util";
import { startPostgres } from "../test/support/postgres.mjs";
import { connect } from "./full-agent/client.mjs";
import { installAgent } from "./full-agent/install.mjs";
import { FAULTS, startOutside } from "./full-agent/outside.mjs";
import { percentile } from "./lib/statistics.mjs";
import { auditLedger, auditRuns, auditSchedules } from "./soak/audit.mjs";
import { ALLOWANCES, gaugeOptions } from "./soak/gauges.mjs";
import { applyLoad, pick } from "./soak/load.mjs";

const FAULT_SHARE = 0.1;
const USERS = ["ada", "ben", "cy"];

const { values: flags } = parseArgs({
  options: {
    minutes: { type: "string", default: "30" },
    rate: { type: "string", default: "8" },
    postgres: { type: "boolean" },
  },
});
const [minutes, rate] = [Number(flags.minutes), Number(flags.rate)];
if (!(minutes > 0 && rate > 0)) throw new Error("--minutes and --rate (jobs a second) take a number above 0.");

const counts = {};
function tally(name) {
  counts[name] = (counts[name] ?? 0) + 1;
}

function faultOf() {
  if (Math.random() >= FAULT_SHARE) return;
  tally("Requests that the provider or the gateway's receiver failed");
  return pick(Object.keys(FAULTS));
}

async function soak(outside, database) {
  const agent = await installAgent(
    database ? "soak-postgres" : "soak",
    outside,
    database && { AGENTFOLD_DATABASE_URL: database.url },
  );
  const tokens = [];
  for (const user of USERS) tokens.push(await agent.cli(["token", "create", user]));
  const steady = await agent.serve("first", gaugeOptions(agent.folder));
  const durationMs = minutes * 60_000;
  const { samples, faults, bookings } = await applyLoad({
    agent,
    steady,
    tokens,
    replies: outside.replies,
    tally,
    durationMs,
    rate,
  });
  counts["CPU of the first server, % of a core"] = Math.round(
    (100 * steady.cpuMs()) / (performance.now() - steady.spawnedAt),
  );
  const admin = connect(steady);
  faults.push(
    ...(await auditRuns(admin)),
    ...(await auditSchedules(admin)),
    ...auditLedger(agent.ledgerFile, bookings),
  );
  await steady.stop();
  return { samples, faults };
}

const outside = await startOutside({ faultOf, gapMs: 10 });
const database = flags.postgres && (await startPostgres());
// Ctrl-C does not reach the database, which runs as a daemon.
const stopDatabase = () => database && process.kill(database.pid(), "SIGQUIT");
process.on("exit", stopDatabase);
const { samples, faults } = await soak(outside, database);
process.off("exit", stopDatabase);
await database?.remove();
outside.stop();

// The first fifth is left out, because code is still being loaded and compiled.
const medianOfFifth = (name, fifth) =>
  percentile(
    samples.slice((samples.length * (fifth - 1)) / 5, (samples.length * fifth) / 5).map((sample) => sample[name]),
    0.5,
  );
const format = (value) => Number(value.toFixed(1)).toLocaleString("en-US");

console.log(
  `| ${minutes} minutes on ${database ? "PostgreSQL" : "SQLite"} | Early | Late | Allowed growth | Highest |`,
);
console.log("| --- | --: | --: | --: | --: |");
for (const name of Object.keys(samples[0])) {
  const [early, late] = [medianOfFifth(name, 2), medianOfFifth(name, 5)];
  const highest = Math.max(...samples.map((sample) => sample[name]));
  console.log(`| ${name} | ${[early, late, ALLOWANCES[name], highest].map(format).join(" | ")} |`);
  if (late - early > ALLOWANCES[name]) faults.push(`${name}: grew from ${format(early)} to ${format(late)}.`);
}
console.log("\n| Work | Count |\n| --- | --: |");
for (const name of Object.keys(counts).sort()) console.log(`| ${name} | ${format(counts[name])} |`);
console.log(`| Faults | ${faults.length} |\n`);
for (const fault of faults) console.log(`- ${fault}`);
process.exit(faults.length ? 1 : 0);
