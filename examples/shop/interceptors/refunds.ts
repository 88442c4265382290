import type { Interceptor } from "agentfold";
import type { Services } from "../services.ts";

export default {
  // This runs before approval is asked, so no supervisor is troubled with a refund that cannot be made.
  beforeTool({ name, arguments: { orderId, amount } }, { services, user, callId }) {
    if (name !== "refund") return;
    try {
      services.orders.checkRefund(user, { callId, orderId: String(orderId), amount: Number(amount) });
    } catch (error) {
      return { refuse: (error as Error).message };
    }
  },
} satisfies Interceptor<Services>;
