// Tells the formats of office programs apart.
import type { Format, Limits } from "../../core/documents/document.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Output } from "../output.ts";
import { locked, notADocument, type Source, unreadable } from "../source.ts";
import { childrenOf } from "../tree.ts";
import { Archive, targetsOf } from "./archive.ts";
import { readOpenDocument } from "./open-document.ts";
import { readSlides } from "./slides.ts";
import { readWord } from "./word.ts";

/** SheetJS needs all of a file in memory. */
async function readSheets(
  source: Source,
  limits: Limits,
  output: Output,
  workbook?: [Archive, string],
): Promise<Format> {
  if (source.size > limits.unpackedBytes)
    throw new AgentfoldError(
      "document-too-large",
      `It has more than ${limits.unpackedBytes} bytes. Split it into smaller files.`,
    );
  const { readSpreadsheet } = await import("./spreadsheet.ts");
  await readSpreadsheet(source.slice(0, source.size), output, workbook).catch((error: Error) => {
    throw /password|encrypt/i.test(error.message) ? locked() : error;
  });
  return "spreadsheet";
}

export async function readZipped(source: Source, limits: Limits, output: Output): Promise<Format> {
  const archive = await Archive.open(source, limits.unpackedBytes);
  const [, openKind] =
    /opendocument\.(text|spreadsheet|presentation)/.exec((await archive.text("mimetype")) ?? "") ?? [];
  if (openKind && (await archive.text("META-INF/manifest.xml"))?.includes("encryption-data")) throw locked();
  const usual = archive.names.find((name) => /^(word\/document|xl\/workbook|ppt\/presentation)\.xml$/.test(name));
  const [name = usual] = targetsOf(await archive.relations(""), "officeDocument");
  const [main] = name?.endsWith(".bin") ? [] : childrenOf(await archive.xml(name));

  if (openKind === "spreadsheet" || main?.name === "workbook" || name?.endsWith("workbook.bin")) {
    await archive.checkSizes();
    return readSheets(source, limits, output, main && name ? [archive, name] : undefined);
  }
  if (openKind) await readOpenDocument(archive, output);
  else if (name && main?.name === "document") await readWord(archive, name, main, output);
  else if (name && main?.name === "presentation") await readSlides(archive, name, main, output);
  else throw notADocument();
  return (openKind ?? main?.name) === "presentation" ? "slides" : "document";
}

/** The container of Office 97 to 2003, which also wraps newer files that have a password. */
export async function readOldOffice(source: Source, limits: Limits, output: Output): Promise<Format> {
  const bytes = source.slice(0, limits.unpackedBytes);
  const holds = (stream: string): boolean => bytes.includes(`${stream}\0`, 0, "utf16le");
  if (holds("EncryptedPackage")) throw locked();
  if (holds("WordDocument") || holds("PowerPoint Document"))
    throw unreadable("It has the format of Word or PowerPoint 97 to 2003. Save it as DOCX or PPTX.");
  if (!holds("Workbook") && !holds("Book")) throw notADocument();
  return readSheets(source, limits, output);
}
