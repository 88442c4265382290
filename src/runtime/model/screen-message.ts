import fs from "node:fs/promises";
import path from "node:path";
import type { FileInfo } from "../../core/api/run.ts";
import { hooksOf, type RunHooks } from "../calls/hooks/run-hooks.ts";
import { isRefusal } from "../calls/hooks/screen-content.ts";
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
  const { preface = [], isScreened } = active.journal.state.request;
  const passed: PrefaceMessage[] = [];
  for (const message of preface) {
    try {
      const text = isScreened ? message.text : await hooks.beforeContent({ source: "history", text: message.text });
      const { input } = await hooks.beforeRun({ ...message, text }, true);
      passed.push(input === message.text ? message : { ...message, text: input });
    } catch (error) {
      if (!isRefusal(error)) throw error;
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
  const { journal } = active;
  const { request } = journal.state;
  const hooks = hooksOf(active, signal);
  const isFirst = journal.entries[0]?.position === 1;
  const { input, context, answer } = await screenPreface(active, hooks)
    .then(() => hooks.beforeRun(request, false))
    .catch(async (error: unknown) => {
      await removeFiles(active, isFirst ? filesOf(request) : request.files);
      throw error;
    });
  const screened = { input, context: context.join("\n") || undefined };
  if (answer === undefined) return screened;
  await recordPrepared(active, screened, signal);
  journal.record(answerStep(active, answer));
  return undefined;
}

/** From here on the message counts for the model. Whatever of it `beforeContent` has not seen passes that first. */
export async function recordPrepared(
  active: ModelRun,
  { input, context, profile }: { input: string; context?: string; profile?: string },
  signal: AbortSignal,
): Promise<void> {
  const { journal, parent } = active;
  const { text, isScreened } = journal.state.request;
  const hooks = hooksOf(active, signal);
  const source = parent || input !== text ? "prompt" : "message";
  const passed = isScreened && input === text ? input : await hooks.beforeContent({ source, text: input });
  context &&= await hooks.beforeContent({ source: "prompt", text: context });
  journal.record({ type: "run.prepared", input: passed === text ? undefined : passed, context, profile });
}
