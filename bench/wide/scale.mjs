// What happens as sessions get long, many, or all open at once.
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SCRATCH_FOLDER } from "../lib/environment.mjs";
import { createHttpClient } from "../lib/http-client.mjs";
import { driveLoad, runTurn } from "../lib/load-driver.mjs";
import { measureLoad, measureStart } from "../lib/measurements.mjs";
import { projectFolder } from "../lib/project.mjs";
import { BURST, CLIENTS } from "../lib/workload.mjs";
import { medianOf, millisecondsOf, prepare, subject, withServer } from "./set-up.mjs";

const MIB = 2 ** 20;
const HEAP_FILE = join(SCRATCH_FOLDER, "heap");

/** This process's CPU time for posting a text of that size to the mock, which does not even read it as JSON. */
async function cpuToPost(url, bytes) {
  const body = "x".repeat(bytes);
  const before = process.cpuUsage();
  for (let count = 0; count < 2000; count++) {
    const [response] = await once(request(`${url}/discard`, { method: "POST" }).end(body), "response");
    await once(response.resume(), "end");
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 2000 / 1000;
}

export async function* longSession(model) {
  prepare(model);
  const [first, last] = await withServer(model, {}, async (server) => {
    const http = createHttpClient(server.port);
    const takeTurns = async (count, sessionIdOf) => {
      const before = server.cpuMs();
      const client = async (_, index) => {
        for (let turn = 0; turn < count; turn++)
          await runTurn({ turn: subject.turn, http, sessionId: sessionIdOf(index) });
      };
      await Promise.all(Array.from({ length: CLIENTS }, client));
      await sleep(1200);
      return { cpuMs: (server.cpuMs() - before) / count / CLIENTS, bytes: (await model.counts()).lastRequestBytes };
    };
    await model.configure(BURST);
    await takeTurns(100, () => undefined);
    await takeTurns(180, (index) => `long-${index}`);
    const late = await takeTurns(40, (index) => `long-${index}`);
    const early = await takeTurns(40, () => undefined);
    http.close();
    return [early, late];
  });
  yield ["CPU for turn 1", first.cpuMs, "ms"];
  yield ["CPU for turn 200 (mean of 181 to 220)", last.cpuMs, "ms"];
  const extra = async () => (await cpuToPost(model.url, last.bytes)) - (await cpuToPost(model.url, first.bytes));
  yield [
    `Extra CPU for merely sending that turn's two requests of ${Math.round(last.bytes / 1000)} kB`,
    2 * (await medianOf(3, extra)),
    "ms",
  ];
}

async function heapMiB({ pid }) {
  rmSync(HEAP_FILE, { force: true });
  process.kill(pid, "SIGUSR2");
  while (!existsSync(HEAP_FILE)) await sleep(20);
  return JSON.parse(readFileSync(HEAP_FILE, "utf8")).heapUsed / MIB;
}

async function listMs({ port }, query, expected) {
  return medianOf(5, () =>
    millisecondsOf(async () => {
      const { sessions } = await (await fetch(`http://127.0.0.1:${port}/api/sessions${query}`)).json();
      if (sessions.length !== expected) throw new Error(`${query} found ${sessions.length} sessions`);
    }),
  );
}

export async function* manySessions(model) {
  prepare(model);
  const startMs = () =>
    medianOf(7, async () => (await measureStart({ subject, model, idleSeconds: 0 })).seconds * 1000);
  yield ["Start to first turn, empty store", await startMs(), "ms"];
  const options = {
    nodeFlags: ["--expose-gc", "--import", join(import.meta.dirname, "report-heap.mjs")],
    env: { HEAP_FILE },
  };
  yield* await withServer(model, options, async (server) => {
    const heapAfter = async (turns) => {
      await measureLoad({ subject, model, server, script: BURST, turns });
      return heapMiB(server);
    };
    const rows = [
      ["Heap after 10,000 turns", await heapAfter(10_000), "MiB"],
      ["Heap after 100,000 turns", await heapAfter(90_000), "MiB"],
      ["List of 100,000 sessions, first page", await listMs(server, "", 50), "ms"],
      ["Search for a word that all of them hold", await listMs(server, "?q=express", 50), "ms"],
    ];
    const { sessions } = await (await fetch(`http://127.0.0.1:${server.port}/api/sessions?limit=1`)).json();
    return [...rows, ["Search for a word that one holds", await listMs(server, `?q=${sessions[0].id}`, 1), "ms"]];
  });
  yield ["Start to first turn, 100,000 stored sessions", await startMs(), "ms"];
  yield [
    "Store size a session",
    statSync(join(projectFolder(subject), ".data/agentfold.db")).size / 1024 / 100_000,
    "KiB",
  ];
}

export async function* openStreams(model) {
  const streams = 5000;
  // Long enough that the last stream opens well before the first one ends.
  const script = { deltas: 20, gapMs: 1000 };
  prepare(model);
  await model.configure(script);
  yield* await withServer(model, {}, async (server) => {
    const peak = { open: 0, rssMiB: 0 };
    let open = 0;
    const turn = async (...parameters) => {
      peak.open = Math.max(peak.open, ++open);
      await subject.turn(...parameters);
      open--;
    };
    const sampler = setInterval(() => (peak.rssMiB = Math.max(peak.rssMiB, server.rssMiB())), 250);
    await driveLoad({
      turn,
      port: server.port,
      script: { ...script, gapMs: 200 },
      clients: streams,
      turns: Infinity,
      seconds: 10,
    });
    clearInterval(sampler);
    return [[`Peak memory with ${peak.open.toLocaleString("en")} streams open`, peak.rssMiB, "MiB"]];
  });
}
