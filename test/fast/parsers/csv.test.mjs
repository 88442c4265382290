import { expect, test } from "vitest";
import { parseCsv } from "../../../src/features/run-code/isolate/csv.ts";

const HEADER = "name,town,May,June";
const ROWS = 'Al,"Ulm, Donau",1,2\nBo,Rye,3,4\n';

function read(text) {
  const { fields, rows } = parseCsv(` ${text}`);
  return [fields, ...rows.map((row) => row.slice(0, fields.length))];
}

test.each([
  ["a title", `Fees\n\n${HEADER}\n${ROWS}`],
  ["a title that a spreadsheet has padded", `Fees,,,\n,,,\n${HEADER}\n${ROWS}`],
  ["an account's details", `Account,4711\nFrom,2027-01-01\n\n${HEADER}\n${ROWS}`],
  ["a fence around it", `\`\`\`csv\n${HEADER}\n${ROWS}\`\`\`\n`],
  ["groups of columns", `Who,,Fee,\n${HEADER}\n${ROWS}`],
  ["a separator at the end of each line", `${HEADER}\n${ROWS}`.replaceAll("\n", ",\n")],
  ["a space after each separator", `${HEADER}\n${ROWS}`.replace(/,(?! )/g, ", ")],
  [
    "the form of a Markdown table",
    "| name | town | May | June\n| :--- | --- | ---: | ---:\n| Al | Ulm, Donau | 1 | 2\n| Bo | Rye | 3 | 4",
  ],
])("a program reads the same rows from CSV with %s", (_, text) => {
  expect(read(text)).toEqual([HEADER.split(","), ["Al", "Ulm, Donau", "1", "2"], ["Bo", "Rye", "3", "4"]]);
});

test("a header that names few columns stays the header, and years can head columns under a title", () => {
  expect(read(`,town,,\n${ROWS}`)[0]).toEqual(["column1", "town", "column3", "column4"]);
  expect(read(`Fees\nname,town,2026,2027\n${ROWS}`)[0]).toEqual(["name", "town", "2026", "2027"]);
});

test.each(["name\nAl\nSmith, John\nBo\n", "fee\n12,50\n7,00\n"])(
  "commas in the one column of %j cost no row",
  (text) => {
    expect(read(text)).toHaveLength(text.trim().split("\n").length);
  },
);

test("a Markdown table in a cell is that cell's text", () => {
  const table = "| a | b |\n| --- | --- |\n| 1 | 2 |";
  expect(read(`id,answer\n7,"${table}"\n`)).toEqual([
    ["id", "answer"],
    ["7", table],
  ]);
});
