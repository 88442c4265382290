import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { bundle } from "../../compiler/code/bundle.ts";
import type { ProjectFile } from "../../compiler/project/files.ts";
import { Inputs, type Stamps } from "../../compiler/project/inputs.ts";
import { packageFile } from "../../compiler/project/package-files.ts";
import { formatDiagnostics } from "../../compiler/project/report.ts";
import type { Env } from "../../core/system/env-file.ts";
import { formatDuration, timerDelay } from "../../core/time/duration.ts";
import type { TestResult } from "./reporter.ts";

export interface FileJob {
  root: string;
  /** Inside the project, so that the bundle finds its packages. */
  scratch: string;
  env: Env;
  grep?: string;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface FileResult {
  file: string;
  tests: TestResult[];
  /** What the tests and the tools printed. */
  output: string;
  /** The files that the tests import. */
  stamps: Stamps;
}

const LONGEST_OUTPUT = 100_000;

const REPORT_LOAD_FAILURE = '(error) => void require("node:test").test("The file", () => Promise.reject(error))';

const ownUrl = (name: string): string => pathToFileURL(packageFile(`lib/${name}.mjs`)).href;

const fileFailure = (error: string): TestResult => ({ name: "The file", status: "failed", ms: 0, error });

async function execute(program: string, job: FileJob): Promise<Pick<FileResult, "tests" | "output">> {
  const { root, env, grep, timeoutMs, signal } = job;
  const flags = ["--enable-source-maps", `--test-reporter=${ownUrl("test-reporter")}`];
  const child = spawn(process.execPath, [...flags, ...(grep ? [`--test-name-pattern=${grep}`] : []), program], {
    cwd: root,
    // With that variable, node:test would report to whichever runner started this command.
    env: { ...env, NODE_TEST_CONTEXT: undefined },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const tests: TestResult[] = [];
  let output = "";
  let isWhole = false;
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding("utf8").on("data", (text: string) => (output = (output + text).slice(-LONGEST_OUTPUT)));
  createInterface(child.stdio[3] as Readable).on("line", (line) => {
    const message: TestResult | "end" = JSON.parse(line);
    if (message === "end") isWhole = true;
    else tests.push(message);
  });
  const stop = (): void => {
    child.kill("SIGKILL");
    // A process that the test started may still hold these.
    for (const stream of child.stdio) stream?.destroy();
  };
  const timer = setTimeout(() => {
    const advice = "A test hangs, or left something open: close each agent. --timeout allows more time.";
    tests.push(fileFailure(`It did not end within ${formatDuration(timeoutMs)}. ${advice}`));
    stop();
  }, timerDelay(timeoutMs));
  signal.addEventListener("abort", stop);
  const [code, killedBy] = await once(child, "close");
  clearTimeout(timer);
  signal.removeEventListener("abort", stop);
  if ((code !== 0 || (tests.length && !isWhole)) && !tests.some(({ status }) => status === "failed"))
    tests.push(fileFailure(`Its process ended early, with ${killedBy ?? `status ${code}`}.`));
  if (!tests.length && !grep) tests.push(fileFailure('It has no tests. Declare them with "test" from "node:test".'));
  return { tests, output };
}

/** Compiles a test file as tools are compiled, and runs it under node:test in a process of its own. */
export async function runFile(file: ProjectFile, job: FileJob): Promise<FileResult> {
  const { root } = job;
  const outFile = path.join(fs.mkdtempSync(path.join(job.scratch, "file-")), "test.mjs");
  const inputs = new Inputs(root);
  const unrun = (error: string): FileResult => ({
    file: file.name,
    tests: [fileFailure(error)],
    output: "",
    stamps: inputs.stamps,
  });
  inputs.add(file.real);
  if (/^import\b[^;]*["']vitest["']/m.test(fs.readFileSync(file.real, "utf8")))
    return unrun('It is written for Vitest. Run it with "npx vitest", or import "test" from "node:test".');
  const { code, map, diagnostics } = await bundle({
    root,
    modules: [file],
    outFile,
    inputs,
    locate: (real) => real,
    isInProject: true,
    outside: {
      agentfold: ownUrl("index"),
      "agentfold/client": ownUrl("client"),
      "agentfold/testing": ownUrl("testing"),
    },
  });
  if (diagnostics.length) return unrun(formatDiagnostics(root, diagnostics));
  fs.writeFileSync(`${outFile}.map`, map);
  const start = `await __modules[${JSON.stringify(file.name)}]().catch(${REPORT_LOAD_FAILURE});`;
  fs.writeFileSync(outFile, `${code}${start}\n//# source${"MappingURL"}=test.mjs.map\n`);
  return { file: file.name, stamps: inputs.stamps, ...(await execute(outFile, job)) };
}
