// Single measurements of one subject. Each returns named numbers, ready for `repeat`.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createHttpClient } from "./http-client.mjs";
import { driveLoad, runTurn } from "./load-driver.mjs";
import { buildProject, projectFolder, resetProject, startProject, writeFiles } from "./project.mjs";
import { percentile } from "./statistics.mjs";
import { BURST, describeTool } from "./workload.mjs";

// Work that a server puts off until after its answer still belongs to the turn.
const DEFERRED_WORK_MS = 250;

/** The bytes of the files, which unlike disk blocks do not depend on the file system. */
export function measureInstall(subject) {
  resetProject(subject);
  const sizeOf = (name) =>
    readdirSync(join(projectFolder(subject), "node_modules", name), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .reduce((sum, entry) => sum + statSync(join(entry.parentPath, entry.name)).size / 2 ** 20, 0);
  const sizeMiB = sizeOf("");
  return { sizeMiB, neededMiB: sizeMiB - (subject.olderNodePackage ? sizeOf(subject.olderNodePackage) : 0) };
}

export function measureBuild({ subject, model, toolCount }) {
  resetProject(subject, toolCount);
  const coldSeconds = buildProject(subject, model);
  if (!subject.comparesRebuilds) return { coldSeconds };
  writeFiles(subject, subject.toolFile(describeTool(0, 1)));
  return { coldSeconds, editSeconds: buildProject(subject, model) };
}

/** From spawning the built server to the end of its first verified turn, and its memory after a pause. */
export async function measureStart({ subject, model, idleSeconds }) {
  await model.configure(BURST);
  const server = await startProject(subject, model);
  const http = createHttpClient(server.port);
  try {
    await runTurn({ turn: subject.turn, http });
    const seconds = (performance.now() - server.spawnedAt) / 1000;
    await sleep(idleSeconds * 1000);
    return { seconds, idleMiB: server.rssMiB() };
  } finally {
    http.close();
    await server.stop();
  }
}

/** One stretch of load on a running server. `load` is passed on to `driveLoad`: clients, seconds, turns. */
export async function measureLoad({ subject, model, server, script, ...load }) {
  await model.configure(script);
  const cpuBefore = server.cpuMs();
  const { turns, seconds, addedMs, heldMs, lots } = await driveLoad({
    turn: subject.turn,
    port: server.port,
    script,
    ...load,
  });
  await sleep(DEFERRED_WORK_MS);
  const cpuMs = server.cpuMs() - cpuBefore;
  const { requests, refusals } = await model.counts();
  if (refusals > 0) throw new Error(`The mock model refused ${refusals} requests`);
  return {
    turns,
    cpuMsPerTurn: cpuMs / turns,
    turnsPerSecond: turns / seconds,
    addedP50Ms: percentile(addedMs, 0.5),
    addedP99Ms: percentile(addedMs, 0.99),
    lotsPerTurn: lots.reduce((sum, count) => sum + count, 0) / turns,
    heldP50Ms: percentile(heldMs, 0.5),
    heldP99Ms: percentile(heldMs, 0.99),
    heldMaxMs: percentile(heldMs, 1),
    modelCallsPerTurn: requests / turns,
    rssMiB: server.rssMiB(),
  };
}
