import Papa from "papaparse";
import type { Output } from "../output.ts";
import { tableOf } from "../table.ts";

export function readCsv(text: string, output: Output): void {
  // Excel takes the separator from such a first line.
  const [hint = "", delimiter] = /^sep=(.)\r?\n/i.exec(text) ?? [];
  const rows = text.slice(hint.length).replace(/\r\n?/g, "\n");
  const { data, errors } = Papa.parse<string[]>(rows, { delimiter, skipEmptyLines: "greedy" });
  const broken = errors.find(({ type }) => type === "Quotes");
  if (broken && !output.isCut)
    output.warn(`Row ${(broken.row ?? 0) + 1} has a stray quotation mark, so cells after it may have run together.`);
  // A title or a note above the header has no separators.
  const header = data.findIndex((row) => row.length > 1);
  const titles = data.slice(0, Math.max(header, 0)).map(([title]) => `${title}\n\n`);
  output.add(titles.join("") + tableOf(data.slice(titles.length).map((row) => row.map((text) => ({ text })))));
}
