import { compile, type FormatCallback } from "html-to-text";

// Noncharacters, which no document holds, mark headings and table cells in the converter's flat text.
const [START, END, CELL] = ["\ufdd0", "\ufdd1", "\ufdd2"];
const BETWEEN_CELLS = /(?:(?<!\n)\n+)?\ufdd2\s*/g;
const SKIPPED = ["head", "title", "script", "style", "template", "nav", "svg", "img", "hr"];

const marked: FormatCallback = (element, walk, builder) => {
  builder.openBlock();
  builder.addInline(`${START}${element.name?.slice(1)}`);
  walk(element.children, builder);
  builder.addInline(END);
  builder.closeBlock();
};

/** Marks where cells meet, so that a row ends up on one line even if they hold paragraphs. */
const row: FormatCallback = (element, walk, builder) => {
  const cells = element.children.filter(({ type }) => type === "tag");
  builder.openBlock();
  for (const [index, cell] of cells.entries()) {
    if (index) builder.addInline(CELL);
    walk([cell], builder);
  }
  builder.closeBlock();
};

const toText = compile({
  wordwrap: false,
  limits: { maxInputLength: Number.POSITIVE_INFINITY },
  formatters: { marked, row },
  selectors: [
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, format: "marked" })),
    ...SKIPPED.map((selector) => ({ selector, format: "skip" })),
    ...["dt", "dd", "caption", "figcaption", "summary"].map((selector) => ({ selector, format: "block" })),
    { selector: "tr", format: "row" },
    { selector: "a", format: "inline" },
  ],
});

export const htmlText = (html: string): string =>
  toText(html)
    .replace(BETWEEN_CELLS, " | ")
    .replace(
      /\ufdd0(\d)([^\ufdd1]*)\ufdd1/g,
      (_, level, title) => `${"#".repeat(level)} ${title.replace(/\s+/g, " ")}`,
    );
