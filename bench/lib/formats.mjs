// CPU for a burst turn on each wire format, against chat completions.
import { measureLoad } from "./measurements.mjs";
import { buildProject, resetProject, startProject, writeFiles } from "./project.mjs";
import { repeat } from "./statistics.mjs";
import { BURST } from "./workload.mjs";

const CHAT_COMPLETIONS = "openai-compatible";

/** The servers take short turns at the machine, so that its drift falls on all alike and none idles for long. */
export async function measureFormats(subject, model, { rounds, warmSeconds, roundSeconds }) {
  const { names, files } = subject.formats;
  resetProject(subject);
  writeFiles(subject, files);
  buildProject(subject, model);
  const servers = new Map();
  async function ratios(seconds) {
    const cpu = {};
    for (const [name, server] of servers)
      cpu[name] = (await measureLoad({ subject, model, server, script: BURST, seconds })).cpuMsPerTurn;
    return Object.fromEntries(names.map((name) => [name, cpu[name] / cpu[CHAT_COMPLETIONS]]));
  }
  try {
    for (const name of [CHAT_COMPLETIONS, ...names]) {
      const env = { MODEL_FORMAT: name, MODEL_KEY: "unused", AGENTFOLD_DATA: `.data-${name}` };
      servers.set(name, await startProject(subject, model, { env }));
    }
    await repeat(4, () => ratios(warmSeconds / 8));
    return await repeat(2 * rounds - 1, () => ratios(roundSeconds / 3));
  } finally {
    for (const server of servers.values()) await server.stop();
  }
}
