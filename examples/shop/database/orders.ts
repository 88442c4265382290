import type { User } from "agentfold";
import type { Database } from "./open.ts";

export interface Order {
  id: string;
  status: "packed" | "shipped" | "delivered";
  items: { name: string; cents: number }[];
  refunded: number;
}

export interface Refund {
  /** Of the call that asks for it. A call that is repeated after a crash has the same one. */
  callId: string;
  orderId: string;
  amount: number;
}

const STAFF = ["support", "supervisor", "admin"];
const OWN = "customer = (SELECT customer FROM logins WHERE login = :login)";

/** What a user is called in the table "logins": a token's name, or the gateway and the sender, as in slack:U024BE7LH. */
function loginOf({ id, attributes }: User): string {
  const origin = attributes.origin as { gateway: string; isPrivate: boolean } | undefined;
  if (origin && !origin.isPrivate) throw new Error("Others read this thread. Orders are discussed in direct messages.");
  return origin ? `${origin.gateway}:${id}` : id;
}

/** Every method takes the user, so no argument that a model makes up reaches another customer's order. */
export class Orders {
  constructor(private readonly database: Database) {}

  /** The user's own, newest first. */
  list(user: User): Pick<Order, "id" | "status">[] {
    return this.database
      .prepare(`SELECT id, status FROM orders WHERE ${OWN} ORDER BY id DESC LIMIT 50`)
      .all({ login: loginOf(user) });
  }

  find(user: User, id: string): Order {
    const isStaff = user.roles.some((role) => STAFF.includes(role));
    const order = this.database
      .prepare(`
        SELECT id, status, (SELECT total(cents) FROM refunds WHERE order_id = id) AS refunded
        FROM orders WHERE id = :id AND (:isStaff OR ${OWN})`)
      .get({ id, isStaff: Number(isStaff), login: loginOf(user) });
    // Another customer's order gets the same answer as one that does not exist.
    if (!order) throw new Error(`There is no order ${id} in this account.`);
    return { ...order, items: this.database.prepare("SELECT name, cents FROM items WHERE order_id = ?").all(id) };
  }

  /** Throws if the refund cannot be made. One that this call has already made does not count against it. */
  checkRefund(user: User, { callId, orderId, amount }: Refund): void {
    const paid = this.find(user, orderId).items.reduce((sum, { cents }) => sum + cents, 0);
    const { refunded } = this.database
      .prepare("SELECT total(cents) AS refunded FROM refunds WHERE order_id = ? AND call_id <> ?")
      .get(orderId, callId);
    if (amount > paid - refunded) throw new Error(`Only ${paid - refunded} cents of this order can still be refunded.`);
  }

  refund(user: User, refund: Refund & { reason: string; approvedBy: string }): void {
    this.database.exec("BEGIN IMMEDIATE");
    try {
      this.checkRefund(user, refund);
      this.database
        .prepare("INSERT INTO refunds VALUES (:callId, :orderId, :amount, :reason, :approvedBy) ON CONFLICT DO NOTHING")
        .run({ ...refund });
      this.database.exec("COMMIT");
    } catch (error) {
      this.database.exec("ROLLBACK");
      throw error;
    }
  }
}
