// Finds TeX in Markdown. A dollar sign is far more often money or a shell's variable, so in doubt it stays text.
import type { MarkdownIt, StateBlock, StateInline } from "markdown-it";

const MOST_LINES = 100;

// Each is bounded, and ends at the next opening mark, so that a text full of them takes linear time.
const IN_DOLLARS = /(?<![\w$])\$(?!\s)([^$\n`]{1,500})(?<![\s\\])\$(?![\w${])/y;
const IN_DOUBLE_DOLLARS = /(?<!\$)\$\$([^$`]{1,2000})\$\$(?![\w$])/y;
const IN_PARENTHESES = /\\\(((?:[^\\]|\\[^()]){1,2000})\\\)/y;
const IN_BRACKETS = /\\\[((?:[^\\]|\\[^[\]]){1,2000})\\\]/y;

const HAS_TEX = /\\[a-z]|[\^_]\{|\^\w/i;
const HAS_OPERATOR = /[\\^_=+<>]/;
/** Words, another script, emphasis, or an end that no formula has. */
const READS_AS_PROSE = /\s[a-z]{2,}(\s|$)|\d[,.;]\s|[^\0-\u03ff\u2000-\u2bff]|\*\*|^[,.;:)/]|[([,:;/=+–-]$/i;

const isFormula = (text: string): boolean => HAS_TEX.test(text) || !READS_AS_PROSE.test(text);

const INLINE: [pattern: RegExp, type: string, accepts: (text: string) => boolean][] = [
  [IN_DOUBLE_DOLLARS, "display_maths", isFormula],
  [IN_DOLLARS, "maths", isFormula],
  [IN_PARENTHESES, "maths", (text) => HAS_OPERATOR.test(text) || isFormula(text)],
  // These are also how Markdown escapes the brackets of "[1]".
  [IN_BRACKETS, "display_maths", (text) => HAS_OPERATOR.test(text)],
];

function inline(state: StateInline, isSilent: boolean): boolean {
  if (!"$\\".includes(state.src[state.pos] as string)) return false;
  for (const [pattern, type, accepts] of INLINE) {
    pattern.lastIndex = state.pos;
    const [source, tex] = pattern.exec(state.src) ?? [];
    if (!source || !tex?.trim() || state.pos + source.length > state.posMax || !accepts(tex)) continue;
    if (!isSilent) Object.assign(state.push(type, "", 0), { content: tex, markup: source });
    state.pos += source.length;
    return true;
  }
  return false;
}

/** A formula of several lines, any of which could otherwise begin a list or underline a heading. */
function block(state: StateBlock, first: number, end: number, isSilent: boolean): boolean {
  const lineAt = (line: number): string =>
    state.src.slice((state.bMarks[line] as number) + (state.tShift[line] as number), state.eMarks[line]).trimEnd();
  const opening = lineAt(first);
  const closer = opening.startsWith("$$") ? "$$" : opening.startsWith("\\[") && "\\]";
  if (!closer || opening.includes(closer, 2)) return false;
  const lines = [opening];
  for (let line = first + 1; line < end && lines.length < MOST_LINES && !state.isEmpty(line); line++) {
    const text = lineAt(line);
    lines.push(text);
    if (!text.includes(closer)) continue;
    const source = lines.join("\n");
    const tex = source.slice(2, -2);
    if (text.indexOf(closer) !== text.length - 2 || (opening.length > 2 && !isFormula(tex))) return false;
    if (isSilent) return true;
    Object.assign(state.push("display_maths", "", 0), { content: tex, markup: source, map: [first, line + 1] });
    state.line = line + 1;
    return true;
  }
  return false;
}

export function maths(parser: MarkdownIt): void {
  parser.inline.ruler.before("escape", "maths", inline);
  parser.block.ruler.after("fence", "maths", block, { alt: ["paragraph", "list", "blockquote"] });
}
