import type { FileInfo } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Driver } from "../../runtime/calls/driver.ts";
import { oneCallDriver } from "../../runtime/calls/one-call-driver.ts";
import { isUnprepared } from "../../runtime/model/screen-message.ts";
import { answerStep } from "../../runtime/model/to-step.ts";
import type { DrivenRun } from "../../runtime/runs/host.ts";
import type { Origin, Outcome } from "./brief.ts";
import { report } from "./report.ts";

/** Makes the call, and reports before it ends. So whoever sees it end finds the turn with its outcome. */
export function workDriver(engine: Engine, active: DrivenRun): Driver {
  const { run, journal } = active;
  const driver = oneCallDriver(active);
  return {
    ...driver,
    async advance(signal) {
      const next = await driver.advance(signal);
      if (typeof next === "string") return next;
      // The outcome must not be told and then lost.
      await journal.commit(true);
      const watched = { runId: run.id, caller: run.caller, origin: journal.state.request.brief as Origin };
      await report(engine, watched, journal.entries).catch((error: unknown) => {
        // The call's job tries again.
        if (!isAgentfoldError(error)) throw error;
      });
      return next;
    },
  };
}

/** Copies, so that they outlast the session of the work. */
async function copyFiles({ host: { store }, run }: DrivenRun, files: FileInfo[]): Promise<FileInfo[]> {
  const copies: FileInfo[] = [];
  for (const file of files) {
    const [copy, data] = [{ ...file, id: newId("file") }, await store.files.data(file.id)];
    if (!data) continue;
    await store.files.put({ ...copy, data }, run.caller, run.session);
    copies.push(copy);
  }
  return copies;
}

/** Logs the call again, now with its outcome, and leaves the answer to the model. */
export const outcomeDriver = (active: DrivenRun, model: Driver): Driver => ({
  toolFor: model.toolFor,
  async advance(signal) {
    if (!isUnprepared(active)) return model.advance(signal);
    const { journal } = active;
    const { runId, call, files, status, result } = journal.state.request.brief as Outcome;
    const copies = await copyFiles(active, files);
    const callId = newId("call");
    // Some providers take a call only after a message of the user's. It holds nothing that a tool has said.
    const input = `[The background call ${runId} has ended. Its outcome follows, and the tool has not run again.]`;
    journal.record({ type: "run.prepared", input });
    journal.record({
      ...answerStep(active, ""),
      provider: "background",
      parts: [{ type: "call", id: callId, ...call }],
    });
    journal.record({ type: "tool.started", callId, arguments: call.arguments });
    for (const file of copies) journal.record({ type: "file.created", callId, file });
    journal.record({ type: "tool.finished", callId, status, result });
    return "again";
  },
});
