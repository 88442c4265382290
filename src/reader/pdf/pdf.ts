import type { PDFPageProxy } from "pdfjs-dist";
import { joinBlocks } from "../markdown.ts";
import type { Output } from "../output.ts";
import { locked, type Source } from "../source.ts";
import { annotationsOn } from "./annotations.ts";
import { Mender } from "./broken-words.ts";
import { type Drawn, drawnOn } from "./drawn.ts";
import { frameOf } from "./frame.ts";
import { pageText } from "./layout.ts";
import { getDocument, PDFDataRangeTransport } from "./pdfjs.ts";
import { TableWriter } from "./table-writer.ts";

const CHUNK = 1024 * 1024;
/** A scan may have a typed stamp or heading. One that has been through OCR has more characters than this. */
const LITTLE_TEXT = 400;
const LARGE_PICTURE = 0.3;

const SCANNED = "A picture with little or no text is not read. If it is a scan, run OCR on it.";
const UNKNOWN_LETTERS = "A font does not say which letters it draws, so some text is missing or wrong. Run OCR on it.";
const NO_HEADER = "A table begins with figures, so its first row may not be its header. Look for that above it.";
const ATTACHED = "The files that are attached to it are not read.";

/** PDF.js asks this for character maps, and for fonts and decoders that only drawing needs. */
class BundledData {
  async fetch({ filename }: { filename: string }): Promise<Uint8Array> {
    const map = filename.endsWith(".bcmap") && (await import("./character-maps.ts")).characterMaps[filename];
    if (!map) throw new Error(`${filename} is not bundled.`);
    return new Uint8Array(Buffer.from(map, "base64"));
  }
}

/** Letters may also have been turned into their outlines. */
function isPicture({ pictures, curves, lines }: Drawn, text: string): boolean {
  if (!text) return pictures > 0 || curves + lines.length > 30;
  return text.length < LITTLE_TEXT && (pictures > LARGE_PICTURE || curves > 2000);
}

async function readPage(page: PDFPageProxy, mender: Mender, tables: TableWriter, output: Output): Promise<void> {
  const place = { page: page.pageNumber };
  tables.turnPage();
  const { fields, comments, strokes, ids, hasFiles } = await annotationsOn(page);
  const drawn = await drawnOn(page, ids);
  page.cleanup();
  const frame = frameOf({ glyphs: drawn.glyphs, lines: [...drawn.lines, ...strokes] });
  const text = pageText(frame, fields, mender, tables);
  if (drawn.hasUnknownLetters) output.warn(UNKNOWN_LETTERS, place);
  else if (isPicture(drawn, text)) output.warn(SCANNED, place);
  if (tables.hasLostHeader) output.warn(NO_HEADER, place);
  if (hasFiles) output.warn(ATTACHED);
  output.add(joinBlocks([text, ...comments]), place);
}

export async function readPdf(source: Source, output: Output): Promise<void> {
  const range = new PDFDataRangeTransport(source.size, null);
  // PDF.js takes over the arrays that it gets.
  range.requestDataRange = (start: number, end: number) =>
    queueMicrotask(() => range.onDataRange(start, new Uint8Array(source.slice(start, end))));
  const loading = getDocument({
    ...{ range, rangeChunkSize: CHUNK, disableAutoFetch: true, disableStream: true },
    ...{ BinaryDataFactory: BundledData, useWorkerFetch: false, useSystemFonts: true, disableFontFace: true },
    ...{ maxImageSize: 0, isEvalSupported: false, verbosity: 0 },
  });
  try {
    const pdf = await loading.promise.catch((error: Error) => {
      throw error.name === "PasswordException" ? locked() : error;
    });
    const info = (await pdf.getMetadata()).info as Record<string, unknown>;
    if (info.IsXFAPresent && !info.IsAcroFormPresent) output.warn("Its XFA form is not read. Print it to a new PDF.");
    if (info.IsCollectionPresent || (await pdf.getAttachments().catch(() => null))) output.warn(ATTACHED);
    const [mender, tables] = [new Mender(), new TableWriter()];
    for (let page = 1; page <= pdf.numPages && !output.isCut; page++)
      await pdf
        .getPage(page)
        .then((found) => readPage(found, mender, tables, output))
        .catch(() => output.warn("The content is damaged, and is not read.", { page }));
  } finally {
    await loading.destroy();
  }
}
