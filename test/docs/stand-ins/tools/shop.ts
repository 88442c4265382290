/** @AITool Find an order. */
export const findOrder = (orderId: string) => ({ orderId, status: "shipped" });

/**
 * @AITool Refund part of an order.
 * @approval
 */
export const refund = (orderId: string, amount: number, reason: string) => `${amount} for ${orderId} (${reason})`;
