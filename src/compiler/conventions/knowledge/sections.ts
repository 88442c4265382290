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

/** Gives each block the headings above it. */
export function outline(blocks: Block[]): Section[] {
  let trail: Block[] = [];
  return blocks.flatMap((block, index) => {
    trail = [...trail.filter(({ level }) => level < block.level), block];
    const titles = trail.map(({ title }) => title.replace(/\s+/g, " ").trim()).filter(Boolean);
    const heading = titles.map((title) => title.slice(0, LONGEST_TITLE)).join(" > ");
    // A heading is text too, if no section would show all of it.
    const isLeaf = (blocks[index + 1]?.level ?? 0) <= block.level;
    const isTitleText = block.title.length > LONGEST_TITLE || (isLeaf && !block.text.trim());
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
      if (/[\p{L}\p{N}]/u.test(text)) passages.push({ file, ...section, text });
      rest = rest.slice(cut);
    }
  }
  return passages;
}
