import type { ToolContext } from "agentfold";
import type { Services } from "../../../services.ts";

/**
 * List the free slots in the workshop.
 * @AITool
 * @idempotent
 */
export function freeSlots(context: ToolContext<Services>): string[] {
  return [...context.services.slots].filter(([, booking]) => !booking).map(([slot]) => slot);
}

/**
 * Book a repair.
 * @AITool
 * @param slot One of the free slots.
 */
export function bookRepair(slot: string, orderId: string, fault: string, context: ToolContext<Services>): string {
  if (!freeSlots(context).includes(slot)) throw new Error(`${slot} is not free.`);
  context.services.slots.set(slot, { orderId, fault });
  return `Booked for ${slot}.`;
}
