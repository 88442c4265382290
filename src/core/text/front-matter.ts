// A comment may stand above it, such as a licence or a formatter's directive.
const OPENING = /^\s*(?:<!--(?:(?!-->)[\s\S])*-->\s*)?---[ \t]*\n/;
const CLOSING = /(?<=^|\n)---[ \t]*(?:\n|$)/;

export interface FrontMatter {
  /** Empty if the file has none. */
  fields: string;
  /** How many lines come before the fields. */
  linesAbove: number;
  /** Where the rest of the text starts: 0 if the file has no front matter. */
  end: number;
  isUnclosed: boolean;
}

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length;

/** Finds what stands between two "---" lines at the top of a Markdown file. */
export function findFrontMatter(text: string): FrontMatter {
  const start = OPENING.exec(text)?.[0].length ?? 0;
  const closing = start ? CLOSING.exec(text.slice(start)) : null;
  if (!closing) return { fields: "", linesAbove: 0, end: 0, isUnclosed: start > 0 };
  return {
    fields: text.slice(start, start + closing.index),
    linesAbove: lineAt(text, start) - 1,
    end: start + closing.index + closing[0].length,
    isUnclosed: false,
  };
}
