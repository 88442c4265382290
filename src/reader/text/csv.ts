import Papa from "papaparse";
import { joinBlocks } from "../markdown.ts";
import type { Output } from "../output.ts";
import { tablesIn } from "../sheet-tables.ts";

const FIGURE = /^[^\p{L}\d]*\d\P{L}*$/u;

export function readCsv(text: string, output: Output): void {
  // Excel takes the separator from such a first line.
  const [hint = "", delimiter] = /^sep=(.)\r?\n/i.exec(text) ?? [];
  const rows = text.slice(hint.length).replace(/\r\n?/g, "\n");
  // Empty lines would spoil the guess.
  const { meta } = Papa.parse(rows, { delimiter, skipEmptyLines: "greedy", preview: 20 });
  const { data, errors } = Papa.parse<string[]>(rows, { delimiter: meta.delimiter });
  const broken = errors.find(({ type }) => type === "Quotes");
  if (broken && !output.isCut)
    output.warn(`Row ${(broken.row ?? 0) + 1} has a stray quotation mark, so cells after it may have run together.`);
  const all = data.map((row) => row.map((text) => ({ text, isFigure: FIGURE.test(text) })));
  const filled = all.filter((row) => row.some(({ text }) => text.trim()));
  // Some programs leave an empty line after every row.
  output.add(joinBlocks(tablesIn(all.length - filled.length > Math.max(filled.length / 2, 2) ? filled : all)));
}
