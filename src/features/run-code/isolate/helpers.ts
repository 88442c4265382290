// What the isolate lacks and its thread does for it. Each depends only on its arguments, so programs still replay.
import Papa from "papaparse";

const LOCALE = "en-US";
/** A spreadsheet would run such text as a formula. A negative number is no such text. */
const FORMULA = /^(?![+-]?[\d.,]+(e[+-]?\d+)?%?$)[=+\-@\t\r]/i;

type Options = Record<string, unknown> | null;

function parseCsv(text: string): { fields: string[]; rows: string[][] } {
  const { data, errors } = Papa.parse<string[]>(text, { skipEmptyLines: "greedy" });
  const broken = errors.find(({ type }) => type === "Quotes");
  if (broken) throw new Error(`Row ${(broken.row ?? 0) + 1} of the CSV has a quote that is not closed properly.`);
  const [header = [], ...rows] = data;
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
