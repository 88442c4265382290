import { parseCommand } from "../../core/api/command.ts";
import type { Attachment, FileInfo, RunError } from "../../core/api/run.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { scopeOf } from "../calls/hooks/run-hooks.ts";
import { Invocation } from "../calls/tools/invoke.ts";
import type { Turn } from "../calls/turn.ts";
import { BY_COMMAND } from "../log/entries.ts";
import { answerStep } from "../model/hooked-step.ts";
import { framesOf } from "../observe/logger.ts";
import { infoOf, toStoredFile } from "../store/files.ts";
import { commandsFor } from "./catalogue.ts";
import type { ChatCommand, Outcome } from "./command.ts";

async function call(
  turn: Turn,
  command: ChatCommand,
  args: string,
  files: FileInfo[],
  signal: AbortSignal,
): Promise<Outcome> {
  const { host, lease, journal } = turn;
  const storing: Promise<void>[] = [];
  const attach = async (attachment: Attachment): Promise<FileInfo> => {
    const file = toStoredFile(attachment);
    files.push(infoOf(file));
    storing.push(host.store.files.put(file, lease.run.caller, lease.session));
    await storing.at(-1);
    return infoOf(file);
  };
  if (command.file) {
    if (journal.state.isCommandStarted) {
      const message = `The process stopped while /${command.name} was running, so it may or may not have taken effect.`;
      throw new AgentfoldError("command-interrupted", message);
    }
    journal.record({ type: "command.started" });
    await journal.commit(true);
  }
  const invocation = new Invocation({ ...scopeOf(host, lease.run), attach });
  const interrupt = (): void => invocation.interrupt("cancelled", "The run was stopped.");
  if (signal.aborted) interrupt();
  signal.addEventListener("abort", interrupt);
  const work = (): Outcome | Promise<Outcome> => command.run(args, invocation.context, turn);
  // A built-in command writes to the log, so it is never left running.
  const outcome = await (command.file ? invocation.within(host.limits.toolTimeout, work) : work());
  await Promise.all(storing);
  return outcome;
}

/** Takes the place of a run's first step. `input` and `context` are as `beforeRun` left them. */
export async function runCommand(
  turn: Turn,
  { input, context }: { input: string; context?: string },
  signal: AbortSignal,
): Promise<RunError | undefined> {
  const { host, lease, journal } = turn;
  const { name, args = "" } = parseCommand(input) ?? {};
  if (name !== journal.state.request.command) return void journal.record({ type: "run.prepared", input, context });
  const command = commandsFor(host, lease.run.caller).find((each) => each.name === name);
  if (!command) return { code: "unknown-command", message: `The command /${name} no longer exists.` };
  const files: FileInfo[] = [];
  let outcome: Outcome;
  try {
    outcome = await call(turn, command, args, files, signal);
  } catch (error) {
    if (signal.aborted) return undefined;
    if (!command.file && !isAgentfoldError(error)) throw error;
    const isOwn = isAgentfoldError(error) && (!command.file || error.code === "command-interrupted");
    if (isOwn) return { code: error.code, message: error.message };
    host.log.error("A command failed.", { runId: lease.run.id, file: command.file, at: framesOf(error) });
    return {
      code: "command-failed",
      message: host.secrets.mask(`/${name} failed: ${messageOf(error)}`).toWellFormed(),
    };
  }
  if (signal.aborted) return undefined;
  if ("prompt" in outcome) {
    const input = host.secrets.mask(outcome.prompt).toWellFormed();
    journal.record({ type: "run.prepared", input, context, profile: outcome.profile });
  } else {
    journal.record({ type: "command.finished", action: outcome.action, profile: outcome.profile });
    journal.record({ ...answerStep(turn, host.secrets.mask(outcome.text)), provider: BY_COMMAND });
  }
  for (const file of files) journal.record({ type: "file.created", callId: "", file });
  return undefined;
}
