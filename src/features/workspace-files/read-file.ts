import fs from "node:fs/promises";
import path from "node:path";
import mime from "mime/lite";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { textOfWarnings } from "../../core/documents/document.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { boundsOfPage } from "../../core/text/between-values.ts";
import { type FileText, fileText } from "./file-text.ts";
import { LARGEST_FILE, readBytes } from "./workspace.ts";

const PAGE = 40_000;

function pageOf({ text, isCut }: FileText, offset: number, length: number, isGuarded: boolean): string {
  const [start, end] = boundsOfPage(text, offset, length, isGuarded);
  const page = text.slice(start, end);
  if (end < text.length)
    return `${page}\n[The file has ${isCut ? "over " : ""}${text.length} characters. Go on with offset ${end}.]`;
  return isCut ? `${page}\n[Only the first ${text.length} characters of the file can be read.]` : page;
}

/** What a model gets of a file in `folder`: `length` characters of its text, or a picture as an attachment. */
export async function readForModel(
  folder: string,
  name: string,
  { attach, signal }: ToolContext,
  { offset = 0, length = PAGE, isGuarded = false } = {},
): Promise<string> {
  const show = async (mediaType: string): Promise<unknown> =>
    attach({ name, mediaType, data: await readBytes(folder, name), toModel: true });
  const mediaType = mime.getType(name) ?? "";
  if (/^image\/(png|jpeg|gif|webp)$/.test(mediaType)) return show(mediaType).then(() => "The file is attached.");

  const { size } = await fs.lstat(path.join(folder, name));
  const read = await fileText(folder, name, offset + length, signal).catch((error: unknown) => {
    if (!isAgentfoldError(error)) throw error;
    if (error.code !== "binary-file") throw new Error(`"${name}" cannot be read. ${error.message}`);
  });
  if (!read) return `This is a binary file of ${size} bytes.`;
  // A model that takes PDFs can see what has no text, such as a scanned page.
  if (read.format === "pdf" && read.warnings.length && !offset && size <= LARGEST_FILE) await show("application/pdf");
  return textOfWarnings(read.warnings) + pageOf(read, offset, length, isGuarded);
}
