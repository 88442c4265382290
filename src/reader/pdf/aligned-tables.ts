// Tables that only their white space makes.
import { type Cell, tableOf } from "../table.ts";
import type { Line, Phrase } from "./lines.ts";
import { withColumnsInOrder } from "./right-to-left.ts";

interface Stretch {
  left: number;
  right: number;
}

type PlacedCell = Pick<Phrase, "text" | "y" | "size">;

const MARKER = /^([^\p{L}\p{N}]|\(?(\d+(\.\d+)*|[a-z]|[ivx]+)[.)]|\d+(\.\d+){2,}|\[\w+\])$/iu;
/** Lines further apart, in sizes of their type, are not rows of one table. */
const WIDEST_SPACING = 3.2;
const MOST_LINES_BETWEEN = 2;

/** The number or bullet of a list is no column. */
const isRow = ({ phrases }: Line): boolean => phrases.length > (MARKER.test(phrases[0]?.text ?? "") ? 2 : 1);

/** Negative for a gap. */
const overlap = (a: Stretch, b: Stretch): number => Math.min(a.right, b.right) - Math.max(a.left, b.left);

const touchedBy = (phrase: Stretch, columns: Stretch[]): Stretch[] =>
  columns.filter((column) => overlap(column, phrase) > 0);

function nearest(columns: Stretch[], phrase: Stretch): number {
  const overlaps = columns.map((column) => overlap(column, phrase));
  return overlaps.indexOf(Math.max(...overlaps));
}

/** The fullest rows show the columns. Others widen them, or add one that those leave empty. */
function columnsOf(rows: Line[]): Stretch[] {
  const columns: Stretch[] = [];
  for (const { phrases } of rows.toSorted((a, b) => b.phrases.length - a.phrases.length)) {
    const places = phrases.map((phrase) => nearest(columns, phrase));
    for (const [index, { left, right }] of phrases.entries()) {
      const touched = touchedBy({ left, right }, columns);
      // Figures are often set to the right, under a heading that is set to the left.
      const isAlone = places.filter((place) => place === places[index]).length === 1;
      const own = touched.length === 1 || (!touched.length && isAlone) ? columns[places[index] as number] : undefined;
      if (own) Object.assign(own, { left: Math.min(own.left, left), right: Math.max(own.right, right) });
      else if (!touched.length) columns.push({ left, right });
    }
    columns.sort((a, b) => a.left - b.left);
  }
  return columns;
}

/** A cell that is centred beside two rows is drawn between them, and belongs to both. */
function withCentredCells(grid: PlacedCell[][]): Cell[][] {
  const filledIn = (cells: PlacedCell[]): PlacedCell[] => cells.filter(({ text }) => text);
  const rows = grid
    .map((cells) => {
      const own = filledIn(cells).sort((a, b) => a.y - b.y);
      return { cells, own, y: own[own.length >> 1]?.y ?? 0 };
    })
    .sort((a, b) => a.y - b.y);
  const moved = new Set<Cell>();
  for (const [index, { cells, own, y }] of rows.entries())
    for (const other of [rows[index - 1], rows[index + 1]])
      for (const [column, cell] of other?.cells.entries() ?? []) {
        if (!other?.own.includes(cell) || cells[column]?.text || Math.abs(cell.y - y) > cell.size * 0.8) continue;
        const isBetween = Math.abs(cell.y - other.y) > cell.size * 0.3;
        if (other.own.length < own.length) moved.add(cell);
        if (isBetween || moved.has(cell)) cells[column] = cell;
      }
  const isNeeded = ({ cells, own }: (typeof rows)[number]): boolean =>
    filledIn(cells).length > own.length || own.some((cell) => !moved.has(cell));
  return rows.filter(isNeeded).map(({ cells }) => cells);
}

function tableIn(lines: Line[]): string | undefined {
  const rows = lines.filter(isRow);
  const columns = columnsOf(rows);
  const fits = ({ phrases }: Line): boolean =>
    new Set(phrases.map((phrase) => nearest(columns, phrase))).size === phrases.length &&
    phrases.every((phrase) => touchedBy(phrase, columns).length === 1);
  const widest = Math.max(...rows.map(({ phrases }) => phrases.length));
  if (rows.length < (widest > 2 ? 2 : 3) || rows.filter(fits).length < Math.max(rows.length * 0.6, 2)) return undefined;
  if (columns.length > widest + 2) return undefined;
  const grid = lines.map(({ phrases }) => {
    const cells = columns.map(() => ({ text: "", y: 0, size: 0 }));
    for (const phrase of phrases) {
      const column = nearest(columns, phrase);
      cells[column] = { ...phrase, text: `${cells[column]?.text} ${phrase.text}` };
    }
    return cells;
  });
  return tableOf(withColumnsInOrder(withCentredCells(grid)));
}

/** The table that begins at a line, if any, and how many lines were looked at for it. */
export function alignedTable(lines: Line[], start: number): { text?: string; length: number } {
  let end = start;
  for (let next = start; next < lines.length && next - end <= MOST_LINES_BETWEEN; next++) {
    const [line, above = line] = [lines[next] as Line, next > start ? lines[next - 1] : undefined];
    const drop = (line.y - above.y) / line.size;
    if (line.angle !== above.angle || drop < -1.5 || drop > WIDEST_SPACING) break;
    if (isRow(line)) end = next + 1;
    // Between rows stand only short lines, such as the rest of a cell.
    else if (next === start || line.phrases.some((each) => touchedBy(each, lines[end - 1]?.phrases ?? []).length > 1))
      break;
  }
  return { text: end - start > 1 ? tableIn(lines.slice(start, end)) : undefined, length: Math.max(end - start, 1) };
}
