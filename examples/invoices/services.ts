export interface Order {
  id: string;
  supplier: string;
  iban: string;
  /** The most that may be paid with no manager's approval, in cents. */
  limit: number;
}

const ORDERS: Order[] = [
  { id: "PO-1001", supplier: "Paper & Co", iban: "DE02120300000000202051", limit: 50_000 },
  { id: "PO-1002", supplier: "Desk Works", iban: "DE02500105170137075030", limit: 200_000 },
];

/** Stand-ins that move no money. Put the clients of your own order system and bank here. */
export default function services() {
  return {
    orders: {
      list: async () => ORDERS,
      find: async (id: string) => ORDERS.find((order) => order.id === id),
    },
    bank: {
      transfer: async (payment: { reference: string; iban: string; cents: number }) => ({
        id: `T-${payment.reference}`,
      }),
      reverse: async (id: string) => ({ id, isReversed: true }),
    },
  };
}

export type Services = ReturnType<typeof services>;
