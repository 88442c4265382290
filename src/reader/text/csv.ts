import { csvRows } from "../../core/documents/csv-rows.ts";
import { isFigure } from "../../core/documents/figure.ts";
import { joinBlocks } from "../markdown.ts";
import type { Output } from "../output.ts";
import { tablesIn } from "../sheet-tables.ts";

export function readCsv(text: string, output: Output): void {
  const { rows: data, brokenRow } = csvRows(text);
  if (brokenRow && !output.isCut)
    output.warn(`Row ${brokenRow} has a stray quotation mark, so cells after it may have run together.`);
  const all = data.map((row) => row.map((text) => ({ text, isFigure: isFigure(text) })));
  const filled = all.filter((row) => row.some(({ text }) => text.trim()));
  // Some programs leave an empty line after every row.
  output.add(joinBlocks(tablesIn(all.length - filled.length > Math.max(filled.length / 2, 2) ? filled : all)));
}
