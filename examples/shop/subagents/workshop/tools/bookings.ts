import type { ToolContext } from "agentfold";
import type { Services } from "../../../services.ts";

/**
 * List the free slots in the workshop.
 * @AITool
 * @idempotent
 */
export function freeSlots({ services }: ToolContext<Services>): string[] {
  return services.workshop.freeSlots();
}

/**
 * Book a repair.
 * @AITool
 * @param slot One of the free slots.
 */
export function bookRepair(slot: string, orderId: string, fault: string, { services, user }: ToolContext<Services>) {
  services.workshop.book(slot, services.orders.find(user, orderId).id, fault);
  return `Booked for ${slot}.`;
}
