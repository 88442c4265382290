import { buildProject, resetProject, startProject, writeFiles } from "../lib/project.mjs";
import { percentile } from "../lib/statistics.mjs";
import { SUBJECTS } from "../subjects/index.mjs";

export const subject = SUBJECTS.agentfold;

/** Builds the benchmark's agent, with `files` in place of its usual ones. */
export function prepare(model, { tools, files = {} } = {}) {
  resetProject(subject, tools);
  writeFiles(subject, files);
  buildProject(subject, model);
}

export async function withServer(model, options, work) {
  const server = await startProject(subject, model, options);
  try {
    return await work(server);
  } finally {
    await server.stop();
  }
}

export async function medianOf(rounds, measure) {
  const samples = [];
  for (let round = 0; round < rounds; round++) samples.push(await measure());
  return percentile(samples, 0.5);
}

export async function millisecondsOf(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}
