import Papa from "papaparse";

const SEPARATORS = [",", ";", "\t", "|"];
const SAMPLE_ROWS = 20;

/** The one that gives most rows the same number of cells. A comma loses a tie, since it also stands in 12,50. */
function separatorOf(text: string): string {
  const fitOf = (delimiter: string): number => {
    const { data, errors } = Papa.parse<string[]>(text, { delimiter, skipEmptyLines: "greedy", preview: SAMPLE_ROWS });
    const widths = data.map(({ length }) => length).filter((width) => width > 1);
    const most = Math.max(0, ...widths.map((width) => widths.filter((other) => other === width).length));
    return most - errors.length + (most > 1 && most === data.length && delimiter !== "," ? 0.5 : 0);
  };
  const fits = SEPARATORS.map(fitOf);
  return SEPARATORS[fits.indexOf(Math.max(...fits))] as string;
}

/** People type a space after each separator. It is no part of the value, and would hide a quotation mark that follows. */
function withoutPadding(text: string, separator: string): string {
  const { data } = Papa.parse<string[]>(text, { delimiter: separator, skipEmptyLines: "greedy", preview: 2 });
  const isPadded = data.every(([, ...cells]) => cells.length && cells.every((cell) => cell.startsWith(" ")));
  if (!isPadded || !/^[,;]$/.test(separator)) return text;
  return text.replace(new RegExp(`("[^"]*")|(${separator}) +`, "g"), "$1$2");
}

/** With its empty lines. `brokenRow` is the first, from 1, that has a stray quotation mark. */
export function csvRows(text: string, separator?: string): { rows: string[][]; brokenRow?: number } {
  // Excel takes the separator from such a first line.
  const [hint = "", hinted] = /^sep=(.)\r?\n/i.exec(text) ?? [];
  const rest = text.slice(hint.length).replace(/\r\n?/g, "\n");
  const delimiter = separator ?? hinted ?? separatorOf(rest);
  const { data, errors } = Papa.parse<string[]>(withoutPadding(rest, delimiter), { delimiter });
  const broken = errors.find(({ type }) => type === "Quotes");
  return { rows: data, brokenRow: broken && (broken.row ?? 0) + 1 };
}
