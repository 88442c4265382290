import { mkdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { WorkflowContext } from "agentfold";

/**
 * Go through some payments, a step for each.
 * @AITool
 * @hidden
 */
export async function reconcile(payments: number, failsOnce: boolean, flow: WorkflowContext) {
  for (let done = 0; done < payments; done++) await flow.step("match", () => done, { idempotent: true });
  await flow.step("close", async () => {
    const isFirstTry = failsOnce && (await mkdir(join(tmpdir(), flow.runId), { recursive: true }));
    if (isFirstTry) throw new Error("The books are locked.");
  });
  return payments;
}

/**
 * Wait for the bank's word on an order.
 * @AITool
 * @hidden
 */
export async function awaitPayment(order: string, tellsBank: boolean, flow: WorkflowContext) {
  if (tellsBank) {
    const body = JSON.stringify({ thread: order, text: flow.callbackUrl(order) });
    await flow.step("tell the bank", async () => {
      await fetch(`${process.env.OUTSIDE_URL}/replies`, { method: "POST", body });
    });
  }
  return (await flow.receive<string>(order, { timeout: "1d" }))?.length;
}
