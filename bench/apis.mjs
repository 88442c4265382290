// Measures the tools that dist/ makes of an OpenAPI document. Usage: node bench/apis.mjs DOCUMENT [speed] [requests] [search]
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { BENCH_FOLDER, SCRATCH_FOLDER } from "./lib/environment.mjs";
import { installIfChanged } from "./lib/install.mjs";

const [document, ...parts] = process.argv.slice(2);
if (!document) throw new Error("Name an OpenAPI document.");
for (const folder of ["", "apis"]) installIfChanged(join(BENCH_FOLDER, folder));
mkdirSync(SCRATCH_FOLDER, { recursive: true });
for (const part of parts.length ? parts : ["speed", "requests", "search"])
  await (await import(`./apis/${part}.mjs`)).measure(resolve(document));
