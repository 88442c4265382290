import { stripVTControlCharacters } from "node:util";
import { type Format, formatByName, type ReadOrder } from "../../core/documents/document.ts";
import type { Output } from "../output.ts";
import { notADocument, type Source, unreadable } from "../source.ts";
import { readCsv } from "./csv.ts";
import { decode } from "./decode.ts";
import { htmlMarkdown } from "./html.ts";

const BY_TYPE: Record<string, Format> = {
  ...{ "text/html": "html", "application/xhtml+xml": "html", "text/markdown": "markdown" },
  ...{ "text/csv": "csv", "text/tab-separated-values": "csv" },
};
const PACKED: Partial<Record<Format, string>> = {
  ...{ pdf: "a PDF", document: "a Word or OpenDocument file", slides: "a presentation" },
};
const BYTES_A_CHARACTER = 4;
/** The text of a page may begin only after this much markup. */
const LEAST_OF_A_PAGE = 2 * 1024 * 1024;
/** Of the characters, past which it is no text. Random bytes have 8%. */
const MOST_DAMAGE = 0.04;

/** Ends before the last character of UTF-8, which may lack some of its bytes. */
function withoutCutCharacter(bytes: Buffer): Buffer {
  const tail = /[\xc0-\xff][\x80-\xbf]{0,2}$/.exec(bytes.toString("latin1", Math.max(bytes.length - 3, 0)));
  return bytes.subarray(0, bytes.length - (tail?.[0].length ?? 0));
}

function countIn(text: string, pattern: RegExp): number {
  let count = 0;
  while (pattern.test(text)) count++;
  return count;
}

/** Many programs export a page or a list under the name of a document or a spreadsheet. */
function formatOf(named: Format | undefined, isMarkup: boolean): Format {
  if (named && named !== "spreadsheet" && !PACKED[named]) return named;
  if (isMarkup && named !== "pdf") return "html";
  return named === "spreadsheet" ? "csv" : "text";
}

export async function readText(source: Source, { file, asWritten }: ReadOrder, output: Output): Promise<Format> {
  const [type = "", ...parameters] = (file.mediaType ?? "").toLowerCase().split(/\s*;\s*/);
  const named = BY_TYPE[type.trim()] ?? formatByName(file.name);
  const isMarkup = /^\W*<(!doctype html|html|table)/i.test(source.slice(0, 256).toString("latin1"));
  const format = formatOf(named, isMarkup && type !== "text/plain");
  if (format === "text" && named && PACKED[named] && !type.startsWith("text/"))
    throw unreadable(source.size ? `It is not ${PACKED[named]}, or its start is damaged.` : "It is empty.");
  const isConverted = (format === "html" || format === "csv") && !asWritten.includes(format);

  const wanted = (output.room + 2) * BYTES_A_CHARACTER + (isConverted && format === "html" ? LEAST_OF_A_PAGE : 0);
  const isCut = file.isPartial === true || source.size > wanted;
  const bytes = source.slice(0, wanted);
  const charset = parameters.find((each) => each.startsWith("charset="))?.replace(/charset=|["']/g, "");
  const decoded = await decode(isCut ? withoutCutCharacter(bytes) : bytes, charset);
  if (!decoded) throw notADocument();
  const text = stripVTControlCharacters(isCut ? decoded.text.replace(/\ufffd$/, "") : decoded.text);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: They are what it counts.
  if (countIn(text, /[\0-\x06\x0e-\x1a]/g) > Math.max(text.length * MOST_DAMAGE, 1)) throw notADocument();
  if (decoded.guessed)
    output.warn(`It is not UTF-8, and is read as ${decoded.guessed}. If letters look wrong, save it as UTF-8.`);
  if (text.includes("\ufffd")) output.warn("Some of its characters are damaged, or in another encoding than the rest.");

  output.isCut = isCut;
  if (!isConverted) output.add(text);
  else if (format === "csv") readCsv(text, output);
  else output.add(htmlMarkdown(text, file.url));
  return format;
}
