import fs from "node:fs";
import type { DocumentFile } from "../core/documents/document.ts";
import { AgentfoldError } from "../core/errors/error.ts";

/** The bytes of a file, read only where they are asked for. */
export interface Source {
  size: number;
  slice(start: number, end: number): Buffer;
  close(): void;
}

const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;

export const unreadable = (message: string): AgentfoldError => new AgentfoldError("unreadable-document", message);

export const notADocument = (): AgentfoldError =>
  new AgentfoldError("binary-file", "It is a binary file, which is not text or a document of a known format.");

export const locked = (): AgentfoldError => unreadable("It is protected by a password. Save it without one.");

export function openSource(file: DocumentFile): Source {
  if ("bytes" in file) {
    const bytes = Buffer.from(file.bytes.buffer, file.bytes.byteOffset, file.bytes.byteLength);
    return { size: bytes.length, slice: (start, end) => bytes.subarray(start, end), close() {} };
  }
  // Opening a pipe would otherwise wait for ever.
  const descriptor = fs.openSync(file.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  const { size } = fs.fstatSync(descriptor);
  return {
    size,
    slice(start, end) {
      const bytes = Buffer.alloc(Math.max(Math.min(end, size) - start, 0));
      return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, bytes.length, start));
    },
    close: () => fs.closeSync(descriptor),
  };
}
