// What is the same for every type of sandbox: the limits of time and output, and the way that files go in and out.
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { SANDBOX_DEFAULTS } from "../../core/config/sandbox-config.ts";
import { formatDuration, timerDelay } from "../../core/time/duration.ts";
import { attachOutputs } from "./attach.ts";
import { Output } from "./output.ts";
import { type Job, LimitError, mebibytes, type Runner } from "./runner.ts";
import { roomFor, survey } from "./survey.ts";
import { copyIn, copyOut } from "./transfer.ts";

const MOST_OUTPUT_BYTES = 64 * 1024 * 1024;
/** Linux takes 128 KiB in one argument. */
const LONGEST_COMMAND = 120_000;
const MOST_LISTED = 100;
const SHOWN_WHEN_STOPPED = 2000;
const KILLED = 137;

const ENV = {
  LANG: "C.UTF-8",
  // What a program had printed before it was stopped would otherwise be lost.
  PYTHONUNBUFFERED: "1",
  PYTHONDONTWRITEBYTECODE: "1",
  PYTHONNOUSERSITE: "1",
  MPLBACKEND: "Agg",
  // NumPy would start a thread for each core, and reserve memory for each.
  OMP_NUM_THREADS: "1",
};

export interface Command extends Pick<Job, "command" | "mounts"> {
  runner: Runner;
  settings: typeof SANDBOX_DEFAULTS;
  timeoutMs: number;
}

export type Caller = Pick<ToolContext, "workspace" | "sessionId" | "signal" | "attach">;

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
  attached?: string[];
  notAttached?: string[];
  notKept?: string[];
}

function checkWords(command: string[]): void {
  if (command.some((word) => word.includes("\0"))) throw new Error("A command cannot hold a NUL character.");
  if (Buffer.byteLength(command.join(" ")) > LONGEST_COMMAND)
    throw new Error(`A command may have ${LONGEST_COMMAND} bytes. Write long text to a file, in parts.`);
}

const listed = (lists: Record<string, string[]>): object =>
  Object.fromEntries(
    Object.entries(lists).flatMap(([key, names]) => (names.length ? [[key, names.slice(0, MOST_LISTED)]] : [])),
  );

function stopped({ message }: LimitError, outputs: Record<string, Output>): Error {
  const endings = Object.entries(outputs).flatMap(([stream, output]) => {
    const text = output.text().slice(-SHOWN_WHEN_STOPPED).toWellFormed();
    return text ? `\n\nThe end of its ${stream}:\n${text}` : [];
  });
  return new Error(`The command was stopped, because ${message}. It has changed no file.${endings.join("")}`);
}

export async function runCommand(given: Command, caller: Caller): Promise<CommandResult> {
  const { command, mounts, runner, settings, timeoutMs } = given;
  const { workspace, sessionId } = caller;
  checkWords(command);
  const held = await survey(workspace);
  const most = roomFor(held, settings.diskBytes);
  const outputs = { stdout: new Output(), stderr: new Output() };
  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = (reason: unknown): void => stopping.abort(reason);
  const cancel = (): void => stop(caller.signal.reason);
  let outputBytes = 0;
  const write: Job["write"] = (stream, data) => {
    if (signal.aborted) return;
    outputs[stream].add(data);
    outputBytes += data.length;
    if (outputBytes > MOST_OUTPUT_BYTES) stop(new LimitError(`it printed more than ${mebibytes(MOST_OUTPUT_BYTES)}`));
  };
  const { memoryBytes, processes, network } = settings;
  const limits = { memoryBytes, processes, diskBytes: most.bytes, timeoutMs };

  caller.signal.throwIfAborted();
  caller.signal.addEventListener("abort", cancel);
  const timeOut = (): void => stop(new LimitError(`it ran for more than ${formatDuration(timeoutMs)}`));
  const timer = setTimeout(timeOut, timerDelay(timeoutMs));
  try {
    const job = { command, mounts, env: { ...ENV }, network, limits, sessionId, signal, write, stop };
    const stage = await runner.open({ ...job, mostFiles: most.files });
    try {
      const before = await copyIn(workspace, held, stage.folder, signal);
      signal.throwIfAborted();
      const exitCode = await stage.run();
      clearTimeout(timer);
      signal.throwIfAborted();
      const left = await survey(stage.folder, { most, unlocks: true });
      signal.throwIfAborted();
      const written = await copyOut(stage.folder, left, before, workspace);
      const attachments = await attachOutputs(stage.folder, left, written, caller.attach);
      if (exitCode === KILLED) outputs.stderr.add("\n[It was killed, perhaps because it ran out of memory.]");
      const [stdout, stderr] = [outputs.stdout.text(), outputs.stderr.text()];
      return { exitCode, stdout, stderr, ...listed({ ...attachments, notKept: left.others.sort() }) };
    } finally {
      await stage.close();
    }
  } catch (error) {
    const reason: unknown = signal.aborted ? signal.reason : error;
    if (reason instanceof LimitError) throw stopped(reason, outputs);
    // The system's own message names a place on the server.
    const { path, code } = Object(reason) as NodeJS.ErrnoException;
    throw path ? new Error(`The sandbox failed on the server (${code}).`, { cause: reason }) : reason;
  } finally {
    clearTimeout(timer);
    caller.signal.removeEventListener("abort", cancel);
  }
}
