import type { Readable } from "node:stream";

const NEWLINE = 10;
export const END_BYTES = 256;

const isBlank = (line: Buffer): boolean => line.every((byte) => byte <= 32);

const ID = String.raw`"id"\s*:\s*(-?\d{1,15}|"[\w-]*")`;
const PLAIN_FIELD = String.raw`"\w+"\s*:\s*"[\w./]*"`;
/** Clients write the id before or after the parameters, with at most "jsonrpc" and "method" further out. */
const ID_AT_START = new RegExp(String.raw`^\s*\{\s*(?:${PLAIN_FIELD}\s*,\s*)*?${ID}\s*,`);
const ID_AT_END = new RegExp(String.raw`,\s*${ID}(?:\s*,\s*${PLAIN_FIELD})*\s*\}\s*$`);

/** Its sender waits for an answer under the id, so that is looked for in what was kept of a message. */
export function idIn(start: string, end: string): unknown {
  const id = (ID_AT_START.exec(start) ?? ID_AT_END.exec(end))?.[1];
  return id?.startsWith('"') ? id.slice(1, -1) : Number(id);
}

/** Of a line that is over `limit` it keeps only the two ends, unlike readline. */
export function readLines(
  input: Readable,
  limit: number,
  onLine: (line: Buffer) => void,
  onLong: (id: unknown) => void,
): void {
  let pieces: Buffer[] = [];
  let size = 0;
  let start: string | undefined;
  const add = (piece: Buffer): void => {
    size += piece.length;
    pieces.push(piece);
    if (size <= Math.max(limit, END_BYTES)) return;
    const kept = Buffer.concat(pieces);
    start ??= kept.toString("utf8", 0, END_BYTES);
    pieces = [kept.subarray(-END_BYTES)];
  };
  const endLine = (): void => {
    const line = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
    if (size > limit) onLong(idIn(start ?? line.toString(), line.toString()));
    else if (!isBlank(line)) onLine(line);
    pieces = [];
    size = 0;
    start = undefined;
  };
  input.on("end", endLine).on("data", (chunk: Buffer) => {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      add(chunk.subarray(from, end));
      endLine();
      from = end + 1;
    }
    if (from < chunk.length) add(chunk.subarray(from));
  });
}
