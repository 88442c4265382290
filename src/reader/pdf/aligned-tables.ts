// Tables that only their white space makes.
import { isFigure } from "../../core/documents/figure.ts";
import { type Cell, filledIn, type Grid, MOST_HEADER_ROWS } from "../table.ts";
import type { Line, Phrase } from "./lines.ts";

interface Stretch {
  left: number;
  right: number;
}

interface AlignedTable {
  /** Absent if the lines are no table. */
  grid?: Grid;
  /** Whether the line above has become its header. */
  takesLineAbove?: boolean;
  /** How many lines were looked at. */
  length: number;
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

const hasColumnEach = (phrases: Phrase[], columns: Stretch[]): boolean =>
  new Set(phrases.map((phrase) => nearest(columns, phrase))).size === phrases.length &&
  phrases.every((phrase) => touchedBy(phrase, columns).length === 1);

/** In a crowded row, neighbouring cells stand as close as words do. */
const cellsOf = ({ phrases }: Line, columns: Stretch[]): Phrase[] =>
  phrases.flatMap((phrase) => (phrase.parts && hasColumnEach(phrase.parts, columns) ? phrase.parts : phrase));

/** A header is often wider than the cells below it, and then leaves no gap that would show it to be a row. */
function isCrowdedHeader(line: Line, below: Line, columns: Stretch[]): boolean {
  const [cells, drop] = [cellsOf(line, columns), (below.y - line.y) / below.size];
  if (line.angle !== below.angle || drop < 0 || drop > WIDEST_SPACING) return false;
  return cells.length >= Math.max(columns.length - 1, 2) && hasColumnEach(cells, columns);
}

const heightOf = (row: PlacedCell[] = []): number => filledIn(row)[0]?.y ?? 0;

/** Headings that take several lines become one row. Such lines have words where the rows below them have figures. */
function withWholeHeader(grid: PlacedCell[][]): PlacedCell[][] {
  const rows = grid.toSorted((a, b) => heightOf(a) - heightOf(b));
  const depth = rows.findIndex((row) => row.some(({ text }) => isFigure(text)));
  if (depth < 2 || depth > MOST_HEADER_ROWS) return grid;
  const [top, ...rest] = rows.slice(0, depth) as [PlacedCell[], ...PlacedCell[][]];
  const body = rows.slice(depth);
  const isOverFigures = ({ text }: Cell, column: number): boolean =>
    !!text && body.filter((row) => isFigure(row[column]?.text ?? "")).length * 2 > body.length;
  const isCloser = heightOf(rest[0]) - heightOf(top) < (heightOf(body[1]) - heightOf(body[0])) * 0.95;
  if (!(isCloser || top.slice(1).some(({ text }) => !text)) || !rest.at(-1)?.some(isOverFigures)) return grid;
  const textAt = (column: number): string => [top, ...rest].map((row) => row[column]?.text).join("");
  return [top.map((_, column) => ({ text: textAt(column), y: heightOf(top), size: 0 })), ...body];
}

/** A cell that is centred beside two rows is drawn between them, and belongs to both. */
function withCentredCells(grid: PlacedCell[][]): Cell[][] {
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

function tableIn(lines: Line[], above: Line | undefined): Omit<AlignedTable, "length"> {
  const rows = lines.filter(isRow);
  const columns = columnsOf(rows);
  const fits = ({ phrases }: Line): boolean => hasColumnEach(phrases, columns);
  const widest = Math.max(...rows.map(({ phrases }) => phrases.length));
  if (rows.length < (widest > 2 ? 2 : 3) || rows.filter(fits).length < Math.max(rows.length * 0.6, 2)) return {};
  if (columns.length > widest + 2) return {};
  const takesLineAbove = !!above && isCrowdedHeader(above, lines[0] as Line, columns);
  const grid = (takesLineAbove ? [above, ...lines] : lines).map((line) => {
    const cells = columns.map(() => ({ text: "", y: 0, size: 0 }));
    for (const phrase of cellsOf(line, columns)) {
      const column = nearest(columns, phrase);
      cells[column] = { ...phrase, text: `${cells[column]?.text} ${phrase.text}` };
    }
    return cells;
  });
  return { grid: withCentredCells(withWholeHeader(grid)), takesLineAbove };
}

/** The table that begins at a line, if any. `lastOfProse` is the line above, unless that is part of another table. */
export function alignedTable(lines: Line[], start: number, lastOfProse: Line | undefined): AlignedTable {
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
  return end - start > 1 ? { ...tableIn(lines.slice(start, end), lastOfProse), length: end - start } : { length: 1 };
}
