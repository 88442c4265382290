import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext, WorkflowContext } from "agentfold";
import type { Services } from "../services.ts";

/**
 * Find an order.
 * @AITool
 * @idempotent
 */
export const findOrder = (order: string) => `found ${order}`;

/** @AITool Charge the customer for an order. */
export async function charge(order: string, { services, progress }: ToolContext<Services>) {
  await services.book(order);
  progress("Waiting for the bank");
  // A kill in this pause finds the money moved and the result not yet stored.
  await sleep(400);
  return `charged ${order}`;
}

/** @AITool Charge for an order, and wait until the carrier has it. */
export async function ship(order: string, flow: WorkflowContext<Services>) {
  await Promise.all([flow.call(charge, order), flow.sleep("1s")]);
  return `${await flow.receive<string>(order, { timeout: "1m" })} ${order}`;
}

/** @AITool Ask the carrier where an order is. */
export const track = (order: string, { secret }: ToolContext) => `tracked ${order} with ${secret("CARRIER_KEY")}`;

/** @AITool Send back a copy of the receipt that was uploaded for an order. */
export async function copyReceipt(order: string, { workspace, attach }: ToolContext) {
  await attach({
    name: "copy.bin",
    mediaType: "application/octet-stream",
    data: await readFile(join(workspace, "receipt.bin")),
  });
  return `copied ${order}`;
}
