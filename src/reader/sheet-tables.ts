// Finds the tables among the cells of a sheet or a CSV file, which says neither where one begins nor what its header is.
import { paragraph } from "./markdown.ts";
import { type Cell, filledIn, tableOf } from "./table.ts";

interface SheetCell extends Cell {
  isFigure: boolean;
}
export type Row = (SheetCell | undefined)[];

const hasFigures = (row?: Row): boolean => filledIn(row).some(({ isFigure }) => isFigure);
const placesIn = (row: Row = []): string => row.flatMap((cell, column) => (cell?.text.trim() ? [column] : [])).join();

/** Past an empty column, a table that begins further down has a header of its own. */
function sideBySide(rows: Row[]): Row[][] {
  const tops: number[] = [];
  for (const [index, row] of rows.entries())
    for (const [column, cell] of row.entries()) if (cell?.text.trim()) tops[column] ??= index;
  for (let left = tops.findIndex((top) => top !== undefined) + 2; left < tops.length; left++) {
    if (tops[left] === undefined || tops[left - 1] !== undefined) continue;
    const top = Math.min(...tops.slice(left).flat());
    const right = rows.slice(top).map((row) => row.slice(left));
    const isLower = top > Math.min(...tops.slice(0, left).flat());
    // Above the headings of its figures, a report may have only titles.
    const isBesideTable = rows.slice(0, top).some((row) => filledIn(row).length > 1);
    if (isLower && isBesideTable && filledIn(right[0]).length > 1 && !hasFigures(right[0]) && right.some(hasFigures))
      return [rows.map((row) => row.slice(0, left)), ...sideBySide(right.filter((row) => filledIn(row).length))];
  }
  return [rows];
}

/** Without merged cells, the name of a group of columns stands over the first of them. */
function tableWithGroups(rows: Row[]): string {
  const [groups = [], names = [], first] = rows;
  const hasGroups =
    filledIn(groups).length * 2 <= filledIn(names).length &&
    !hasFigures(groups) &&
    !hasFigures(names) &&
    hasFigures(first);
  if (!hasGroups || new Set(groups).size < groups.length) return tableOf(rows);
  let group: SheetCell | undefined;
  const spread = Array.from(names, (_, column) => {
    if (groups[column]?.text.trim()) group = groups[column];
    return group;
  });
  // A heading past the last name must not be lost.
  return tableOf([[...spread, ...groups.slice(names.length)], ...rows.slice(1)], 2);
}

/** An empty row may end a table or only space it out. A new one begins with a title, or with a row of words. */
export function tablesIn(rows: Row[]): string[] {
  const groups: Row[][] = [];
  let isAfterGap = true;
  for (const [index, row] of rows.entries()) {
    if (!filledIn(row).length) {
      isAfterGap = true;
      continue;
    }
    const last = groups.at(-1) ?? [];
    const header = filledIn(row).length > 1 ? row : rows[index + 1];
    const isHeader = (): boolean =>
      filledIn(header).length > 1 &&
      !hasFigures(header) &&
      (hasFigures(last.at(-1)) || placesIn(header) !== placesIn(last.at(-1)));
    const isBeside = (): boolean =>
      !row.some((cell, column) => cell?.text && last.some((above) => above[column]?.text));
    if (!groups.length || (isAfterGap && (isHeader() || isBeside()))) groups.push([row]);
    else last.push(row);
    isAfterGap = false;
  }
  return groups.flatMap(sideBySide).flatMap((group) => {
    // A lone cell above the header is a title, unless it is merged over some of the columns.
    const isTitle = (row: Row, index: number): boolean =>
      filledIn(row).length < 2 &&
      row.findIndex((cell) => cell?.text) <= (group[index + 1] ?? row).findIndex((cell) => cell?.text);
    const first = group.findIndex((row, index) => !isTitle(row, index));
    const titles = group.slice(0, first < 0 ? group.length : first);
    return [
      ...titles.map((row) => paragraph(filledIn(row)[0]?.text ?? "")),
      tableWithGroups(group.slice(titles.length)),
    ];
  });
}
