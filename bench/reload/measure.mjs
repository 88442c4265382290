// Runs the scenarios and prints a table for each. reload.mjs starts it inside the network namespace.
import { setTimeout as sleep } from "node:timers/promises";
import { startMockModel } from "../lib/mock-model.mjs";
import { percentile } from "../lib/statistics.mjs";
import { TOOL_COUNT } from "../lib/workload.mjs";
import { formatNumber } from "../report/format.mjs";
import { SUBJECTS } from "../subjects/index.mjs";
import { EDITS, startDevServer } from "./edits.mjs";

const ROUNDS = 5;
/** Nobody saves again sooner. Both servers may use the time. */
const PAUSE_MS = 700;
const MEMORY_EDITS = 500;
const MEMORY_SAMPLES = 5;

const model = await startMockModel();
const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);

function printHead(...titles) {
  console.log();
  printRow(...titles);
  printRow(...titles.map(() => "---"));
}

async function timeEdits(subject, toolCount) {
  const server = await startDevServer(subject, model, toolCount);
  const results = {};
  for (const name of Object.keys(EDITS)) {
    const samples = [];
    for (let round = 0; round < ROUNDS; round++) samples.push(await sleep(PAUSE_MS).then(() => server.edit(name)));
    results[name] = { ms: percentile(samples, 0.5), failed: await server.takeFailures() };
  }
  await server.stop();
  return results;
}

async function live() {
  printHead("Edit to live", "Tools", "agentfold, ms", "Flue, ms", "Times faster", "Failed turns: agentfold", "Flue");
  for (const toolCount of [TOOL_COUNT, 500]) {
    const ours = await timeEdits(SUBJECTS.agentfold, toolCount);
    const theirs = await timeEdits(SUBJECTS.flue, toolCount);
    for (const name of Object.keys(EDITS)) {
      const [a, b] = [ours[name], theirs[name]];
      printRow(name, toolCount, ...[a.ms, b.ms, b.ms / a.ms].map(formatNumber), a.failed, b.failed);
    }
  }
}

async function memory() {
  printHead("Edits", "agentfold dev's processes, MiB", "Failed turns");
  const server = await startDevServer(SUBJECTS.agentfold, model, TOOL_COUNT);
  const names = Object.keys(EDITS);
  for (let edits = 1; edits <= MEMORY_EDITS; edits++) {
    await server.edit(names[edits % names.length]);
    if (edits % (MEMORY_EDITS / MEMORY_SAMPLES)) continue;
    await sleep(2 * PAUSE_MS);
    printRow(edits, formatNumber(server.rssMiB()), await server.takeFailures());
  }
  await server.stop();
}

const SCENARIOS = { live, memory };
const names = process.argv.length > 2 ? process.argv.slice(2) : ["live"];
if (names.some((name) => !Object.hasOwn(SCENARIOS, name))) {
  console.error(`The scenarios are: ${Object.keys(SCENARIOS).join(", ")}`);
  process.exit(2);
}
for (const name of names) await SCENARIOS[name]();
model.stop();
