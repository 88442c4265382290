import type { CellObject, WorkSheet } from "@e965/xlsx";
import * as XLSX from "@e965/xlsx";
import { comment, joinBlocks, linked, marked } from "../markdown.ts";
import type { Output } from "../output.ts";
import { type Row, tablesIn } from "../sheet-tables.ts";
import { filledIn } from "../table.ts";
import type { Archive } from "./archive.ts";
import { richText, type SheetExtras, sheetExtras } from "./excel-extras.ts";

const MOST_FORMULAS = 200;

function shown(cell: CellObject): string {
  if (cell.f && (cell.t === "z" || cell.v === undefined || cell.v === "")) return cell.t === "s" ? "" : `=${cell.f}`;
  // Excel shortens such a number to fit its column, which would spoil a long article number.
  if (
    typeof cell.v === "number" &&
    cell.t === "n" &&
    (cell.z ?? "General") === "General" &&
    !/[^\d.E+-]/.test(cell.w ?? "")
  )
    return String(Number(cell.v.toPrecision(15)));
  return linked((typeof cell.r === "string" && richText(cell.r)) || (cell.w ?? String(cell.v ?? "")), cell.l?.Target);
}

function sheetText(sheet: WorkSheet, extras: SheetExtras | undefined): string {
  const [rows, notes, formulas]: [Row[], string[], Map<string, string>] = [[], [], new Map()];
  // The arrays have holes, which only forEach passes over.
  (sheet["!data"] as CellObject[][] | undefined)?.forEach((cells, r) => {
    const row: Row = [];
    rows[r] = row;
    cells.forEach((cell, c) => {
      const address = XLSX.utils.encode_cell({ r, c });
      const text = marked(shown(cell), { isStruck: extras?.struck.has(address) });
      row[c] = { text, isFigure: cell.t !== "s" };
      const where = (): string => `${address} (${filledIn(row)[0]?.text.slice(0, 40) ?? ""})`;
      for (const { a: author, t: note } of cell.c ?? []) notes.push(`${where()}: ${comment(author, note)}`);
      // A formula that is copied down a column is given once.
      const shape = cell.f && `${c} ${cell.f.replace(/(?<=[A-Z])\d+/g, "")}`;
      if (shape && !formulas.has(shape)) formulas.set(shape, `${where()}: =${cell.f}`);
    });
  });
  for (const { s: start, e: end } of sheet["!merges"] ?? []) {
    const cell = rows[start.r]?.[start.c];
    for (const row of cell?.text ? rows.slice(start.r, end.r + 1) : [])
      for (let column = start.c; row && column <= end.c; column++) row[column] = cell;
  }
  const listed = [...formulas.values()].slice(0, MOST_FORMULAS);
  if (formulas.size > MOST_FORMULAS) listed.push(`(and ${formulas.size - MOST_FORMULAS} more)`);
  const formulaList = listed.length ? `Formulas:\n${listed.join("\n")}` : "";
  return joinBlocks([...tablesIn(rows), notes.join("\n"), formulaList, ...(extras?.drawn ?? [])]);
}

/** `workbook` is the archive and the name of its main file, if this is an XLSX file. */
export async function readSpreadsheet(bytes: Buffer, output: Output, workbook?: [Archive, string]): Promise<void> {
  // A row takes at least a character.
  const sheetRows = output.room + 1;
  const options = { dense: true, cellNF: true, cellHTML: true, sheetStubs: true, dateNF: "yyyy-mm-dd", sheetRows };
  const { SheetNames, Sheets, Workbook } = XLSX.read(bytes, options);
  const extras = workbook && (await sheetExtras(...workbook));
  for (const [index, name] of SheetNames.entries()) {
    if (output.isCut) return;
    const sheet = Sheets[name];
    if (!sheet) output.warn(`The sheet ${JSON.stringify(name)} is damaged, and is not read.`);
    const text = sheet ? sheetText(sheet, extras?.get(name)) : "";
    if (!text && extras?.get(name)?.hasPictures)
      output.warn(`The sheet ${JSON.stringify(name)} holds only pictures, which are not read.`);
    output.add(text && Workbook?.Sheets?.[index]?.Hidden ? `[This sheet is hidden.]\n\n${text}` : text, {
      sheet: name,
    });
    if (sheet?.["!fullref"] && XLSX.utils.decode_range(sheet["!fullref"]).e.r >= sheetRows) output.isCut = true;
  }
}
