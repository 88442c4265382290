// The order and length of the measurements for one subject.
import { measureFormats } from "./formats.mjs";
import { measureBuild, measureInstall, measureLoad, measureStart } from "./measurements.mjs";
import { startProject } from "./project.mjs";
import { repeat } from "./statistics.mjs";
import { BURST, PACED, TOOL_COUNT } from "./workload.mjs";

export const PLANS = {
  full: { rounds: 3, warmSeconds: 20, pacedWarmSeconds: 4, roundSeconds: 6, idleSeconds: 3, largeBuild: true },
  quick: { rounds: 3, warmSeconds: 5, pacedWarmSeconds: 1, roundSeconds: 2, idleSeconds: 0.5, largeBuild: false },
};

async function measureUnderLoad(subject, model, plan) {
  const server = await startProject(subject, model);
  async function warmThenMeasure(script, warmSeconds) {
    const stretch = (seconds) => measureLoad({ subject, model, server, script, seconds });
    await stretch(warmSeconds);
    return repeat(plan.rounds, () => stretch(plan.roundSeconds));
  }
  // No pause from here on: a server that has idled loses its optimised code and costs several times as much.
  try {
    const burst = await warmThenMeasure(BURST, plan.warmSeconds * (subject.warmUpFactor ?? 1));
    const paced = await warmThenMeasure(PACED, plan.pacedWarmSeconds);
    return { burst, paced };
  } finally {
    await server.stop();
  }
}

/** Returns `{ group: { name: { median, min, max, samples } } }`. */
export async function measureSubject(subject, model, plan) {
  const announce = (stage) => console.error(`${subject.label}: ${stage}`);
  const builds = (toolCount) => repeat(plan.rounds, () => measureBuild({ subject, model, toolCount }));
  const figures = { install: await repeat(1, () => measureInstall(subject)) };

  if (subject.build) {
    announce("build");
    if (subject.comparesRebuilds && plan.largeBuild) figures.build100 = await builds(100);
    // Last, because it leaves the build that is served below.
    figures.build10 = await builds(TOOL_COUNT);
  }

  announce("start");
  // The very first start also creates the store and fills caches, so it is kept apart.
  const { seconds } = await repeat(1, () => measureStart({ subject, model, idleSeconds: 0 }));
  figures.firstStart = { seconds };
  figures.start = await repeat(plan.rounds, () => measureStart({ subject, model, idleSeconds: plan.idleSeconds }));

  announce("load");
  Object.assign(figures, await measureUnderLoad(subject, model, plan));

  if (subject.formats) {
    announce("formats");
    figures.formatRatios = await measureFormats(subject, model, plan);
  }
  return figures;
}
