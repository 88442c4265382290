// Where CommonMark would alter what a model meant, or leave its marks showing.
import type { MarkdownIt } from "markdown-it";

const CJK = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\uff00-\uffef]/u;
const BREAK = /<br ?\/?>/iy;

/** As in `2*3`, `a*(b + c)` and `2**8`. */
const isOperator = (before: string, length: number, after: string): boolean =>
  length === 1 ? /[a-z\d)]/i.test(before) && /[a-z\d(]/i.test(after) : /[a-z\d)]/i.test(before) && /\d/.test(after);

export function asterisks({ inline }: MarkdownIt): void {
  inline.State = class extends inline.State {
    override scanDelims(
      start: number,
      canSplitWord: boolean,
    ): { can_open: boolean; can_close: boolean; length: number } {
      const found = super.scanDelims(start, canSplitWord);
      if (!canSplitWord) return found;
      const [before = " ", after = " "] = [this.src[start - 1], this.src[start + found.length]];
      if (this.src[start] === "*" && isOperator(before, found.length, after))
        return { ...found, can_open: false, can_close: false };
      // These scripts put no space beside punctuation, which CommonMark asks for.
      if (CJK.test(before + after)) return { ...found, can_open: !/\s/.test(after), can_close: !/\s/.test(before) };
      return found;
    }
  };
}

/** The only way to break a line in a table's cell. */
export function lineBreaks({ inline }: MarkdownIt): void {
  inline.ruler.push("br", (state, isSilent) => {
    BREAK.lastIndex = state.pos;
    if (!BREAK.test(state.src)) return false;
    if (!isSilent) state.push("hardbreak", "br", 0);
    state.pos = BREAK.lastIndex;
    return true;
  });
}
