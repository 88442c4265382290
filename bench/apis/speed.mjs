// A first build beside one of 1,200 hand-written tools, and a start beside an empty agent's.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { CLI, withProject } from "../lib/built-agent.mjs";
import { NODE_24 } from "../lib/environment.mjs";
import { startServer } from "../lib/server-process.mjs";
import { repeat } from "../lib/statistics.mjs";
import { describeTools } from "../lib/workload.mjs";
import agentfold from "../subjects/agentfold/subject.mjs";

const [BUILDS, STARTS] = [5, 15];
const EMPTY = { "Agent.yaml": "instructions: Help." };

function timeBuild(folder) {
  rmSync(join(folder, ".build"), { recursive: true, force: true });
  const startedAt = performance.now();
  execFileSync(NODE_24, [CLI, "build", "--project", folder], { stdio: "ignore" });
  return performance.now() - startedAt;
}

async function timeStart(folder) {
  const server = await startServer({ args: [".build/app/app.mjs"], cwd: folder, logFile: join(folder, "log") });
  const measured = { ms: performance.now() - server.spawnedAt, mib: server.rssMiB() };
  await server.stop();
  return measured;
}

function report(what, unit, ours, other, name) {
  const [a, b] = [ours.median, other.median];
  console.log(`${what}: ${a.toFixed(0)} ${unit}, against ${b.toFixed(0)} for ${name}: ${(a / b).toFixed(2)} times`);
}

export function measure(document) {
  const withApi = { "Agent.yaml": JSON.stringify({ instructions: "Help.", apis: [{ name: "api", document }] }) };
  const byHand = Object.assign({}, EMPTY, ...describeTools(1200).map(agentfold.toolFile));
  const nested = (files) =>
    Object.entries(files).map(([name, each]) => Object.entries(each).map(([path, text]) => [`${name}/${path}`, text]));
  return withProject(Object.fromEntries(nested({ api: withApi, byHand, empty: EMPTY }).flat()), async (folder) => {
    const [api, hand, empty] = ["api", "byHand", "empty"].map((name) => join(folder, name));
    const builds = await repeat(BUILDS, () => ({ api: timeBuild(api), hand: timeBuild(hand) }));
    report("Build", "ms", builds.api, builds.hand, "1,200 hand-written tools");
    timeBuild(empty);
    const starts = await repeat(STARTS, async () => {
      const [ours, other] = [await timeStart(api), await timeStart(empty)];
      return { ms: ours.ms, emptyMs: other.ms, mib: ours.mib, emptyMib: other.mib };
    });
    report("Start", "ms", starts.ms, starts.emptyMs, "an empty agent");
    report("Memory", "MiB", starts.mib, starts.emptyMib, "an empty agent");
  });
}
