// The turn that every subject serves: one message, one tool call with three arguments, then streamed text.

export const INSTRUCTIONS = "You are a shop assistant. Use the tools to handle orders.";
export const TOOL_COUNT = 10;
export const CLIENTS = 32;
export const BURST = { deltas: 50, gapMs: 0 };
export const PACED = { deltas: 50, gapMs: 10 };

export const ARGUMENT_DESCRIPTIONS = {
  orderId: "The number on the receipt.",
  quantity: "How many items to reserve.",
  priority: "How soon the items must leave.",
};

/**
 * What each subject needs to write a tool in its own style. `result` is an expression over the three arguments.
 * A new `revision` changes both the description and the code, as an edit would.
 */
export function describeTool(index, revision = 0) {
  return {
    name: `reserveStock${index}`,
    description: `Reserve stock in warehouse ${index} for an order (revision ${revision}).`,
    result: `{ receipt: [orderId, quantity + 1, priority].join("_"), revision: ${revision} }`,
  };
}

export const describeTools = (count) => Array.from({ length: count }, (_, index) => describeTool(index));

export const messageFor = (orderId) => `Reserve three items for order #${orderId}, express.`;
export const orderIdIn = (message) => /order #(\w+)/.exec(message)?.[1];

export const toolCallFor = (orderId) => ({
  name: describeTool(0).name,
  arguments: { orderId, quantity: 3, priority: "express" },
});

/** Appears nowhere in the request unless the tool ran with all three arguments, the quantity as a number. */
export const receiptFor = (orderId) => `${orderId}_4_express`;

/** The monotonic clock is shared by all processes, so the mock's readings compare with the client's. */
export const nowMicroseconds = () => Number(process.hrtime.bigint() / 1000n);

/** Each delta carries its own send time, which survives however a server merges or splits deltas. */
export const stampedDelta = (orderId, index) => `${orderId}.${index}.${nowMicroseconds().toString(36)};`;

/**
 * Throws unless `text` is the whole answer to this order, in sequence.
 * Returns each delta's send time and the offset in the text at which it ends.
 */
export function verifyAnswer(text, orderId, deltas) {
  const sent = [];
  let offset = 0;
  for (let index = 0; index < deltas; index++) {
    const prefix = `${orderId}.${index}.`;
    const end = text.indexOf(";", offset) + 1;
    if (end === 0 || !text.startsWith(prefix, offset)) {
      throw new Error(
        `Order ${orderId} lacks delta ${index}: found ${JSON.stringify(text.slice(offset, offset + 80))}`,
      );
    }
    sent.push({ at: Number.parseInt(text.slice(offset + prefix.length, end - 1), 36), end });
    offset = end;
  }
  if (offset < text.length) throw new Error(`Order ${orderId} has extra text: ${text.slice(offset, offset + 80)}`);
  return sent;
}
