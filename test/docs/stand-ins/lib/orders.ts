export class OrderService {
  constructor(readonly currency = "USD") {}

  /** Give an order's total. @AITool */
  totalOf(orderId: string): string {
    return `${orderId}: 12 ${this.currency}`;
  }
}
