import { textOfDocument } from "../../../src/core/documents/document.ts";
import { LIMITS } from "../../../src/core/documents/read-document.ts";
import { read } from "../../../src/reader/read.ts";

/** What the reader's thread does, in this one. */
export const documentOf = (name, content, { limits, ...file } = {}) =>
  read({ file: { name, bytes: Buffer.from(content), ...file }, asWritten: [], limits: { ...LIMITS, ...limits } });

export const textOf = async (...file) => textOfDocument(await documentOf(...file));

/** A table as the reader writes it, from rows such as "a | b". */
export function table(header, ...rows) {
  const rule = header.split("|").map(() => "---");
  return [header, rule.join(" | "), ...rows].map((row) => `| ${row}`).join("\n");
}
