import fs from "node:fs/promises";
import path from "node:path";
import { LRUCache } from "lru-cache";
import { type Document, isPacked, textOfParts } from "../../core/documents/document.ts";
import { LIMITS, readDocument } from "../../core/documents/read-document.ts";

export interface FileText extends Omit<Document, "parts"> {
  text: string;
}

/** Nearly every file is read whole at once, and a longer one in a few steps, each four times the last. */
const FIRST_STEP = 250_000;

/** A model reads a long document in several calls, one soon after the other. */
const recent = new LRUCache<string, FileText>({
  max: 16,
  maxSize: LIMITS.characters / 2,
  sizeCalculation: ({ text }) => text.length + 1,
  ttl: 60_000,
  ttlAutopurge: true,
});

/** A workspace's file as text: all of it, or `wanted` characters and more. CSV and HTML stay as they are written. */
export async function fileText(
  workspace: string,
  name: string,
  wanted: number,
  signal: AbortSignal,
): Promise<FileText> {
  const file = path.join(workspace, name);
  const stats = await fs.lstat(file, { bigint: true });
  if (!stats.isFile()) throw new Error(`"${name}" is not a file.`);
  let step = FIRST_STEP;
  // The reader stops at the end of a line, and so may give less than it is asked for.
  while (step < wanted * 1.5) step *= 4;
  const characters = Math.min(step, LIMITS.characters);
  const key = [file, stats.ino, stats.ctimeNs, stats.size, characters].join();
  const known = recent.get(key);
  if (known) return known;
  const { parts, ...rest } = await readDocument(
    { name, path: file },
    { characters, signal, asWritten: ["csv", "html"] },
  );
  const read = { ...rest, text: textOfParts(parts) };
  // Text is quick to read again, and may be rewritten within one tick of the file system's clock.
  if (isPacked(read.format)) recent.set(key, read);
  return read;
}
