import MarkdownIt, { type Token } from "markdown-it";
import { maths } from "./maths-rules.ts";
import { asterisks, lineBreaks } from "./text-rules.ts";

export type { Token };

// HTML in the text is never parsed, and tokens become elements one by one, so no string is ever taken for markup.
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true, maxNesting: 20 });
// A file name such as "notes.md" is no link.
parser.linkify.set({ fuzzyLink: false });
parser.use(maths).use(asterisks).use(lineBreaks);

/** A longer cell wraps, but keeps a width that can be read. */
const LONGEST_UNWRAPPED = 16;

parser.core.ruler.push("cells", ({ tokens }) => {
  for (const [index, token] of tokens.entries()) {
    const isCell = token.type === "td_open" || token.type === "th_open";
    if (isCell && (tokens[index + 1]?.content.length ?? 0) > LONGEST_UNWRAPPED) token.attrSet("class", "long");
  }
});

parser.core.ruler.push("tasks", ({ tokens, Token }) => {
  for (const [index, { type, content, children }] of tokens.entries()) {
    const [item, first] = [tokens[index - 2], children?.[0]];
    const opensItem = type === "inline" && item?.type === "list_item_open" && tokens[index - 1]?.tag === "p";
    const mark = opensItem && /^\[[ x]\][ \t]/i.exec(content)?.[0];
    if (!mark || first?.type !== "text" || !first.content.startsWith(mark)) continue;
    first.content = first.content.slice(mark.length);
    children?.unshift(new Token(mark[1] === " " ? "open_task" : "done_task", "", 0));
  }
});

/** A paragraph, list, table or the like, and the line on which it begins. */
export interface Block {
  line: number;
  tokens: Token[];
}

export function blocksOf(text: string): Block[] {
  const blocks: Block[] = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push({ line: token.map?.[0] ?? 0, tokens: [] });
    blocks.at(-1)?.tokens.push(token);
  }
  return blocks;
}

/** For text that keeps growing: all but the last two blocks are settled, and are not parsed again. */
export function growingBlocks(): (text: string) => Block[] {
  let settled = { text: "", blocks: [] as Block[] };
  return (text) => {
    if (!text.startsWith(settled.text)) settled = { text: "", blocks: [] };
    const rest = text.slice(settled.text.length);
    const fresh = blocksOf(rest);
    const all = [...settled.blocks, ...fresh];
    const open = fresh.length > 2 && fresh.at(-2);
    if (open) {
      const lines = rest.split(/(?<=\n|\r(?!\n))/, open.line);
      settled = { text: settled.text + lines.join(""), blocks: all.slice(0, -2) };
    }
    return all;
  };
}
