import { parseCommand } from "../../core/api/command.ts";
import type { Attachment, FileInfo, RunError } from "../../core/api/run.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { framesOf } from "../../core/system/logger.ts";
import type { Sessions } from "../../engine/sessions.ts";
import { CANCELLED, type Driver } from "../../runtime/calls/driver.ts";
import { scopeOf } from "../../runtime/calls/hooks/run-hooks.ts";
import { Invocation } from "../../runtime/calls/tools/invoke.ts";
import { withinBudget } from "../../runtime/model/driver.ts";
import { isUnprepared, recordPrepared, screenMessage } from "../../runtime/model/screen-message.ts";
import { answerStep } from "../../runtime/model/to-step.ts";
import type { DrivenRun } from "../../runtime/runs/host.ts";
import { infoOf, toStoredFile } from "../../runtime/store/files.ts";
import { commandsFor } from "./catalogue.ts";
import type { ChatCommand, Outcome } from "./command.ts";

interface Commands {
  /** The project's. */
  own: ChatCommand[];
  sessions: Sessions;
}

async function call(
  { sessions }: Commands,
  active: DrivenRun,
  command: ChatCommand,
  args: string,
  files: FileInfo[],
  signal: AbortSignal,
): Promise<Outcome> {
  const { host, run, journal } = active;
  const storing: Promise<void>[] = [];
  const attach = async (attachment: Attachment): Promise<FileInfo> => {
    const file = toStoredFile(attachment);
    files.push(infoOf(file));
    storing.push(host.store.files.put(file, run.caller, run.session));
    await storing.at(-1);
    return infoOf(file);
  };
  if (command.file) {
    if (journal.state.isEffectStarted) {
      const message = `The process stopped while /${command.name} was running, so it may or may not have taken effect.`;
      throw new AgentfoldError("command-interrupted", message);
    }
    journal.record({ type: "effect.started" });
    await journal.commit(true);
  }
  const invocation = new Invocation({ ...scopeOf(host, run), attach });
  const interrupt = (): void => invocation.interrupt("cancelled", "The run was stopped.");
  if (signal.aborted) interrupt();
  signal.addEventListener("abort", interrupt);
  const work = (): Outcome | Promise<Outcome> => command.run(args, invocation.context, active, sessions);
  // A built-in command writes to the log, so it is never left running.
  const code = { source: `command /${command.name}`, place: { file: command.file } };
  const outcome = await (command.file ? invocation.within(host.limits.toolTimeout, work, code) : work());
  await Promise.all(storing);
  return outcome;
}

async function runCommand(commands: Commands, active: DrivenRun, signal: AbortSignal): Promise<RunError | undefined> {
  const screened = await screenMessage(active, signal);
  if (!screened) return undefined;
  const { input, context } = screened;
  const { host, run, journal } = active;
  const { name, args = "" } = parseCommand(input) ?? {};
  if (name !== journal.state.request.command) return void (await recordPrepared(active, { input, context }, signal));
  const command = commandsFor(commands.own, host, run.caller).find((each) => each.name === name);
  if (!command) return { code: "unknown-command", message: `The command /${name} no longer exists.` };
  const files: FileInfo[] = [];
  let outcome: Outcome;
  try {
    outcome = await call(commands, active, command, args, files, signal);
  } catch (error) {
    if (signal.aborted) return undefined;
    if (!command.file && !isAgentfoldError(error)) throw error;
    const isOwn = isAgentfoldError(error) && (!command.file || error.code === "command-interrupted");
    if (isOwn) return { code: error.code, message: error.message };
    host.log.error("A command failed.", { runId: run.id, file: command.file, at: framesOf(error) });
    return {
      code: "command-failed",
      message: host.secrets.mask(`/${name} failed: ${messageOf(error)}`).toWellFormed(),
    };
  }
  if (signal.aborted) return undefined;
  if ("prompt" in outcome) {
    const input = host.secrets.mask(outcome.prompt).toWellFormed();
    await recordPrepared(active, { input, context, profile: outcome.profile }, signal);
  } else {
    journal.record({ type: "directive", action: outcome.action, profile: outcome.profile });
    journal.record({ ...answerStep(active, host.secrets.mask(outcome.text)), provider: "command", isAside: true });
  }
  for (const file of files) journal.record({ type: "file.created", callId: "", file });
  return undefined;
}

/** Runs the command. The model's driver then ends the run with its answer, or takes up its prompt. */
export const commandDriver = (commands: Commands, active: DrivenRun, model: Driver): Driver => ({
  toolFor: model.toolFor,
  async advance(signal) {
    if (!isUnprepared(active)) return model.advance(signal);
    if (active.journal.state.isCancelled) return { ...CANCELLED, withdraws: true };
    if (active.stopping.aborted) return "idle";
    const next = await withinBudget(active, signal, () => runCommand(commands, active, signal));
    return next === "again" ? next : { ...next, withdraws: true };
  },
});
