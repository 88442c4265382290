// Revision 2025-03-26 has servers take batches, and the next one took them out again.
import { type Decoded, type Message, refuse } from "./json-rpc.ts";
import type { Client } from "./open-calls.ts";
import { claimedRevision } from "./revisions.ts";
import type { McpServer } from "./server.ts";

const WITH_BATCHES = "2025-03-26";

/** Undefined if a client of this revision may send a batch. One that names none counts as 2025-03-26. */
export const batchRefusal = (revision = WITH_BATCHES): Message | undefined =>
  revision > WITH_BATCHES
    ? refuse(null, `is a batch, which no revision after ${WITH_BATCHES} has. Send each message by itself`).refusal
    : undefined;

/** Resolves to the responses, if any of its messages gets one. They are handled at the same time. */
export async function receiveBatch(
  server: McpServer,
  batch: Decoded[],
  client: Client,
): Promise<Message[] | undefined> {
  const receive = (part: Decoded): Message | Promise<Message | undefined> => {
    if ("refusal" in part) return part.refusal;
    const { message } = part;
    if (message.method !== "initialize" && claimedRevision(message) === undefined)
      return server.receive(message, client);
    return refuse(message, "cannot be part of a batch. Send it by itself").refusal;
  };
  const responses = (await Promise.all(batch.map(receive))).filter((response) => response !== undefined);
  return responses.length ? responses : undefined;
}
