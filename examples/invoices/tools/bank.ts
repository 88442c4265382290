// These are hidden, so the only way to the bank leads through the checks of the workflow.
import type { ToolContext } from "agentfold";
import type { Services } from "../services.ts";

/** Send money to a supplier. @AITool @hidden */
export function pay(reference: string, iban: string, cents: number, { services }: ToolContext<Services>) {
  return services.bank.transfer({ reference, iban, cents });
}

/** Take a payment back. @AITool @hidden @idempotent */
export function reverse(paymentId: string, { services }: ToolContext<Services>) {
  return services.bank.reverse(paymentId);
}
