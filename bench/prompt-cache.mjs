// Bills one long session on a mock with Anthropic's cache rules, beside eve and Mastra unless --alone.
import { join } from "node:path";
import { BENCH_FOLDER, runIsolated } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { SUBJECTS } from "./subjects/index.mjs";

const names = process.argv.includes("--alone") ? ["agentfold"] : ["agentfold", "eve", "mastra"];
prepareWorkFolder();
for (const name of names) installSubject(SUBJECTS[name]);
process.exitCode = runIsolated(join(BENCH_FOLDER, "prompt-cache/measure.mjs"), names);
