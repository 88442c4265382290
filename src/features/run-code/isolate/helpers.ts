// What the isolate lacks and its thread does for it. Each depends only on its arguments, so programs still replay.
import Papa from "papaparse";
import { csvRows } from "../../../core/documents/csv-rows.ts";

const LOCALE = "en-US";
/** A spreadsheet would run such text as a formula. A negative number is no such text. */
const FORMULA = /^(?![+-]?[\d.,]+(e[+-]?\d+)?%?$)[=+\-@\t\r]/i;
const TABLE_RULE = /^(\| ?-{3,} ?)+\|?$/gm;

type Options = Record<string, unknown> | null;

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

/** The first character of `given` is the separator, or a space for none. A large text is cheaper to pass so than as JSON. */
function parseCsv(given: string): { fields: string[]; rows: string[][] } {
  const [separator, text] = [given[0] === " " ? undefined : given[0], given.slice(1)];
  const rules = text.match(TABLE_RULE)?.length;
  const { rows: all, brokenRow } = rules ? { rows: tableRows(text, rules) } : csvRows(text, separator);
  if (brokenRow) throw new Error(`Row ${brokenRow} of the CSV has a quote that is not closed properly.`);
  const [header = [], ...rows] = all.filter((row) => row.some((cell) => cell.trim()));
  const width = rows.reduce((most, { length }) => Math.max(most, length), header.length);
  const fields = new Set<string>();
  // No column may be lost for having no name, or another's.
  for (let index = 0; index < width; index++) {
    let name = header[index]?.trim() || `column${index + 1}`;
    while (fields.has(name)) name += `_${index + 1}`;
    fields.add(name);
  }
  return { fields: [...fields], rows };
}

function toCsv(rows: object[]): string {
  const columns = rows.every(Array.isArray) ? undefined : [...new Set(rows.flatMap(Object.keys))];
  return Papa.unparse(rows, { columns, escapeFormulae: FORMULA });
}

const inUtc = (options: Options): Intl.DateTimeFormatOptions => ({ timeZone: "UTC", ...options });

export const HELPERS: Record<string, (...given: never[]) => unknown> = {
  parseCsv,
  toCsv,
  number: (value: number, locale?: string, options?: Options) =>
    Number(value).toLocaleString(locale ?? LOCALE, options ?? {}),
  compare: (a: string, b: string, locale?: string, options?: Options) =>
    a.localeCompare(b, locale ?? LOCALE, options ?? {}),
  date: (method: "toLocaleString", time: number | null, locale?: string, options: Options = null) =>
    new Date(time ?? Number.NaN)[method](locale ?? LOCALE, inUtc(options)),
  dateFormat: (time: number, locale?: string, options: Options = null) =>
    new Intl.DateTimeFormat(locale ?? LOCALE, inUtc(options)).format(time),
};
