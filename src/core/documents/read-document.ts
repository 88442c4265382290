import type { Document, DocumentFile, Limits, ReadOrder } from "./document.ts";

const MIB = 1024 * 1024;

export const LIMITS: Limits = {
  milliseconds: 60_000,
  memoryBytes: 1024 * MIB,
  unpackedBytes: 256 * MIB,
  characters: 32_000_000,
};

interface ReadOptions extends Partial<Limits>, Partial<Pick<ReadOrder, "asWritten">> {
  signal?: AbortSignal;
}

/**
 * Turns a file into Markdown, in a thread that the first call starts. It reads no more of the file than `characters`
 * need. Throws `binary-file` for what is no document, `document-too-large` past a limit, and `unreadable-document`.
 */
export async function readDocument(file: DocumentFile, options: ReadOptions = {}): Promise<Document> {
  const { signal, asWritten = [], ...limits } = options;
  const { readInThread } = await import("./threads.ts");
  return readInThread({ file, asWritten, limits: { ...LIMITS, ...limits } }, signal);
}

/** The start of a file of any size. `isCut` tells whether there is more. */
export const previewDocument = (file: DocumentFile, options?: ReadOptions): Promise<Document> =>
  readDocument(file, { characters: 4000, milliseconds: 15_000, asWritten: ["csv"], ...options });
