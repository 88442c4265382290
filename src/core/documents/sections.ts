import { findFrontMatter } from "../text/front-matter.ts";

/** A heading and the text up to the next. The text before the first has level 0. */
interface Block {
  level: number;
  title: string;
  text: string;
}

/** Of any length. Its heading has those above it, as in "Repairs > Brakes". */
interface Section {
  heading?: string;
  text: string;
}

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t](.*)$/;
const UNDERLINE = /^ {0,3}(=+|-{2,})[ \t]*$/;
const PARAGRAPH = /^ {0,3}(?![-*+] |\d+[.)] |[>|`~]|-+$)\S/;
const LONGEST_TITLE = 200;

export const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** Each block that has words, and the level of the next. */
function* withNextLevel(blocks: Iterable<Block>): Generator<[Block, nextLevel: number]> {
  let last: Block | undefined;
  for (const block of blocks) {
    if (!hasWords(block.title) && !hasWords(block.text)) continue;
    if (last) yield [last, block.level];
    last = block;
  }
  if (last) yield [last, 0];
}

function* blocksOf(source: string): Generator<Block> {
  const found = findFrontMatter(source);
  // A document may as well start with text between two rules.
  const { fields, end } = /^[\w-]+:/.test(found.fields) ? found : { fields: "", end: 0 };
  const title = /^title:(.*)$/m.exec(fields)?.[1]?.trim() ?? "";
  let block: Block = { level: 0, title: title.replace(/^(["'])(.*)\1$/, "$2"), text: "" };
  const lines = source.slice(end).split("\n");
  let fence = "";
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const marker = FENCE.exec(line)?.[1];
    if (fence || marker) {
      if (!fence) fence = marker ?? "";
      else if (marker?.startsWith(fence) && line.trim() === marker) fence = "";
      block.text += `${line}\n`;
      continue;
    }
    const [, hashes, heading = ""] = HEADING.exec(line) ?? [];
    const underline = UNDERLINE.exec(lines[index + 1] ?? "")?.[1];
    if (hashes) {
      yield block;
      block = { level: hashes.length, title: heading.trim().replace(/\s#+$/, ""), text: "" };
    } else if (underline && PARAGRAPH.test(line)) {
      yield block;
      block = { level: underline[0] === "=" ? 1 : 2, title: line, text: "" };
      index++;
    } else block.text += `${line}\n`;
  }
  yield block;
}

/** Gives each block the headings above it. */
export function* markdownSections(source: string): Generator<Section> {
  let trail: Omit<Block, "text">[] = [];
  for (const [block, nextLevel] of withNextLevel(blocksOf(source))) {
    const title = block.title.replace(/\s+/g, " ").trim().slice(0, LONGEST_TITLE).toWellFormed();
    trail = [...trail.filter(({ level }) => level < block.level), { level: block.level, title }];
    const heading = trail.flatMap((each) => each.title || []).join(" > ");
    // A heading is text too, if no section would show all of it.
    const isLeaf = nextLevel <= block.level;
    const isTitleText = block.title.length > LONGEST_TITLE || (isLeaf && !hasWords(block.text));
    const text = `${isTitleText ? block.title : ""}\n${block.text}`.trim();
    if (text) yield { ...(heading && { heading }), text };
  }
}
