import { joinBlocks, paragraph } from "./markdown.ts";

/** A merged cell is one object in each place that it covers. */
export interface Cell {
  text: string;
}
export type Grid = (Cell | undefined)[][];

interface SpanningCell extends Cell {
  columns?: number;
  rows?: number;
}

/** A longer text is not repeated in each place of a merged cell. */
const LONGEST_REPEATED = 200;
const WIDEST_SPAN = 1000;
export const MOST_HEADER_ROWS = 4;

/** For formats whose rows leave out the places that another cell covers. */
export function gridOf(rows: SpanningCell[][]): Grid {
  const grid: Grid = rows.map(() => []);
  for (const [top, cells] of rows.entries()) {
    let left = 0;
    for (const cell of cells) {
      while (grid[top]?.[left]) left++;
      const width = Math.min(Math.max(cell.columns || 1, 1), WIDEST_SPAN);
      for (const row of grid.slice(top, top + Math.max(cell.rows || 1, 1)))
        for (let column = left; column < left + width; column++) row[column] = cell;
    }
  }
  return grid;
}

/** The different cells that have text. */
export const filledIn = <Own extends Cell>(cells: (Own | undefined)[] = []): Own[] =>
  [...new Set(cells)].filter((cell): cell is Own => !!cell?.text.trim());

/** Leaves out the rows and columns that add nothing. */
function trimmed(grid: Grid): Grid {
  const rows = grid.filter((row, index) => row.some((cell, at) => cell?.text.trim() && cell !== grid[index - 1]?.[at]));
  const used = new Set<number>();
  for (const row of rows)
    row.forEach((cell, column) => void (cell !== row[column - 1] && cell?.text.trim() && used.add(column)));
  const columns = [...used].sort((a, b) => a - b);
  return rows.map((row) => columns.map((column) => row[column]));
}

/** The header goes on while one of its cells reaches down, beside another that stands over several columns. */
function headerDepth(rows: Grid): number {
  const goesOn = (row: Grid[number] = [], next: Grid[number] = []): boolean =>
    row.some((cell, column) => cell && cell === row[column + 1] && next[column] !== next[column + 1]) &&
    row.some((cell, column) => cell === next[column] || !cell?.text.trim());
  let depth = 1;
  while (depth < MOST_HEADER_ROWS && depth < rows.length - 1 && goesOn(rows[depth - 1], rows[depth])) depth++;
  return depth;
}

const inCell = (text: string): string =>
  text
    .split(/[\r\n]+/)
    .flatMap((line) => line.trim() || [])
    .join("<br>")
    .replaceAll("|", "\\|");

/** A bar at the end is needed only after an empty cell. */
const lineOf = (texts: string[]): string => `| ${texts.map(inCell).join(" | ")}${texts.at(-1)?.trim() ? "" : " |"}`;

const isBanner = (row: Grid[number]): boolean => row.every((cell) => cell === row[0]);

/**
 * Every row gets a cell for each column, and a merged cell is repeated, so a row can be read with the header alone.
 * `headerRows` is how many rows the file marks as its header.
 */
export function tableOf(grid: Grid, headerRows = 0): string {
  const all = trimmed(grid);
  // A title across the table is no header, and a single column is no table.
  const firstRow = all.findIndex((row) => !isBanner(row));
  const titles = filledIn(all.slice(0, firstRow < 0 ? all.length : firstRow).flat());
  const above = titles.map(({ text }) => (firstRow < 0 ? text.trim() : paragraph(text)));
  if (firstRow < 0) return joinBlocks(above);

  const rows = all.slice(firstRow);
  const marked = headerRows - firstRow;
  const depth = marked > 1 && marked < rows.length && marked <= MOST_HEADER_ROWS ? marked : headerDepth(rows);
  const header = (rows[0] ?? []).map((_, column) =>
    filledIn(rows.slice(0, depth).map((row) => row[column]))
      .map(({ text }) => text.trim())
      .join(" / "),
  );
  const body = rows.slice(depth).map((row, index) =>
    row.map((cell, column) => {
      const [text, isRepeated] = [cell?.text ?? "", column > 0 && cell === row[column - 1]];
      if (isRepeated && isBanner(row)) return "";
      if (text.length <= LONGEST_REPEATED) return text;
      if (isRepeated) return "(as on the left)";
      return cell === rows[depth + index - 1]?.[column] ? "(as above)" : text;
    }),
  );
  return joinBlocks([...above, [header, header.map(() => "---"), ...body].map(lineOf).join("\n")]);
}
