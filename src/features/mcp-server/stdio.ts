import type { Readable, Writable } from "node:stream";
import type { Limits } from "../../core/settings.ts";
import { LOCAL } from "../../runtime/access.ts";
import { CODES, decode, encode, failure, type Message, RpcError } from "./json-rpc.ts";
import type { Client } from "./open-calls.ts";
import type { McpServer } from "./server.ts";

const NEWLINE = 10;
const BEHIND_BYTES = 1024 * 1024;

const isBlank = (line: Buffer): boolean => line.every((byte) => byte <= 32);

/** Calls back with each line, or with nothing as soon as one is over `limit`. Unlike readline, it keeps none of that one. */
function readLines(input: Readable, limit: number, onLine: (line?: Buffer) => void): void {
  let pieces: Buffer[] = [];
  let size = 0;
  const add = (piece: Buffer): void => {
    if (size > limit) return;
    size += piece.length;
    pieces.push(piece);
    if (size <= limit) return;
    pieces = [];
    onLine();
  };
  const endLine = (): void => {
    const line = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
    pieces = [];
    size = 0;
    if (!isBlank(line)) onLine(line);
  };
  input.on("end", endLine).on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      endLine();
      start = end + 1;
    }
    if (start < chunk.length) add(chunk.subarray(start));
  });
}

/** Serves the person at this machine, one message a line. Returns a way to wait for the responses still owed. */
export function serveLines(
  server: McpServer,
  { requestBytes, nesting }: Limits,
  input: Readable,
  output: Writable,
): () => Promise<unknown> {
  const send = (message?: Message): void => void (message && output.writable && output.write(`${encode(message)}\n`));
  const isBehind = (): boolean => output.writableLength > BEHIND_BYTES;
  const client: Client = { caller: LOCAL, session: "stdio", showsForms: false, send, isBehind };
  const owed = new Set<Promise<void>>();
  readLines(input, requestBytes, (line) => {
    if (!line) {
      const message = `A message is larger than ${requestBytes} bytes (limits.requestBytes).`;
      return send(failure(null, new RpcError(CODES.invalidRequest, message)));
    }
    const decoded = decode(line, nesting);
    if ("refusal" in decoded) return send(decoded.refusal);
    const sent: Promise<void> = server.receive(decoded.message, client).then((response) => {
      // Responses that are ready together share one write.
      if (owed.size > 1 && !output.writableCorked) {
        output.cork();
        process.nextTick(() => output.uncork());
      }
      send(response);
      owed.delete(sent);
    });
    owed.add(sent);
  });
  return () => Promise.all(owed);
}
