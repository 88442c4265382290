import type { Database } from "./open.ts";

export class Workshop {
  constructor(private readonly database: Database) {}

  freeSlots(): string[] {
    const rows = this.database.prepare("SELECT slot FROM slots WHERE order_id IS NULL").all();
    return rows.map(({ slot }) => slot);
  }

  book(slot: string, orderId: string, fault: string): void {
    const { changes } = this.database
      .prepare("UPDATE slots SET order_id = ?, fault = ? WHERE slot = ? AND order_id IS NULL")
      .run(orderId, fault, slot);
    if (!changes) throw new Error(`${slot} is not free.`);
  }
}
