// Measures knowledge/ at two sizes: a cold build, a build after one edit, and searches.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { percentile } from "./lib/statistics.mjs";
import { documentText, words } from "./lib/zipf-text.mjs";
import { millisecondsOf } from "./wide/set-up.mjs";

const CLI = path.join(import.meta.dirname, "../dist/lib/cli.mjs");
const SEARCHES = 1000;

async function searchTimes(app) {
  const { definition } = await import(pathToFileURL(path.join(app, "agent.mjs")));
  const [{ load, config }] = definition.features;
  const [search] = (await (await load()).createFeature(config, definition)).tools;
  const times = [];
  for (let round = 0; round < SEARCHES; round++) {
    const query = words(8);
    let found;
    times.push(await millisecondsOf(async () => (found = await search.execute({ query }, { user: { roles: [] } }))));
    if (!Array.isArray(found)) throw new Error(`Nothing was found for "${query}".`);
  }
  return times;
}

async function measure(count, folder) {
  const write = (number) => fs.writeFileSync(path.join(folder, `knowledge/${number}.md`), documentText());
  const build = () =>
    millisecondsOf(() => execFileSync(process.execPath, [CLI, "build"], { cwd: folder, stdio: "pipe" }));
  fs.mkdirSync(path.join(folder, "knowledge"));
  fs.writeFileSync(path.join(folder, "instructions.md"), "Answer from the documents.");
  for (let number = 0; number < count; number++) write(number);
  const cold = await build();
  write(0);
  const edited = await build();
  const app = path.join(folder, ".build/app");
  const shards = fs.readdirSync(path.join(app, "knowledge"));
  const bytes = shards.reduce((total, name) => total + fs.statSync(path.join(app, "knowledge", name)).size, 0);
  const times = await searchTimes(app);
  return [
    count.toLocaleString("en"),
    ...[cold, edited].map((time) => `${(time / 1000).toFixed(1)} s`),
    `${Math.round(bytes / 1e6)} MB`,
    ...[0.5, 0.99].map((fraction) => `${percentile(times, fraction).toPrecision(2)} ms`),
  ];
}

console.log("| Documents | Cold build | Build after one edit | Index | Search, median | Search, 99th percentile |");
console.log("| --- | --- | --- | --- | --- | --- |");
for (const count of [1000, 10_000]) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-knowledge-"));
  try {
    console.log(`| ${(await measure(count, folder)).join(" | ")} |`);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}
