// Measures a workflow of ten steps, and long ones, beside Mastra, LangGraph, Restate and DBOS.
import { join } from "node:path";
import { BENCH_FOLDER, runIsolated } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { chosenSubjects } from "./workflows/subjects.mjs";

const args = process.argv.slice(2);
prepareWorkFolder();
for (const subject of new Map(chosenSubjects(args).map((each) => [each.name, each])).values()) installSubject(subject);
process.exitCode = runIsolated(join(BENCH_FOLDER, "workflows/measure.mjs"), args);
