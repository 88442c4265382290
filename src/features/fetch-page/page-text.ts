import { textOfDocument } from "../../core/documents/document.ts";
import { readDocument } from "../../core/documents/read-document.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import type { Download } from "./download.ts";

/** A small file can unpack to more text than a tool's result may hold. */
const MOST_CHARACTERS = 4_000_000;

export async function pageText({ url, contentType, data, isCut }: Download, signal: AbortSignal): Promise<string> {
  const type = contentType.split(";")[0]?.trim().toLowerCase() ?? "";
  const notText = new Error(`The page is ${type || "binary"}, which is not text.`);
  if (/^(image|audio|video|font)\/(?!svg)/.test(type)) throw notText;
  // An address that ends in ".pdf" or ".html" may well show something else.
  const name = !type || type.endsWith("octet-stream") ? url.pathname : "";
  const document = await readDocument(
    { name, bytes: data, mediaType: contentType, isPartial: isCut, url: url.href },
    { characters: Math.max(MOST_CHARACTERS, data.length), asWritten: ["csv"], signal },
  ).catch((error: unknown) => {
    if (!isAgentfoldError(error)) throw error;
    throw error.code === "binary-file" ? notText : new Error(`The page cannot be read. ${error.message}`);
  });
  const text = textOfDocument(document);
  if (isCut) return `[Only the first ${data.length} bytes of the page were read.]\n${text}`;
  return document.isCut ? `[Only the first ${text.length} characters of the page were read.]\n${text}` : text;
}
