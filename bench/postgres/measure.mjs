import pg from "pg";
import { startPostgres } from "../../test/support/postgres.mjs";
import { measureLoad } from "../lib/measurements.mjs";
import { startMockModel } from "../lib/mock-model.mjs";
import { treeCpuMs } from "../lib/process-usage.mjs";
import { buildProject, resetProject, startProject } from "../lib/project.mjs";
import { repeat } from "../lib/statistics.mjs";
import { PLANS } from "../lib/suite.mjs";
import { BURST } from "../lib/workload.mjs";
import { formatNumber } from "../report/format.mjs";
import { SUBJECTS } from "../subjects/index.mjs";

const { rounds, warmSeconds, roundSeconds } = PLANS.full;
const model = await startMockModel();

/** `around` wraps each round, and may add to its figures. */
async function measure(subject, env, around = (round) => round()) {
  resetProject(subject);
  buildProject(subject, model);
  const server = await startProject(subject, model, { env });
  const stretch = (seconds) => measureLoad({ subject, model, server, script: BURST, seconds });
  try {
    await stretch(warmSeconds * (subject.warmUpFactor ?? 1));
    return await repeat(rounds, () => around(() => stretch(roundSeconds)));
  } finally {
    await server.stop();
  }
}

async function measureOnPostgres() {
  // The server's defaults, every commit synced, and counters for its statements.
  const database = await startPostgres({ shared_preload_libraries: "pg_stat_statements" });
  const client = new pg.Client(database.url);
  await client.connect();
  await client.query("CREATE EXTENSION pg_stat_statements");
  const count = async () => {
    // Each write leaves one receipt. The counters miss a prepared BEGIN or COMMIT.
    const { rows } = await client.query(`SELECT sum(calls)::float AS statements,
      (sum(calls) FILTER (WHERE query LIKE 'INSERT INTO receipts%'))::float AS commits,
      pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0')::float / 1024 AS "walKiB" FROM pg_stat_statements`);
    return { ...rows[0], databaseMs: treeCpuMs(database.pid()) };
  };
  try {
    return await measure(SUBJECTS.agentfold, { AGENTFOLD_DATABASE_URL: database.url }, async (round) => {
      const [before, load, after] = [await count(), await round(), await count()];
      const each = Object.fromEntries(Object.keys(after).map((key) => [key, (after[key] - before[key]) / load.turns]));
      return { ...load, ...each, nodeMs: load.cpuMsPerTurn, cpuMsPerTurn: load.cpuMsPerTurn + each.databaseMs };
    });
  } finally {
    await client.end();
    await database.remove();
  }
}

const shown = ({ median, min, max }) => `${formatNumber(median)} (${formatNumber(min)}–${formatNumber(max)})`;

const own = await measureOnPostgres();
const rows = [
  ["CPU ms a turn, node and database", shown(own.cpuMsPerTurn)],
  ["Of that, the database", shown(own.databaseMs)],
  ["Statements a turn, besides BEGIN and COMMIT", shown(own.statements)],
  ["Commits a turn", shown(own.commits)],
  ["KiB of write-ahead log a turn", shown(own.walKiB)],
  ["Turns a second", shown(own.turnsPerSecond)],
];
for (const subject of process.argv.slice(2).map((name) => SUBJECTS[name])) {
  const { cpuMsPerTurn } = await measure(subject);
  const ratio = formatNumber(cpuMsPerTurn.median / own.cpuMsPerTurn.median);
  rows.push([`${subject.label} on its embedded store, CPU ms a turn`, `${shown(cpuMsPerTurn)}: ${ratio}× as much`]);
}
model.stop();
console.log([["Measure", "Median (range)"], ["---", "---"], ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n"));
