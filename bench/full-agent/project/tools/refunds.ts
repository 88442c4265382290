import type { ToolContext } from "agentfold";
import type { Services } from "../services.ts";

/**
 * Refund an order.
 * @AITool
 * @approval
 */
export async function refund(order: string, { services }: ToolContext<Services>) {
  await services.book(order);
  return `refunded ${order}`;
}
