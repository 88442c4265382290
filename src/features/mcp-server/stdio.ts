import type { Readable, Writable } from "node:stream";
import type { Limits } from "../../core/config/settings.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { batchRefusal, receiveBatch } from "./batch.ts";
import { CODES, decode, encode, failure, type Message, RpcError } from "./json-rpc.ts";
import { readLines } from "./lines.ts";
import type { Client } from "./open-calls.ts";
import type { McpServer } from "./server.ts";

const BEHIND_BYTES = 1024 * 1024;

/** Serves the person at this machine, one message a line. Returns a way to wait for the responses still owed. */
export function serveLines(
  server: McpServer,
  { requestBytes, nesting }: Limits,
  input: Readable,
  output: Writable,
): () => Promise<unknown> {
  const send = (message?: Message | Message[]): void =>
    void (message && output.writable && output.write(`${encode(message)}\n`));
  const isBehind = (): boolean => output.writableLength > BEHIND_BYTES;
  const client: Client = { caller: LOCAL, session: "stdio", showsForms: false, send, isBehind };
  const owed = new Set<Promise<void>>();
  const tooLong = new RpcError(
    CODES.invalidRequest,
    `A message is larger than ${requestBytes} bytes (limits.requestBytes).`,
  );
  const receive = (line: Buffer): undefined => {
    const decoded = decode(line, nesting);
    if ("refusal" in decoded) return void send(decoded.refusal);
    const refusal = "batch" in decoded && batchRefusal(client.revision);
    if (refusal) return void send(refusal);
    const received =
      "batch" in decoded ? receiveBatch(server, decoded.batch, client) : server.receive(decoded.message, client);
    const sent: Promise<void> = received.then((response) => {
      // Responses that are ready together share one write.
      if (owed.size > 1 && !output.writableCorked) {
        output.cork();
        process.nextTick(() => output.uncork());
      }
      send(response);
      owed.delete(sent);
    });
    owed.add(sent);
  };
  readLines(input, requestBytes, receive, (id) => send(failure(id, tooLong)));
  return () => Promise.all(owed);
}
