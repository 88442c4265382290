import type { RunResult } from "../../core/api/run.ts";
import { endProcess } from "../../core/system/end-process.ts";
import { tell, write } from "../output.ts";
import { describeStart, report } from "../report.ts";
import { EXIT } from "../verb.ts";
import { type Chat, explain } from "./chat.ts";
import type { Display } from "./display.ts";
import { enter } from "./local-commands.ts";
import { STAFF_POLL_MS } from "./staff-turns.ts";

/** Answers go to standard output once they are whole, so that a retried step leaves nothing there. */
export const PLAIN_DISPLAY: Display = {
  event(event) {
    if (event.type === "tool.started") tell(describeStart(event));
  },
  note: tell,
  problem: tell,
  replay() {},
};

/** Without a terminal, each line is a message. It stops at the first turn that fails or waits. */
export async function chatInLines(chat: Chat, sessionId: string | undefined, asJson: boolean): Promise<number> {
  let isReaderGone = false;
  let isBusy = true;
  process.stdout.on("error", () => {
    isReaderGone = true;
  });
  let isInterrupted = false;
  const cancel = (runId: string): Promise<unknown> =>
    chat.client.cancel(runId).catch((error: unknown) => tell(explain(error)));
  // What is left running would count as a crash, and the next process would carry it on.
  process.on("SIGINT", () => {
    if (!isBusy || isInterrupted) return endProcess(EXIT.failed);
    isInterrupted = true;
    chat.cancel();
    for (const runId of chat.background.open) void cancel(runId);
  });
  const show = async (result: RunResult | undefined): Promise<number> => {
    if (!result) return EXIT.done;
    if (asJson) write(`${JSON.stringify(result)}\n`);
    const status = report(asJson ? { ...result, output: "" } : result, false);
    // A closed pipe is reported only after the write.
    await new Promise(setImmediate);
    return status;
  };
  // Before the next line, so that a script's output has one order.
  const showOutcomes = async (): Promise<number> => {
    for (const runId of chat.background.open) {
      if (isInterrupted) await cancel(runId);
      const work = await chat.client.wait(runId);
      for (const result of work.status === "waiting" ? [work] : await chat.takeUp(work)) {
        const status = await show(result);
        if (status !== EXIT.done) return status;
      }
    }
    return chat.background.open.length ? showOutcomes() : EXIT.done;
  };
  let showingStaff = Promise.resolve();
  const showStaff = (): Promise<void> =>
    (showingStaff = showingStaff
      .then(async () => {
        for (const result of await chat.show(await chat.staff.news())) await show(result);
      })
      .catch((error: unknown) => tell(explain(error))));
  const polling = setInterval(() => isBusy || void showStaff(), STAFF_POLL_MS);
  try {
    let status = await show(sessionId === undefined ? undefined : await chat.resume(sessionId));
    if (status !== EXIT.done) return status;
    isBusy = false;
    const { createInterface } = process.getBuiltinModule("node:readline");
    for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
      if (!line.trim()) continue;
      isBusy = true;
      await showStaff();
      const result = await enter(chat, line.trim());
      if (result === "exit") break;
      status = await show(result);
      if (status === EXIT.done || isInterrupted) status = await showOutcomes();
      if (isInterrupted) return EXIT.failed;
      isBusy = false;
      if (status !== EXIT.done || isReaderGone) break;
    }
    return status;
  } catch (error) {
    tell(explain(error));
    return EXIT.failed;
  } finally {
    clearInterval(polling);
    await showingStaff;
  }
}
