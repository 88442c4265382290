import type { Download } from "./download.ts";
import { htmlText } from "./html-text.ts";

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|javascript)$/;

function decode({ data, contentType }: Download): string {
  const declared = /<(?:meta|\?xml)[^>]+(?:charset|encoding)=["']?([\w-]+)/i.exec(data.toString("latin1", 0, 2048));
  const [, charset] = /charset=["']?([\w-]+)/i.exec(contentType) ?? declared ?? [];
  try {
    return new TextDecoder(charset).decode(data);
  } catch {
    return new TextDecoder().decode(data);
  }
}

export async function pageText(page: Download, signal: AbortSignal): Promise<string> {
  const type = page.contentType.split(";")[0]?.trim().toLowerCase() ?? "";
  if (type ? !TEXT_TYPE.test(type) : page.data.includes(0))
    throw new Error(`The page is ${type || "binary"}, which is not text.`);
  const source = decode(page);
  const isHtml = type ? type.includes("html") : /^\s*<(!doctype )?html/i.test(source);
  const text = isHtml ? await htmlText(source, page.url, signal) : source;
  return page.isCut ? `[Only the first ${page.data.length} bytes of the page were read.]\n${text}` : text;
}
