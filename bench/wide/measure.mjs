// Runs the scenarios and prints one table. wide.mjs starts it inside the network namespace.
import { startMockModel } from "../lib/mock-model.mjs";
import { builds, commands } from "./commands.mjs";
import { longSession, manySessions, openStreams } from "./scale.mjs";
import { surfaces } from "./surfaces.mjs";
import { formats, sizes } from "./turns.mjs";

const SCENARIOS = { formats, sizes, surfaces, longSession, manySessions, openStreams, builds, commands };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENARIOS);
if (names.some((name) => !Object.hasOwn(SCENARIOS, name))) {
  console.error(`The scenarios are: ${Object.keys(SCENARIOS).join(", ")}`);
  process.exit(2);
}

const model = await startMockModel();
console.log("| Measure | Result |\n| --- | --- |");
for (const name of names) {
  for await (const [measure, value, unit] of SCENARIOS[name](model)) {
    console.log(`| ${measure} | ${Number(value.toPrecision(3)).toLocaleString("en")} ${unit} |`);
  }
}
model.stop();
