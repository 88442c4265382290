import { type Document, type Format, formatByName, type ReadOrder } from "../core/documents/document.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { Output } from "./output.ts";
import { openSource, type Source } from "./source.ts";
import { readText } from "./text/text.ts";

const SIGNATURES = { zip: "PK\x03\x04", oldOffice: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" };

/** Names and media types are often wrong, so the first bytes decide. */
async function readInto(output: Output, source: Source, order: ReadOrder): Promise<Format> {
  const { name, mediaType = "", isPartial } = order.file;
  const start = source.slice(0, 1024).toString("latin1");
  const claimed = mediaType.startsWith("application/pdf") ? "pdf" : formatByName(name);
  const isPdf = claimed === "pdf" ? start.includes("%PDF-") : /^\s*%PDF-\d/.test(start);
  const isOffice = Object.values(SIGNATURES).some((signature) => start.startsWith(signature));
  if (!isPdf && !isOffice) return readText(source, order, output);
  if (isPartial)
    throw new AgentfoldError(
      "document-too-large",
      `It has more than ${source.size} bytes, and cannot be read in part.`,
    );
  if (isPdf) return (await import("./pdf/pdf.ts")).readPdf(source, output).then(() => "pdf");
  const { readOldOffice, readZipped } = await import("./office/office.ts");
  return (start.startsWith(SIGNATURES.zip) ? readZipped : readOldOffice)(source, order.limits, output);
}

export async function read(order: ReadOrder): Promise<Document> {
  const [source, output] = [openSource(order.file), new Output(order.limits.characters)];
  try {
    return output.toDocument(await readInto(output, source, order));
  } finally {
    source.close();
  }
}
