import type { Readable, Writable } from "node:stream";
import type { Limits } from "../../core/settings.ts";
import { LOCAL } from "../../runtime/access.ts";
import { CODES, decode, encode, failure, type Message, RpcError } from "./json-rpc.ts";
import type { Client } from "./open-calls.ts";
import type { McpServer } from "./server.ts";

const NEWLINE = 10;
const END_BYTES = 256;
const BEHIND_BYTES = 1024 * 1024;

const isBlank = (line: Buffer): boolean => line.every((byte) => byte <= 32);

const ID = String.raw`"id"\s*:\s*(-?\d{1,15}|"[\w-]*")`;
const PLAIN_FIELD = String.raw`"\w+"\s*:\s*"[\w./]*"`;
/** Clients write the id before or after the parameters, with at most "jsonrpc" and "method" further out. */
const ID_AT_START = new RegExp(String.raw`^\s*\{\s*(?:${PLAIN_FIELD}\s*,\s*)*?${ID}\s*,`);
const ID_AT_END = new RegExp(String.raw`,\s*${ID}(?:\s*,\s*${PLAIN_FIELD})*\s*\}\s*$`);

/** Its sender waits for an answer under the id, so that is looked for in what was kept of a message. */
function idIn(start: Buffer, end: Buffer): unknown {
  const id = (ID_AT_START.exec(start.toString()) ?? ID_AT_END.exec(end.toString()))?.[1];
  return id?.startsWith('"') ? id.slice(1, -1) : Number(id);
}

/** Of a line that is over `limit` it keeps only the two ends, unlike readline. */
function readLines(
  input: Readable,
  limit: number,
  onLine: (line: Buffer) => void,
  onLong: (id: unknown) => void,
): void {
  let pieces: Buffer[] = [];
  let size = 0;
  let start: Buffer | undefined;
  const add = (piece: Buffer): void => {
    size += piece.length;
    pieces.push(piece);
    if (size <= limit) return;
    start ??= Buffer.concat(pieces, Math.min(size, END_BYTES));
    pieces = [Buffer.concat(pieces.slice(-2)).subarray(-END_BYTES)];
  };
  const endLine = (): void => {
    const line = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
    if (start) onLong(idIn(start, line));
    else if (!isBlank(line)) onLine(line);
    [pieces, size, start] = [[], 0, undefined];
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
  const tooLong = new RpcError(
    CODES.invalidRequest,
    `A message is larger than ${requestBytes} bytes (limits.requestBytes).`,
  );
  const receive = (line: Buffer): undefined => {
    const decoded = decode(line, nesting);
    if ("refusal" in decoded) return void send(decoded.refusal);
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
  };
  readLines(input, requestBytes, receive, (id) => send(failure(id, tooLong)));
  return () => Promise.all(owed);
}
