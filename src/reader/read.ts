import mammoth from "mammoth";
import { extractText, getDocumentProxy } from "unpdf";
import { type Document, formatByName, type ReadOrder } from "../core/documents/document.ts";
import { decode } from "./decode.ts";
import { htmlText } from "./html.ts";
import { Output } from "./output.ts";
import { openSource } from "./source.ts";

export async function read({ file, limits }: ReadOrder): Promise<Document> {
  const [source, output] = [openSource(file), new Output(limits.characters)];
  const format = formatByName(file.name) ?? "text";
  try {
    const isText = format !== "pdf" && format !== "document";
    const buffer = source.slice(0, isText ? limits.characters * 4 + 4 : source.size);
    if (format === "pdf") {
      const { text } = await extractText(await getDocumentProxy(new Uint8Array(buffer)));
      for (const [index, page] of text.entries()) output.add(page, { page: index + 1 });
    } else if (format === "document") output.add(htmlText((await mammoth.convertToHtml({ buffer })).value));
    else output.add(format === "html" ? htmlText(decode(buffer)) : decode(buffer));
    return output.toDocument(format);
  } finally {
    source.close();
  }
}
