import fs from "node:fs";
import path from "node:path";
import { textOfParts } from "../../core/documents/document.ts";
import { readDocument } from "../../core/documents/read-document.ts";

const PIECE_BYTES = 2 * 1024 * 1024;
const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;

/** After a space, a line's end or punctuation, which no encoding but UTF-16 has within a character. */
function endOfPiece(bytes: Buffer, isWide: boolean): number {
  if (isWide) return bytes.length - (bytes.subarray(-2).some((byte) => byte >= 0xd8 && byte <= 0xdb) ? 2 : 0);
  const end = bytes.findLastIndex((byte) => byte < 0x30) + 1;
  // With none of those, before the last byte that may start a character of UTF-8.
  return (
    end ||
    Math.max(
      bytes.findLastIndex((byte) => byte < 0x80 || byte >= 0xc0),
      0,
    ) ||
    bytes.length
  );
}

/** All of a text file of any size, in pieces that may end within a line. */
export async function* textPieces(workspace: string, name: string, signal: AbortSignal): AsyncGenerator<string> {
  const handle = await fs.promises.open(path.join(workspace, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  const bytesAt = async (position: number, length: number): Promise<Buffer> => {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, position);
    return buffer.subarray(0, bytesRead);
  };
  try {
    const start = await bytesAt(0, 256);
    // Each piece is decoded by itself, and so needs the mark that says it is UTF-16.
    const mark = start.subarray(0, /^(fffe|feff)/.test(start.toString("hex")) ? 2 : 0);
    const isWide = mark.length > 0 || start.includes(0);
    for (let position = mark.length; ; ) {
      const read = await bytesAt(position, PIECE_BYTES);
      if (!read.length) return;
      const length = read.length < PIECE_BYTES ? read.length : endOfPiece(read, isWide);
      position += length;
      const bytes = Buffer.concat([mark, read.subarray(0, length)]);
      yield textOfParts((await readDocument({ name: "", mediaType: "text/plain", bytes }, { signal })).parts);
    }
  } finally {
    await handle.close();
  }
}
