// Measures the installed subjects one after another and reports. run.mjs starts it inside the network namespace.
import { mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { dirname } from "node:path";
import { installedVersion } from "./lib/install.mjs";
import { startMockModel } from "./lib/mock-model.mjs";
import { measureSubject, PLANS } from "./lib/suite.mjs";
import { renderChart } from "./report/chart.mjs";
import { renderMarkdown } from "./report/markdown.mjs";
import { judgeTargets } from "./report/targets.mjs";
import { SUBJECTS } from "./subjects/index.mjs";

const job = JSON.parse(process.argv[2]);
const plan = { ...PLANS[job.plan], ...(job.warmSeconds && { warmSeconds: job.warmSeconds }) };

// One subject's failure is reported and does not cost the others their figures.
async function resultFor(subject, model) {
  const { name, label, kind, keeps } = subject;
  try {
    if (job.installErrors[name]) throw new Error(job.installErrors[name]);
    const figures = await measureSubject(subject, model, plan);
    return { name, label, kind, keeps, version: installedVersion(subject), figures };
  } catch (error) {
    console.error(`${label} failed. ${error.message}`);
    return { name, label, kind, keeps, error: error.message };
  }
}

function save(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  console.error(`Wrote ${file}`);
}

const model = await startMockModel();
const subjects = [];
for (const name of job.names) subjects.push(await resultFor(SUBJECTS[name], model));
model.stop();

const results = {
  date: new Date().toISOString(),
  machine: {
    cpu: cpus()[0].model,
    cores: availableParallelism(),
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    node: process.version,
  },
  plan: { name: job.plan, ...plan },
  subjects,
  targets: judgeTargets(subjects),
};
save(job.jsonFile, `${JSON.stringify(results, null, 2)}\n`);
if (job.chartFile) save(job.chartFile, renderChart(results));
console.log(renderMarkdown(results));
process.exitCode = subjects.some(({ error }) => error) ? 1 : 0;
