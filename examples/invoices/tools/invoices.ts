import type { ToolContext, WorkflowContext } from "agentfold";
import type { Services } from "../services.ts";
import { pay, reverse } from "./bank.ts";

export interface Bill {
  /** The invoice's own number. */
  number: string;
  /** The id of our order, such as PO-1001. */
  order: string;
  /** The account to pay into, with no spaces. */
  iban: string;
  /** The total with tax. @integer @minimum 1 */
  cents: number;
}

/** What the bank sends as a signal once it has booked a payment. */
interface Receipt {
  bookedAt: Date;
}

/** List the orders that can be invoiced. @AITool @idempotent */
export function listOrders({ services }: ToolContext<Services>) {
  return services.orders.list();
}

/**
 * Pay the invoice in an uploaded file.
 * @AITool
 * @param file Its name.
 */
export async function payInvoice(file: string, flow: WorkflowContext<Services>) {
  const bill = await flow.generate<Bill>("Extract the invoice.", { files: [file] });
  return flow.call(payBill, bill);
}

/** Pay an invoice whose details are known. @AITool */
export async function payBill({ number, order: orderId, iban, cents }: Bill, flow: WorkflowContext<Services>) {
  const order = await flow.step("find order", ({ services }) => services.orders.find(orderId), { idempotent: true });
  if (!order) return { paid: false, reason: `There is no order ${orderId}.` };

  const doubt =
    iban !== order.iban ? "Pay into another account than the order's?" : cents > order.limit && "Pay over the limit?";
  if (doubt) await flow.approve(doubt, { details: { number, iban, cents, order }, approvers: ["manager"] });

  const payment = await flow.call(pay, number, iban, cents);
  let receipt: Receipt | undefined;
  try {
    receipt = await flow.receive<Receipt>(`bank:${payment.id}`, { timeout: "3d" });
  } finally {
    // This also runs if the run is cancelled while it waits.
    if (!receipt) await flow.call(reverse, payment.id);
  }
  return receipt
    ? { paid: true, bookedAt: receipt.bookedAt }
    : { paid: false, reason: "The bank did not confirm it in time." };
}
