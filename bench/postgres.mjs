// Measures a turn on PostgreSQL, with the database's own CPU, beside the cheapest frameworks on their embedded stores.
import { join } from "node:path";
import { BENCH_FOLDER, runIsolated } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { SUBJECTS } from "./subjects/index.mjs";

const peers = process.argv.includes("--alone") ? [] : ["flue", "mastra"];
prepareWorkFolder();
for (const name of ["agentfold", ...peers]) installSubject(SUBJECTS[name]);
process.exitCode = runIsolated(join(BENCH_FOLDER, "postgres/measure.mjs"), [
  process.argv.includes("--quick") ? "quick" : "full",
  ...peers,
]);
