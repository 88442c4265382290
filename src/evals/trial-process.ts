// The program that trials run in. See trial-pool.ts.
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import { messageOf } from "../core/errors/error.ts";
import { useCodeCache } from "../core/system/code-cache.ts";
import { printable } from "../core/text/terminal.ts";
import type { EvalCase } from "./cases.ts";
import { type Judge, openJudge } from "./judge.ts";
import type { Spending } from "./meter.ts";
import { runTrial, type Trial } from "./trial.ts";

useCodeCache();

export interface Order {
  id: number;
  setup: ProjectSetup;
  evalCase: EvalCase;
  model: string;
  /** Absent if no case needs one. */
  judgeModel?: string;
}

export interface Delivery {
  id: number;
  trial: Trial;
  /** By this process so far. */
  judged?: Spending;
  heapBytes: number;
}

let opening: Promise<Judge> | undefined;

async function carryOut({ id, setup, evalCase, model, judgeModel }: Order): Promise<void> {
  const judge = judgeModel ? await (opening ??= openJudge(setup, judgeModel)) : undefined;
  const trial = await runTrial(setup, evalCase, model, judge);
  const judged = judge && { usage: judge.meter.usage, cost: judge.meter.cost };
  process.send?.({ id, trial, judged, heapBytes: process.memoryUsage().heapUsed } satisfies Delivery);
}

process.on("message", (order: Order) =>
  carryOut(order).catch((error: unknown) => {
    // Only an answer or the end of this process settles a trial.
    console.error(printable(messageOf(error)));
    process.exit(1);
  }),
);
process.on("unhandledRejection", (error) =>
  console.error(printable(`A promise was rejected unseen: ${messageOf(error)}`)),
);
// Exiting, unlike dying of a signal, removes the trials' stores.
for (const event of ["disconnect", "SIGINT", "SIGTERM"]) process.once(event, () => process.exit());
