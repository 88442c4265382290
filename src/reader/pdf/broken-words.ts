const BROKEN = /(?<![\p{L}\p{M}])([\p{L}\p{M}]+)([-\u2010\u00ad])\n([\p{L}\p{M}]+)(\S*) ?/gu;
/** Such as an article number, which keeps its hyphen. */
const BROKEN_CODE = /(?<=\d)-\n(?=[\p{Lu}\d])|(?<=\p{L})-\n(?=\d)/gu;
/** These begin a compound far more often than a longer word. */
const COMPOUND = /^(well|self|third|long|short|full|half|high|low|cross|one|two|three|four|five|non|year|\p{L})$/iu;
/** As in "pre- and post-war". */
const CONJUNCTION = /^(and|und|oder|bzw|och)$/;

const isCapital = (letter = ""): boolean => /\p{Lu}/u.test(letter);

/** Joins words that the end of a line has broken. The words that it has seen tell whether a hyphen belongs there. */
export class Mender {
  readonly #words = new Set<string>();

  learn(line: string): void {
    for (const [word] of line.toLowerCase().matchAll(/[\p{L}\p{M}]+(?:-[\p{L}\p{M}]+)?/gu)) this.#words.add(word);
  }

  #jointOf(head: string, tail: string): string {
    if (this.#words.has(`${head}${tail}`.toLowerCase())) return "";
    if (CONJUNCTION.test(tail)) return "- ";
    const isKnown = this.#words.has(`${head}-${tail}`.toLowerCase());
    return isKnown || isCapital(head.at(-1)) !== isCapital(tail[0]) || (COMPOUND.test(head) && tail.length > 3)
      ? "-"
      : "";
  }

  mend(text: string): string {
    return text
      .replace(BROKEN, (whole, head, hyphen, tail, rest) => {
        const joint = hyphen === "\u00ad" ? "" : this.#jointOf(head, tail);
        return `${head}${joint}${tail}${rest}${whole.endsWith(" ") ? "\n" : ""}`;
      })
      .replace(BROKEN_CODE, "-")
      .replaceAll("\u00ad", "-");
  }
}
