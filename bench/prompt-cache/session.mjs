// The session that every subject serves. A step of the model is a search, a call or an answer.
import { describeTools, messageFor, receiptFor, toolCallFor } from "../lib/workload.mjs";

export const MODEL = "claude-sonnet-4-6";
/** Its list prices, for a million tokens. */
export const PRICES = { fresh: 3, read: 0.3, written: 3.75, output: 15 };

const numbered = (count, sentence) => Array.from({ length: count }, (_, index) => sentence(index + 1)).join(" ");

export const INSTRUCTIONS = numbered(
  80,
  (n) => `Rule ${n}: confirm the order and its priority before you reserve stock.`,
);

// Just over what agentfold shows a model, so that cutting it saves nothing to speak of.
const LEDGER = {
  name: "readLedger",
  description: "Read the ledger of an order.",
  result: `[orderId, quantity + 1, priority].join("_") + " entry".repeat(16_800)`,
};
export const TOOLS = [...describeTools(199), LEDGER];

/** By turn, the tool that the model has to find, and then uses. */
const NEEDS = { 2: "reserveStock17", 7: "reserveStock42", 11: LEDGER.name, 16: "reserveStock108" };

export const TURNS = Array.from({ length: 20 }, (_, index) => {
  const orderId = `A${index + 1}`;
  const needed = NEEDS[index + 1];
  const call = { call: needed ?? NEEDS[2], input: toolCallFor(orderId).arguments };
  const answer = { answer: numbered(8, (n) => `Point ${n} about order ${orderId} is settled as you asked.`) };
  const withCall = [call, { ...answer, expects: receiptFor(orderId) }];
  const steps = needed ? [{ search: needed }, ...withCall] : index % 2 ? withCall : [answer];
  return { message: messageFor(orderId), steps };
});
