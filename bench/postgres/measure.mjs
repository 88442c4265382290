import pg from "pg";
import { startPooler, startPostgres } from "../../test/support/postgres.mjs";
import { measureLoad } from "../lib/measurements.mjs";
import { startMockModel } from "../lib/mock-model.mjs";
import { treeCpuMs } from "../lib/process-usage.mjs";
import { buildProject, resetProject, startProject } from "../lib/project.mjs";
import { repeat } from "../lib/statistics.mjs";
import { PLANS } from "../lib/suite.mjs";
import { BURST, CLIENTS } from "../lib/workload.mjs";
import { formatNumber } from "../report/format.mjs";
import { SUBJECTS } from "../subjects/index.mjs";

const [plan, ...peers] = process.argv.slice(2);
const { rounds, warmSeconds, roundSeconds } = PLANS[plan];
const COUNTED_TURNS = 320;
const model = await startMockModel();

/** Warms a server up, and hands `use` the way to put load on it. */
async function withServer(subject, env, use) {
  resetProject(subject);
  buildProject(subject, model);
  const server = await startProject(subject, model, { env });
  const stretch = (load) => measureLoad({ subject, model, server, script: BURST, ...load });
  try {
    await stretch({ seconds: warmSeconds * (subject.warmUpFactor ?? 1) });
    return await use(stretch);
  } finally {
    await server.stop();
  }
}

/** From the server's log, so with all that a node does in the background. */
async function countStatements(database, client, stretch, clients) {
  const setLogging = async (value) => {
    await client.query(`ALTER SYSTEM SET log_statement = '${value}'`);
    await client.query("SELECT pg_reload_conf()");
  };
  await setLogging("all");
  const from = database.log().length;
  const { turns } = await stretch({ clients, turns: COUNTED_TURNS, seconds: 60 });
  const logged = database.log().slice(from);
  await setLogging("none");
  const each = (start) =>
    formatNumber(logged.split(new RegExp(`LOG:  (?:statement|execute \\S+): ${start}`)).length / turns);
  return `${each("(?!BEGIN|COMMIT)")} and ${each("(?:BEGIN|COMMIT)")}`;
}

async function measureOnPostgres(isPooled) {
  // The server's defaults, with every commit synced.
  const database = await startPostgres({});
  const pooler = isPooled ? await startPooler(database.url) : undefined;
  const client = new pg.Client(database.url);
  await client.connect();
  const count = async () => {
    const { rows } = await client.query(
      `SELECT pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0')::float / 1024 AS "walKiB"`,
    );
    return { ...rows[0], databaseMs: treeCpuMs(database.pid()) + (pooler ? treeCpuMs(pooler.pid) : 0) };
  };
  const env = { AGENTFOLD_DATABASE_URL: pooler?.through(database.url) ?? database.url };
  try {
    return await withServer(SUBJECTS.agentfold, env, async (stretch) => ({
      ...(await repeat(rounds, async () => {
        const [before, load, after] = [await count(), await stretch({ seconds: roundSeconds }), await count()];
        const each = Object.fromEntries(
          Object.keys(after).map((key) => [key, (after[key] - before[key]) / load.turns]),
        );
        return { ...load, ...each, cpuMsPerTurn: load.cpuMsPerTurn + each.databaseMs };
      })),
      statements: await countStatements(database, client, stretch, CLIENTS),
      statementsAlone: await countStatements(database, client, stretch, 1),
    }));
  } finally {
    await client.end();
    pooler?.remove();
    await database.remove();
  }
}

const shown = ({ median, min, max }) => `${formatNumber(median)} (${formatNumber(min)}–${formatNumber(max)})`;

const [own, pooled] = [await measureOnPostgres(false), await measureOnPostgres(true)];
const rows = [
  ["CPU ms a turn, node and database", shown(own.cpuMsPerTurn)],
  ["Of that, the database", shown(own.databaseMs)],
  ["Statements a turn, and BEGINs and COMMITs", own.statements],
  ["The same with one client", own.statementsAlone],
  ["KiB of write-ahead log a turn", shown(own.walKiB)],
  ["Turns a second", shown(own.turnsPerSecond)],
  ["CPU ms a turn through PgBouncer, with its own", shown(pooled.cpuMsPerTurn)],
];
for (const subject of peers.map((name) => SUBJECTS[name])) {
  const { cpuMsPerTurn } = await withServer(subject, undefined, (stretch) =>
    repeat(rounds, () => stretch({ seconds: roundSeconds })),
  );
  const ratio = formatNumber(cpuMsPerTurn.median / own.cpuMsPerTurn.median);
  rows.push([`${subject.label} on its embedded store, CPU ms a turn`, `${shown(cpuMsPerTurn)}: ${ratio}× as much`]);
}
model.stop();
console.log([["Measure", "Median (range)"], ["---", "---"], ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n"));
