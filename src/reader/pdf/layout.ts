// Puts the lines of a page together into paragraphs and tables.
import { joinBlocks } from "../markdown.ts";
import { alignedTable } from "./aligned-tables.ts";
import type { Field } from "./annotations.ts";
import type { Mender } from "./broken-words.ts";
import type { Frame } from "./frame.ts";
import { type Line, linesOf, type Phrase, textOfLine } from "./lines.ts";
import { type RuledTable, ruledTables } from "./ruled-tables.ts";
import type { TableWriter } from "./table-writer.ts";
import { WIDE_LETTER } from "./vertical.ts";

/** In characters. Columns of prose are wider. */
const NARROW = 28;
/** Between baselines, in sizes of the type. */
const [PARAGRAPH_GAP, WIDEST_LEADING] = [1.7, 2.6];
const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー、]{2}$/u;

/** A Chinese character says as much as several letters. */
const widthOf = (text: string): number => text.length + 2 * (text.split(WIDE_LETTER).length - 1);
const rightOf = ({ phrases }: Line): number => phrases.at(-1)?.right ?? 0;
const leftOf = ({ phrases }: Line): number => phrases[0]?.left ?? 0;

/** Whether `line` goes on with the paragraph of `above`. */
function follows(line: Line | undefined, above: Line | undefined, gap = PARAGRAPH_GAP): boolean {
  if (!line || above?.angle !== line.angle) return false;
  const isUnder = leftOf(line) < rightOf(above) && rightOf(line) > leftOf(above) - line.size * 4;
  return isUnder && line.y > above.y && line.y - above.y < line.size * gap;
}

function addTo(line: Line, phrases: Phrase[]): void {
  line.phrases = [...line.phrases, ...phrases].sort((a, b) => a.left - b.left);
}

/** Forms are filled in after they are drawn, and some tables are drawn column by column. Both belong in their rows. */
function inRows(lines: Line[]): Line[] {
  const isWide = (line?: Line): boolean => !!line?.phrases.some(({ text }) => widthOf(text) > NARROW);
  const rows: Line[] = [];
  const open = new Map<number, Line>();
  for (const [index, line] of lines.entries()) {
    const [above, below] = [lines[index - 1], lines[index + 1]];
    const isProse = (follows(line, above) && isWide(above)) || (follows(below, line) && isWide(line));
    const y = Math.round(line.y);
    const row = line.angle || isProse ? undefined : (open.get(y) ?? open.get(y - 1) ?? open.get(y + 1));
    const isFree = row?.phrases.every((old) =>
      line.phrases.every(({ left, right }) => left >= old.right || right <= old.left),
    );
    if (row && isFree) addTo(row, line.phrases);
    else {
      const own = { ...line };
      rows.push(own);
      if (!line.angle && !isProse) open.set(y, own);
    }
  }
  return rows;
}

/** A field goes beside its label. One that has none there is given its name. */
function placeFields(lines: Line[], fields: Field[], { turn }: Frame): void {
  const printed = new Set(lines);
  for (const { name, value, rect } of fields) {
    const [[x1, y1], [x2, y2]] = [turn(rect[0], rect[1]), turn(rect[2], rect[3])];
    const [left, right, top, bottom] = [Math.min(x1, x2), Math.max(x1, x2), Math.min(y1, y2), Math.max(y1, y2)];
    const distance = (line: Line): number => Math.max(left - rightOf(line), leftOf(line) - right, 0);
    const [beside] = lines
      .filter(({ y, size, angle }) => !angle && y - size / 3 > top && y - size / 3 < bottom)
      .sort((a, b) => distance(a) - distance(b));
    const [y, size] = [beside?.y ?? bottom - 2, beside?.size ?? 10];
    const text = (beside && printed.has(beside)) || !name ? value : `[${name}: ${value}]`;
    const [above] = lines.filter((line) => line.y < y).sort((a, b) => distance(a) - distance(b) + b.y - a.y);
    const phrases = [{ text, left, right, y, size }];
    if (beside) addTo(beside, phrases);
    else lines.splice(above ? lines.indexOf(above) + 1 : 0, 0, { phrases, y, size, angle: 0 });
  }
}

/** What goes between two lines of text. */
function gapBetween(above: Line, line: Line): string {
  const [end, start] = [textOfLine(above), textOfLine(line)];
  // A word may be broken between columns too.
  if (/\p{L}[-\u2010\u00ad]$/u.test(end) && /^\p{Ll}/u.test(start)) return "\n";
  // Chinese and Japanese break anywhere in a word, when the line is full.
  const isFull = end.length > 12 && rightOf(above) > rightOf(line) - line.size * 1.5;
  if (isFull && UNSPACED.test(`${end.at(-1)}${start[0]}`) && follows(line, above, WIDEST_LEADING)) return "";
  return follows(line, above) ? "\n" : "\n\n";
}

const proseOf = (lines: Line[]): string =>
  lines.map((line, index) => (index ? gapBetween(lines[index - 1] as Line, line) : "") + textOfLine(line)).join("");

function proseAndTables(lines: Line[], mender: Mender, writer: TableWriter): string {
  const blocks: string[] = [];
  const prose: Line[] = [];
  for (let start = 0; start < lines.length; ) {
    const { grid, takesLineAbove, length } = alignedTable(lines, start, prose.at(-1));
    if (takesLineAbove) prose.pop();
    if (grid) blocks.push(proseOf(prose.splice(0)), writer.write(grid));
    else prose.push(...lines.slice(start, start + length));
    start += length;
  }
  return mender.mend(joinBlocks([...blocks, proseOf(prose)])).trim();
}

export function pageText(frame: Frame, fields: Field[], mender: Mender, writer: TableWriter): string {
  const lines = inRows(linesOf(frame.glyphs, frame.upright));
  placeFields(lines, fields, frame);
  for (const line of lines) mender.learn(textOfLine(line));
  const level = lines.flatMap(({ angle, phrases }) => (angle ? [] : phrases));
  const tables = new Map(
    ruledTables(frame, level, mender).flatMap((table) => table.phrases.map((phrase) => [phrase, table])),
  );

  // A table stands where its first words were drawn.
  const [blocks, waiting, written]: [string[], Line[], Set<RuledTable>] = [[], [], new Set()];
  for (const line of lines) {
    const phrases = line.phrases.filter((phrase) => !tables.has(phrase));
    if (phrases.length) waiting.push({ ...line, phrases });
    for (const table of line.phrases.map((phrase) => tables.get(phrase))) {
      if (!table || written.has(table)) continue;
      written.add(table);
      blocks.push(proseAndTables(waiting.splice(0), mender, writer), writer.write(table.grid));
    }
  }
  return joinBlocks([...blocks, proseAndTables(waiting, mender, writer)]);
}
