import type { Passage } from "../knowledge/shard.ts";
import type { Document } from "./document.ts";
import { hasWords, markdownSections } from "./sections.ts";

const LONGEST_PASSAGE = 1500;
/** A passage of a wide table may be longer, so that a row stays whole under its header. */
const LONGEST_ROW = 3000;
/** Where to cut, best first. */
const BREAKS = [/^[\s\S]*\n\n/, /^[\s\S]*([.!?]\s(?! *\|)|[。！？])/, /^[\s\S]*\n/, /^[\s\S]*\s/];

interface Table {
  /** With the rule under it. */
  header: string;
  start: number;
  end: number;
}

const isRule = (line: string): boolean => /^[-:|\s]+$/.test(line) && line.includes("|") && line.includes("-");

function tablesIn(text: string): Table[] {
  const tables: Table[] = [];
  let [start, above] = [0, ""];
  for (const line of text.split("\n")) {
    const [last, end] = [tables.at(-1), start + line.length + 1];
    if (last?.end === start && line.includes("|")) last.end = end;
    else if (above.includes("|") && isRule(line))
      tables.push({ header: `${above}\n${line}\n`, start: start - above.length - 1, end });
    [start, above] = [end, line];
  }
  return tables;
}

/** Where the passage that begins at `from` ends, if it is cut in prose. */
function cutInProse(text: string, from: number): number {
  if (text.length - from <= LONGEST_PASSAGE) return text.length;
  const start = text.slice(from, from + LONGEST_PASSAGE).replace(/[\ud800-\udbff]$/, "");
  const cuts = BREAKS.map((pattern) => pattern.exec(start)?.[0].length ?? 0);
  return from + (cuts.find((cut) => cut > LONGEST_PASSAGE / 3) ?? start.length);
}

/** Between two rows, or before the table. Only a row that is too long for any passage is cut. */
function cutInTable(text: string, from: number, room: number, { start, header }: Table): number {
  const firstRow = Math.max(from, start + header.length);
  const lastBreak = from + text.slice(from, from + room).lastIndexOf("\n") + 1;
  if (lastBreak > firstRow) return lastBreak;
  if (start > from) return start;
  const row = text.slice(firstRow, firstRow + LONGEST_ROW);
  if (row.includes("\n")) return firstRow + row.indexOf("\n") + 1;
  return row.length < LONGEST_ROW && header.length <= LONGEST_ROW ? text.length : cutInProse(text, from);
}

function* piecesOf(text: string): Generator<string> {
  const tables = tablesIn(text).filter(({ header }) => header.length <= LONGEST_ROW);
  let next = 0;
  /** Places are asked for in rising order. */
  const tableAt = (place: number): Table | undefined => {
    while ((tables[next]?.end ?? Number.POSITIVE_INFINITY) <= place) next++;
    return (tables[next]?.start ?? place) < place ? tables[next] : undefined;
  };
  for (let from = 0; from < text.length; ) {
    const begun = tableAt(from);
    const header = begun && from >= begun.start + begun.header.length ? begun.header : "";
    const room = Math.max(LONGEST_PASSAGE - header.length, LONGEST_PASSAGE / 2);
    const passed = next;
    const prose = cutInProse(text, from);
    const table = header && from + room < (begun?.end ?? 0) - 1 ? begun : tableAt(prose);
    const cut = table && (prose < text.length || table === begun) ? cutInTable(text, from, room, table) : prose;
    next = passed;
    const piece = text.slice(from, cut);
    if (hasWords(piece)) yield (header + piece).trim();
    from = cut;
  }
}

/** Cuts a document into what a search finds. Each passage of a table has the table's header. */
export function* passagesOf(file: string, { format, parts }: Pick<Document, "format" | "parts">): Generator<Passage> {
  // A "#" in these is no heading.
  const isPlain = format === "text" || format === "pdf";
  for (const { text: written, ...place } of parts) {
    const whole = written.replace(/\r\n?/g, "\n");
    for (const section of isPlain ? [{ text: whole }] : markdownSections(whole))
      for (const text of piecesOf(section.text)) yield { file, ...place, ...section, text };
  }
}
