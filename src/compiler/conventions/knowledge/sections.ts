import type { Passage } from "../../../core/knowledge/shard.ts";

/** A part of a document, of any length. */
export type Section = Omit<Passage, "file">;

/** A heading and the text up to the next. The text before the first has level 0. */
export interface Block {
  level: number;
  title: string;
  text: string;
}

const LONGEST_PASSAGE = 1500;
const LONGEST_TITLE = 200;
/** Where to cut, best first. */
const BREAKS = [/^[\s\S]*\n\n/, /^[\s\S]*([.!?]\s(?! *\|)|[。！？])/, /^[\s\S]*\n/, /^[\s\S]*\s/];

const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** Gives each block the headings above it. */
export function outline(all: Block[]): Section[] {
  const blocks = all.filter(({ title, text }) => hasWords(title) || hasWords(text));
  let trail: Omit<Block, "text">[] = [];
  return blocks.flatMap((block, index) => {
    const title = block.title.replace(/\s+/g, " ").trim().slice(0, LONGEST_TITLE).toWellFormed();
    trail = [...trail.filter(({ level }) => level < block.level), { level: block.level, title }];
    const heading = trail.flatMap((each) => each.title || []).join(" > ");
    // A heading is text too, if no section would show all of it.
    const isLeaf = (blocks[index + 1]?.level ?? 0) <= block.level;
    const isTitleText = block.title.length > LONGEST_TITLE || (isLeaf && !hasWords(block.text));
    const text = `${isTitleText ? block.title : ""}\n${block.text}`.trim();
    return text ? [{ ...(heading && { heading }), text }] : [];
  });
}

function cutOf(text: string): number {
  if (text.length <= LONGEST_PASSAGE) return text.length;
  const start = text.slice(0, LONGEST_PASSAGE).replace(/[\ud800-\udbff]$/, "");
  const cuts = BREAKS.map((pattern) => pattern.exec(start)?.[0].length ?? 0);
  return cuts.find((cut) => cut > LONGEST_PASSAGE / 3) ?? start.length;
}

export function passagesOf(file: string, sections: Section[]): Passage[] {
  const passages: Passage[] = [];
  for (const section of sections) {
    for (let rest = section.text; rest; ) {
      const cut = cutOf(rest);
      const text = rest.slice(0, cut).trim();
      if (hasWords(text)) passages.push({ file, ...section, text });
      rest = rest.slice(cut);
    }
  }
  return passages;
}
