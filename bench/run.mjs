// The benchmark's one command: installs with the network, then hands over to compare.mjs without it.
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { BENCH_FOLDER, runIsolated, WORK_FOLDER } from "./lib/environment.mjs";
import { installSubject, prepareWorkFolder } from "./lib/install.mjs";
import { SUBJECTS } from "./subjects/index.mjs";

const USAGE = `Usage: node bench/run.mjs [options]

  --quick       Short rounds; agentfold and the relay unless --only is given
  --warm N      Seconds for which each server is warmed (default: 20, or 5 with --quick)
  --only A,B    Some of: ${Object.keys(SUBJECTS).join(", ")}
  --json FILE   Where the results go (default: bench/.work/results.json)
  --chart FILE  Also write an SVG chart of CPU a turn`;

function readOptions() {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }];
  try {
    const { values } = parseArgs({
      options: { help: flag, quick: flag, warm: text, only: text, json: text, chart: text },
    });
    const names = values.only?.split(",") ?? (values.quick ? ["agentfold", "relay"] : Object.keys(SUBJECTS));
    const unknown = names.find((name) => !Object.hasOwn(SUBJECTS, name));
    if (unknown !== undefined) throw new Error(`There is no subject "${unknown}"`);
    if (values.warm !== undefined && !(Number(values.warm) > 0)) throw new Error("--warm takes a number of seconds");
    return { ...values, names: [...new Set(names)] };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

const options = readOptions();
if (options.help) {
  console.log(USAGE);
  process.exit(0);
}

prepareWorkFolder();
const installErrors = {};
for (const name of options.names) {
  try {
    installSubject(SUBJECTS[name]);
  } catch (error) {
    installErrors[name] = error.message;
  }
}

const job = {
  names: options.names,
  installErrors,
  plan: options.quick ? "quick" : "full",
  warmSeconds: options.warm && Number(options.warm),
  jsonFile: resolve(options.json ?? join(WORK_FOLDER, "results.json")),
  chartFile: options.chart && resolve(options.chart),
};
process.exitCode = runIsolated(join(BENCH_FOLDER, "compare.mjs"), [JSON.stringify(job)]);
