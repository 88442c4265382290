// Measures programs that a model writes, beside the code modes of the AI SDK and of eve.
import { join } from "node:path";
import { BENCH_FOLDER, runIsolated } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { chosenSubjects } from "./programs/subjects.mjs";

const args = process.argv.slice(2);
prepareWorkFolder();
for (const subject of new Map(chosenSubjects(args).map((each) => [each.name, each])).values()) installSubject(subject);
process.exitCode = runIsolated(join(BENCH_FOLDER, "programs/measure.mjs"), args);
