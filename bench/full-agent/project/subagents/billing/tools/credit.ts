import type { ToolContext } from "agentfold";
import type { Services } from "../../../services.ts";

/**
 * Give store credit for an order.
 * @AITool
 * @approval
 */
export async function credit(order: string, { services }: ToolContext<Services>) {
  await services.book(order);
  return `credited ${order}`;
}
