import Papa from "papaparse";
import { csvRows } from "../../../core/documents/csv-rows.ts";
import { isFigure } from "../../../core/documents/figure.ts";

/** A spreadsheet would run such text as a formula. A negative number is no such text. */
const FORMULA = /^(?![+-]?[\d.,]+(e[+-]?\d+)?%?$)[=+\-@\t\r]/i;
const TABLE_RULE = /^(\| ?:?-{3,}:? ?)+\|?$/gm;
/** As around a model's answer. */
const FENCED = /^\s*```\w*\r?\n([\s\S]*)\n```\s*$/;
/** The header is looked for among so many rows. */
const FIRST_ROWS = 30;

const hasText = (row: string[]): boolean => row.some((cell) => cell.trim());
const countFilled = (row: string[]): number => row.filter((cell) => cell.trim()).length;

/** The rows of the one table in a sheet or document, as `files.read` gives those. */
function tableRows(markdown: string, rules: number): string[][] {
  if (rules > 1) throw new Error(`This text has ${rules} tables. Cut out the lines of the one that you want.`);
  const lines = markdown.replace(TABLE_RULE, "").match(/^\|.*$/gm) ?? [];
  const cellOf = (cell: string): string => cell.trim().replaceAll("\\|", "|").replaceAll("<br>", "\n");
  return lines.map((line) =>
    line
      .replace(/^\||(?<!\\)\|$/g, "")
      .split(/(?<!\\)\|/)
      .map(cellOf),
  );
}

/** Exports often begin with a title or an account's number. Those fill half of the columns at most. */
function withoutTitles(rows: string[][]): string[][] {
  const counts = rows.slice(0, FIRST_ROWS).map(countFilled);
  const areWide = counts.map((count) => count * 2 > Math.max(...counts));
  const start = areWide.indexOf(true);
  const [header = [], below] = [rows[start], areWide.slice(start + 1)];
  if (start < 1 || below.filter(Boolean).length * 2 <= below.length) return rows;
  const areTitles = rows.slice(0, start).every((row) => countFilled(row) === 1 && row[0]?.trim());
  // Otherwise a row with figures is data, under a header that leaves most columns unnamed.
  const isHeader = areTitles ? !header.every(isFigure) : !header.some(isFigure);
  return isHeader ? rows.slice(start) : rows;
}

function rowsOf(text: string, separator: string | undefined): string[][] {
  const { rows, brokenRow } = csvRows(text, separator);
  const rules = text.match(TABLE_RULE)?.length;
  // A cell of a CSV file may hold Markdown.
  const holdsTable = (cell: string): boolean => cell.includes("\n") && !!cell.match(TABLE_RULE);
  if (rules && (brokenRow || !rows.some((row) => row.some(holdsTable)))) return tableRows(text, rules).filter(hasText);
  if (brokenRow) throw new Error(`Row ${brokenRow} of the CSV has a quote that is not closed properly.`);
  return withoutTitles(rows.filter(hasText));
}

/** The first character of `given` is the separator, or a space for none. A large text is cheaper to pass so than as JSON. */
export function parseCsv(given: string): { fields: string[]; rows: string[][] } {
  const all = rowsOf(given.slice(1).replace(FENCED, "$1"), given[0] === " " ? undefined : given[0]);
  const [header = [], ...rows] = all;
  // A separator at the end of each line makes no column.
  const width = all.reduce((most, row) => Math.max(most, row.findLastIndex((cell) => cell.trim()) + 1), 0);
  const fields = new Set<string>();
  // No column may be lost for having no name, or another's.
  for (let index = 0; index < width; index++) {
    let name = header[index]?.trim() || `column${index + 1}`;
    while (fields.has(name)) name += `_${index + 1}`;
    fields.add(name);
  }
  return { fields: [...fields], rows };
}

export function toCsv(rows: object[]): string {
  const columns = rows.every(Array.isArray) ? undefined : [...new Set(rows.flatMap(Object.keys))];
  return Papa.unparse(rows, { columns, escapeFormulae: FORMULA });
}
