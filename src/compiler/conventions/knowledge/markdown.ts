import { findFrontMatter } from "../front-matter.ts";
import { type Block, outline, type Section } from "./sections.ts";

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t](.*)$/;
const UNDERLINE = /^ {0,3}(=+|-{2,})[ \t]*$/;
const PARAGRAPH = /^ {0,3}(?![-*+] |\d+[.)] |[>|`~]|-+$)\S/;

export function markdownSections(source: string): Section[] {
  const found = findFrontMatter(source);
  // A document may as well start with text between two rules.
  const { fields, end } = /^[\w-]+:/.test(found.fields) ? found : { fields: "", end: 0 };
  const title = /^title:(.*)$/m.exec(fields)?.[1]?.trim() ?? "";
  let block: Block = { level: 0, title: title.replace(/^(["'])(.*)\1$/, "$2"), text: "" };
  const blocks = [block];
  const begin = (level: number, heading: string): void => {
    block = { level, title: heading, text: "" };
    blocks.push(block);
  };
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
    if (hashes) begin(hashes.length, heading.trim().replace(/\s#+$/, ""));
    else if (underline && PARAGRAPH.test(line)) {
      begin(underline[0] === "=" ? 1 : 2, line);
      index++;
    } else block.text += `${line}\n`;
  }
  return outline(blocks);
}
