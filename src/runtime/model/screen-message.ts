import fs from "node:fs/promises";
import path from "node:path";
import type { FileInfo } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { RunHooks } from "../calls/hooks/run-hooks.ts";
import { filesOf, type PrefaceMessage } from "../log/entries.ts";
import { workspaceOf } from "../store/files.ts";
import type { ModelRun } from "./model-run.ts";
import { answerStep } from "./to-step.ts";

/** Tools would otherwise find the refused files later. */
async function removeFiles({ host, run, journal }: ModelRun, files: FileInfo[] = []): Promise<void> {
  const workspace = workspaceOf(host.store, run.session);
  for (const { name } of journal.isAbandoned ? [] : files) await fs.rm(path.join(workspace, name), { force: true });
}

/** A client's history would otherwise be a way around the hooks. What they refuse is left out. */
async function screenPreface(active: ModelRun, hooks: RunHooks): Promise<void> {
  const { preface = [] } = active.journal.state.request;
  const passed: PrefaceMessage[] = [];
  for (const message of preface) {
    try {
      const { input } = await hooks.beforeRun(message, true);
      passed.push(input === message.text ? message : { ...message, text: input });
    } catch (error) {
      if (!isAgentfoldError(error) || error.code !== "refused") throw error;
      await removeFiles(active, message.files);
    }
  }
  if (preface.some((message, index) => message !== passed[index]))
    active.journal.record({ type: "preface.screened", preface: passed });
}

/** Whether the run's message has yet to be prepared for the model, or answered without it. */
export const isUnprepared = ({ journal: { state } }: ModelRun): boolean => !state.prepared && !state.steps;

/** Shows the run's message to `beforeRun`. Resolves to what that has made of it, or to undefined if it has answered. */
export async function screenMessage(
  active: ModelRun,
  signal: AbortSignal,
): Promise<{ input: string; context?: string } | undefined> {
  const { host, run, journal } = active;
  const { request } = journal.state;
  const hooks = new RunHooks(host, run, signal);
  const isFirst = journal.entries.at(-1)?.position === 1;
  const { input, context, answer } = await screenPreface(active, hooks)
    .then(() => hooks.beforeRun(request, false))
    .catch(async (error: unknown) => {
      await removeFiles(active, isFirst ? filesOf(request) : request.files);
      throw error;
    });
  const screened = { input, context: context.join("\n") || undefined };
  if (answer === undefined) return screened;
  recordPrepared(active, screened);
  journal.record(answerStep(active, answer));
  return undefined;
}

/** From here on the message counts for the model. */
export function recordPrepared(
  { journal }: ModelRun,
  made: { input: string; context?: string; profile?: string },
): void {
  const input = made.input === journal.state.request.text ? undefined : made.input;
  journal.record({ type: "run.prepared", ...made, input });
}
