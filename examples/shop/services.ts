export interface Order {
  items: string[];
  paid: number;
  status: "packed" | "shipped" | "delivered";
  /** Amounts by the id of the call that made them. */
  refunds: Record<string, number>;
}

export interface Services {
  orders: Map<string, Order>;
  /** The workshop's timetable. */
  slots: Map<string, { orderId: string; fault: string } | undefined>;
}

/** Made once and shared by all tools. A real shop would open its database here. */
export default function services(): Services {
  return {
    orders: new Map([
      ["A-1001", { items: ["Bell", "Rear light"], paid: 3450, status: "delivered", refunds: {} }],
      ["A-1002", { items: ["Touring saddle"], paid: 8900, status: "shipped", refunds: {} }],
    ]),
    slots: new Map(["Monday 09:00", "Monday 14:00", "Thursday 10:30"].map((slot) => [slot, undefined])),
  };
}
