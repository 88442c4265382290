import vm from "node:vm";
import { convert } from "html-to-text";
import type { Download } from "./download.ts";

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|javascript)$/;
const CONVERSION_MS = 3000;

function decode({ data, contentType }: Download): string {
  const declared = /<(?:meta|\?xml)[^>]+(?:charset|encoding)=["']?([\w-]+)/i.exec(data.toString("latin1", 0, 2048));
  const [, charset] = /charset=["']?([\w-]+)/i.exec(contentType) ?? declared ?? [];
  try {
    return new TextDecoder(charset).decode(data);
  } catch {
    return new TextDecoder().decode(data);
  }
}

function fromHtml(html: string, url: URL): string {
  const pathRewrite = (href: string): string => (URL.canParse(href, url.href) ? new URL(href, url).href : href);
  const work = (): string =>
    convert(html, {
      wordwrap: false,
      limits: { maxDepth: 300 },
      formatters: {
        cell(element, walk, builder) {
          walk(element.children, builder);
          builder.addInline(" | ");
        },
      },
      selectors: [
        { selector: "a", options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
        { selector: 'a[href^="#"]', format: "inline" },
        { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
        ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
        ...["img", "svg", "template"].map((selector) => ({ selector, format: "skip" })),
        ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
      ],
    });
  try {
    // Odd markup can take the parser minutes, and only this kind of timeout stops code that never yields.
    return vm.runInNewContext("work()", { work }, { timeout: CONVERSION_MS });
  } catch (cause) {
    throw new Error("The page's markup is too complex to read.", { cause });
  }
}

export function pageText(page: Download): string {
  const type = page.contentType.split(";")[0]?.trim().toLowerCase() ?? "";
  if (type ? !TEXT_TYPE.test(type) : page.data.includes(0))
    throw new Error(`The page is ${type || "binary"}, which is not text.`);
  const source = decode(page);
  const isHtml = type ? type.includes("html") : /^\s*<(!doctype )?html/i.test(source);
  const text = isHtml ? fromHtml(source, page.url) : source;
  return page.isCut ? `[Only the first ${page.data.length} bytes of the page were read.]\n${text}` : text;
}
