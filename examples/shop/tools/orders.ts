import type { ToolContext } from "agentfold";
import type { Order, Services } from "../services.ts";

/**
 * Look up an order.
 * @AITool
 * @idempotent
 * @param orderId The number on the receipt, such as A-1001.
 */
export function findOrder(orderId: string, context: ToolContext<Services>): Order {
  const order = context.services.orders.get(orderId);
  if (!order) throw new Error(`There is no order ${orderId}.`);
  return order;
}

/**
 * Refund part of an order.
 * @AITool
 * @approval
 * @param orderId The number on the receipt.
 */
export function refund(
  orderId: string,
  /** In cents. @integer @minimum 1 */ amount: number,
  reason: "damaged" | "late",
  context: ToolContext<Services>,
): string {
  const order = findOrder(orderId, context);
  const left = Object.values(order.refunds).reduce((rest, refunded) => rest - refunded, order.paid);
  if (amount > left) throw new Error(`Only ${left} cents of this order can still be refunded.`);
  order.refunds[context.callId] = amount;
  return `Refunded ${amount} cents (${reason}), approved by ${context.approval?.by.id ?? context.user.id}.`;
}
