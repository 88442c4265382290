// A subject's working project under .work/: writing it, building it and starting it.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { NODE_24, subjectEnvironment, WORK_FOLDER } from "./environment.mjs";
import { startServer } from "./server-process.mjs";
import { describeTools, TOOL_COUNT } from "./workload.mjs";

const INSTALLED = ["package.json", "node_modules"];
const CACHES_AMONG_PACKAGES = [".cache", ".nitro", ".vite", ".vite-temp"];
const BUILD_LIMIT_MS = 300_000;

export const projectFolder = (subject) => join(WORK_FOLDER, subject.name);

/** `files` maps paths in the project to their text. */
export function writeFiles(subject, files) {
  for (const [path, text] of Object.entries(files)) {
    const file = join(projectFolder(subject), path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}

/** Leaves the installed packages and fresh sources: no output, cache or stored session. */
export function resetProject(subject, toolCount = TOOL_COUNT) {
  const folder = projectFolder(subject);
  const leftovers = readdirSync(folder).filter((name) => !INSTALLED.includes(name));
  for (const path of [...leftovers, ...CACHES_AMONG_PACKAGES.map((name) => join("node_modules", name))]) {
    rmSync(join(folder, path), { recursive: true, force: true });
  }
  const tools = describeTools(toolCount);
  writeFiles(subject, Object.assign(subject.files(tools), ...tools.map(subject.toolFile)));
}

/** Runs the subject's build command and returns the seconds that it took. */
export function buildProject(subject, model) {
  const startedAt = performance.now();
  const { status, error, stdout, stderr } = spawnSync(NODE_24, subject.build, {
    cwd: projectFolder(subject),
    env: subjectEnvironment({ MODEL_URL: model.url }),
    encoding: "utf8",
    timeout: BUILD_LIMIT_MS,
  });
  if (status !== 0) throw new Error(`The build failed:\n${error?.message ?? (stdout + stderr).slice(-2000)}`);
  return (performance.now() - startedAt) / 1000;
}

export function startProject(subject, model, { nodeFlags = [], env } = {}) {
  return startServer({
    args: [...nodeFlags, ...subject.start],
    cwd: projectFolder(subject),
    env: { MODEL_URL: model.url, ...subject.env, ...env },
    logFile: join(WORK_FOLDER, `${subject.name}.log`),
  });
}

/** The subjects that the arguments name, or all. */
export function chooseAmong(subjects, args) {
  const named = args.filter((arg) => !arg.startsWith("--"));
  const unknown = named.find((name) => !subjects[name]);
  if (unknown) throw new Error(`There is no subject "${unknown}". Choose from ${Object.keys(subjects).join(", ")}.`);
  return (named.length ? named : Object.keys(subjects)).map((key) => ({ ...subjects[key], key }));
}
