import { setMaxListeners } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { findProject } from "../../compiler/agents/find-project.ts";
import { outputOf } from "../../compiler/build/options.ts";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { readRecord } from "../../compiler/output/state.ts";
import { listFolder, type ProjectFile } from "../../compiler/project/files.ts";
import { changedFiles, Inputs, type Stamps } from "../../compiler/project/inputs.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { filesNamed } from "../../core/system/text-file.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import { type FileJob, type FileResult, runFile } from "../../testing/runner/run-file.ts";
import { readTestSetup } from "../../testing/test-build.ts";
import { chooseFiles, readGrep } from "../choose-files.ts";
import { counted, indented, printJson, printStyled, tell } from "../output.ts";
import { buildIfStale, checkIsProject } from "../project.ts";
import { type Command, EXIT, JSON_FLAG, usageError, type Verb } from "../verb.ts";

const POLL_MS = 200;
const MARKS = { passed: ["green", "✓"], failed: ["red", "✗"], skipped: ["dim", "-"] } as const;

const findTests = (root: string): ProjectFile[] =>
  filesNamed(root, ["tests", "tools"])
    .flatMap((folder) => listFolder(root, folder).files)
    .filter(({ name }) => /\.(test|spec)\.m?[jt]s$/i.test(name) && !name.includes("/node_modules/"));

function show({ file, tests, output }: FileResult): void {
  printStyled(["bold", file]);
  for (const { name, status, ms, error } of tests) {
    printStyled("  ", MARKS[status], ` ${name} `, ["dim", ms ? `${ms} ms` : ""]);
    if (error) printStyled(`\n${indented(error, 6)}\n`);
  }
  if (output.trim()) tell(`${file} printed:\n${indented(output.trimEnd(), 2)}`);
}

async function runOnce(
  command: Command,
  setup: ProjectSetup,
  job: Omit<FileJob, "scratch">,
  stamps: Stamps,
): Promise<boolean> {
  const files = chooseFiles(setup.root, findTests(setup.root), command.words, "test");
  // Once here, and not in each file's process. Tests of the tools alone need no instructions.
  await buildIfStale({ ...setup, toolsOnly: true });
  const scratch = fs.mkdtempSync(path.join(setup.root, outputOf(setup), "run-"));
  // Here, so that the stores of a process that was killed go too.
  const env = { ...job.env, AGENTFOLD_TEST_DATA: scratch };
  const results = await pLimit(os.availableParallelism())
    .map(files, async (file) => {
      if (job.signal.aborted) return [];
      const result = await runFile(file, { ...job, env, scratch });
      Object.assign(stamps, result.stamps);
      if (!command.has("json") && !job.signal.aborted) show(result);
      return [result];
    })
    .finally(() => fs.rmSync(scratch, { recursive: true, force: true }));
  if (job.signal.aborted) return false;
  const tests = results.flat().flatMap(({ file, tests }) => tests.map((test) => ({ file, ...test })));
  const count = (wanted: string): number => tests.filter(({ status }) => status === wanted).length;
  const [passed, failed, skipped] = [count("passed"), count("failed"), count("skipped")];
  const ok = !failed && passed > 0;
  const summary = `${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ""}`;
  if (command.has("json")) printJson({ ok, passed, failed, skipped, tests });
  else printStyled("\n", [ok ? "green" : "red", summary], ` in ${counted(files.length, "file")}`);
  if (!failed && !passed) tell("No test was run.");
  return ok;
}

/** Runs again whenever a file changes that the agent or a test is made from. */
async function watch(
  setup: ProjectSetup,
  run: (stamps: Stamps) => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  const { root } = setup;
  const listing = (): string => JSON.stringify([findProject(root), findTests(root)]);
  while (!signal.aborted) {
    const [listed, inputs, project] = [listing(), new Inputs(root), findProject(root)];
    // A build that fails records nothing, so the project's own files are noted here.
    for (const { real } of [project.toolFiles, ...Object.values(project.folders)].flat()) inputs.add(real);
    for (const file of [project.settingsFile, project.instructionsFile, project.servicesFile])
      if (file) inputs.add(file);
    await run(inputs.stamps).catch((error: unknown) => {
      if (!isAgentfoldError(error) || error.code === "usage") throw error;
      tell(error.message);
    });
    for (const file of Object.keys(readRecord(root, "state.json", outputOf(setup))?.stamps ?? {})) inputs.add(file);
    tell("Waiting for a change. Ctrl-C ends.\n");
    do await sleep(POLL_MS);
    while (!signal.aborted && !changedFiles(root, inputs.stamps).length && listing() === listed);
  }
}

export const verb: Verb = {
  usage: ["test [FILTER...]"],
  about:
    'Runs the *.test.ts files whose path holds a FILTER, or all, with node:test. The environment defaults to "test".',
  flags: {
    grep: { value: "PATTERN", help: "Run only the tests whose name matches" },
    watch: { help: "Run again after each change" },
    record: { help: "Call the real model in tests that name a recording, and save its replies" },
    model: { value: "MODEL", help: "The model to record (default: the agent's)" },
    timeout: { value: "DURATION", help: "For each file (default: 2m)" },
    ...JSON_FLAG,
  },
  async run(command) {
    const timeoutMs = parseDuration(command.flag("timeout") ?? "2m");
    if (!timeoutMs) throw usageError(`--timeout needs ${DURATION_RULE}.`);
    if (command.has("model") && !command.has("record")) throw usageError("--model needs --record.");
    if (command.has("watch") && command.has("record"))
      throw usageError("--record with --watch would call the model after each change. Use one.");
    const setup = readTestSetup(command.flag("project") ?? ".", command.flag("environment"), "test");
    const { root, environment } = setup;
    checkIsProject(setup);
    const record = command.has("record") ? (command.flag("model") ?? "1") : "";
    const env = { ...setup.env, AGENTFOLD_ENV: environment, AGENTFOLD_RECORD: record };
    const interruption = new AbortController();
    const { signal } = interruption;
    setMaxListeners(0, signal);
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interruption.abort());
    const job = { root, env, grep: readGrep(command)?.toString(), timeoutMs, signal };
    const run = (stamps: Stamps): Promise<boolean> => runOnce(command, setup, job, stamps);
    if (!command.has("watch")) return (await run({})) ? EXIT.done : EXIT.failed;
    await watch(setup, run, signal);
    return EXIT.done;
  },
};
