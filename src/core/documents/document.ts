import type { ErrorCode } from "../errors/codes/all.ts";

// What the reader takes and gives. Both cross a thread, so they are plain data.

export type Format = "markdown" | "text" | "html" | "csv" | "pdf" | "document" | "spreadsheet" | "slides";

export type DocumentFile = ({ path: string } | { bytes: Uint8Array }) & {
  name: string;
  /** As it was claimed, with any charset. The content overrules it. */
  mediaType?: string;
  /** Whether these are only the first bytes of the file. That is enough for text, but not for other formats. */
  isPartial?: boolean;
  /** Where it came from. With this, the links of a page are kept. */
  url?: string;
};

export interface Limits {
  milliseconds: number;
  /** Of the thread's heap. */
  memoryBytes: number;
  /** Of all that is taken out of an archive, such as a DOCX file. */
  unpackedBytes: number;
  /** Reading stops there, and the document says so. */
  characters: number;
}

export interface ReadOrder {
  file: DocumentFile;
  limits: Limits;
  /** Formats of text that are to be decoded but not converted. */
  asWritten: ("csv" | "html")[];
}

/** Where something stands in its file, for a citation. */
export interface Place {
  page?: number;
  sheet?: string;
  slide?: number;
}

interface Part extends Place {
  text: string;
}

export interface Document {
  format: Format;
  parts: Part[];
  /** What could not be read, as whole sentences that name the pages. */
  warnings: string[];
  /** Whether the file goes on after these parts. */
  isCut: boolean;
}

export type ReadResult = { document: Document } | { code: ErrorCode; message: string };

/** The files that are documents by their name. */
export const FORMATS: Record<string, Format> = {
  ...{ ".md": "markdown", ".markdown": "markdown", ".mdx": "markdown", ".txt": "text" },
  ...{ ".html": "html", ".htm": "html", ".xhtml": "html", ".csv": "csv", ".tsv": "csv", ".pdf": "pdf" },
  ...{ ".docx": "document", ".docm": "document", ".odt": "document", ".pptx": "slides", ".odp": "slides" },
  ...{ ".xlsx": "spreadsheet", ".xlsm": "spreadsheet", ".xls": "spreadsheet", ".ods": "spreadsheet" },
};

/** These are slow to read, and cannot be read in part. */
export const isPacked = (format?: Format): boolean => /^(pdf|document|spreadsheet|slides)$/.test(format ?? "");

export const formatByName = (name: string): Format | undefined => FORMATS[/\.\w+$/.exec(name.toLowerCase())?.[0] ?? ""];

function labelOf({ page, sheet, slide }: Place): string {
  if (sheet !== undefined) return `[Sheet ${JSON.stringify(sheet)}]\n`;
  if (slide) return `[Slide ${slide}]\n`;
  return page ? `[Page ${page}]\n` : "";
}

export const textOfWarnings = (warnings: string[]): string => warnings.map((warning) => `[${warning}]\n`).join("");

export const textOfParts = (parts: Part[]): string => parts.map((part) => labelOf(part) + part.text).join("\n\n");

/** A document as one text for a model: its warnings, then each part under its page, sheet or slide. */
export const textOfDocument = ({ parts, warnings }: Document): string => textOfWarnings(warnings) + textOfParts(parts);
