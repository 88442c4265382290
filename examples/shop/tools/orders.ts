import type { ToolContext } from "agentfold";
import type { Services } from "../services.ts";

/**
 * List the customer's orders, newest first.
 * @AITool
 * @idempotent
 */
export function listOrders({ services, user }: ToolContext<Services>) {
  return services.orders.list(user);
}

/**
 * Look up an order.
 * @AITool
 * @idempotent
 * @param orderId The number on the receipt, such as A-1001.
 */
export function findOrder(orderId: string, { services, user }: ToolContext<Services>) {
  return services.orders.find(user, orderId);
}

/**
 * Refund part of an order. A supervisor has to agree first.
 * @AITool
 * @approvers supervisor
 * @idempotent
 * @param orderId The number on the receipt.
 */
export function refund(
  orderId: string,
  /** In cents. @integer @minimum 1 */ amount: number,
  reason: "damaged" | "late",
  { services, user, callId, approval }: ToolContext<Services>,
): string {
  // Give callId to a payment provider too, as its idempotency key.
  services.orders.refund(user, { callId, orderId, amount, reason, approvedBy: (approval?.by ?? user).id });
  return `Refunded ${amount} cents.`;
}
