import path from "node:path";
import { markdownSections } from "./markdown.ts";
import type { Section } from "./sections.ts";

export interface Format {
  read(bytes: Buffer): Promise<Section[]> | Section[];
  /** Whether its text is worth caching. */
  isSlow?: boolean;
}

const BYTE_ORDER_MARKS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be", efbb: "utf-8" };

function decode(bytes: Buffer, declared = "utf-8"): string {
  try {
    const encoding = BYTE_ORDER_MARKS[bytes.toString("hex", 0, 2)] ?? declared;
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (text.includes("\0")) throw new Error("NUL");
    return text.replace(/\r\n?/g, "\n");
  } catch {
    throw new Error("It is not UTF-8 text. Save it as UTF-8.");
  }
}

const charsetOf = (html: Buffer): string | undefined =>
  /<meta[^>]+charset=["']?([\w-]+)/i.exec(html.toString("latin1", 0, 1024))?.[1];

const markdown: Format = { read: (bytes) => markdownSections(decode(bytes)) };
const text: Format = { read: (bytes) => [{ text: decode(bytes) }] };
// These parsers are large, so each is loaded by the first file that needs it.
const html: Format = {
  read: async (bytes) => (await import("./html.ts")).htmlSections(decode(bytes, charsetOf(bytes))),
};
const pdf: Format = { read: async (bytes) => (await import("./pdf.ts")).pdfSections(bytes), isSlow: true };
const docx: Format = { read: async (bytes) => (await import("./docx.ts")).docxSections(bytes), isSlow: true };

export const FORMATS: Record<string, Format> = {
  ".md": markdown,
  ".markdown": markdown,
  ".mdx": markdown,
  ".txt": text,
  ".html": html,
  ".htm": html,
  ".pdf": pdf,
  ".docx": docx,
};

export const extensionOf = (name: string): string => path.posix.extname(name).toLowerCase();
