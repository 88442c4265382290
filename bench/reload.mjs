// Measures the development servers: from saving a file to its effect, beside Flue, and memory over many edits.
import { join } from "node:path";
import { BENCH_FOLDER, runIsolated } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { SUBJECTS } from "./subjects/index.mjs";

prepareWorkFolder();
for (const subject of [SUBJECTS.agentfold, SUBJECTS.flue]) installSubject(subject);
process.exitCode = runIsolated(join(BENCH_FOLDER, "reload/measure.mjs"), process.argv.slice(2));
