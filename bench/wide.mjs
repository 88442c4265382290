// Measures agentfold alone, across interfaces, wire formats and sizes. Arguments pick scenarios by name.
import { join } from "node:path";
import { BENCH_FOLDER, runIsolated } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { SUBJECTS } from "./subjects/index.mjs";

prepareWorkFolder();
installSubject(SUBJECTS.agentfold);
process.exitCode = runIsolated(join(BENCH_FOLDER, "wide/measure.mjs"), process.argv.slice(2));
