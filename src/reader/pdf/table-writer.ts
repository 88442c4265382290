// A table's first row is written as its header. This looks after the tables whose first row is none.
import { isFigure } from "../../core/documents/figure.ts";
import { type Grid, MOST_HEADER_ROWS, tableOf } from "../table.ts";
import { withColumnsInOrder } from "./right-to-left.ts";

/** Columns are often headed by years or dates. */
const YEAR = /(?<![\d,])(19|20)\d\d(?![\d,]|\.\d\d?\s*$)/;

/** The columns in which a row has an amount. The first is left out, since it often only numbers the rows. */
const amountsIn = (row: Grid[number] = []): number[] =>
  row.flatMap((cell, column) => (column && cell && isFigure(cell.text) && !YEAR.test(cell.text) ? column : []));

/** A header may have figures too, such as sizes. Then it mostly also has words above some amounts. */
const beginsWithData = ([first = [], second]: Grid): boolean =>
  !!amountsIn(first).length && !amountsIn(second).some((column) => /\p{L}/u.test(first[column]?.text ?? ""));

interface Written {
  header: Grid;
  lastRow?: Grid[number];
}

/** Writes the tables of one document, in their order. */
export class TableWriter {
  /** Whether a table on this page begins with figures, and no header was found for it. */
  hasLostHeader = false;
  #last: Written | undefined;
  /** The last table of the page before, until this page has one. */
  #continued: Written | undefined;

  turnPage(): void {
    [this.#continued, this.#last, this.hasLostHeader] = [this.#last, undefined, false];
  }

  write(drawn: Grid): string {
    const own = withColumnsInOrder(drawn);
    const amounts = beginsWithData(own) ? amountsIn(own[0]) : [];
    const { header = [], lastRow } = this.#continued ?? {};
    const goesOn = !!amounts.length && lastRow?.length === own[0]?.length && `${amountsIn(lastRow)}` === `${amounts}`;
    const grid = goesOn ? [...header, ...own] : own;
    const depth = grid.findIndex((row, index) => (index ? amountsIn(row).length : beginsWithData(grid)));
    // One column of amounts, as in an invoice's totals or a table of contents, needs no header.
    if (!depth && amounts.length > 1) this.hasLostHeader = true;
    this.#continued = undefined;
    this.#last = { header: grid.slice(0, depth < 0 || depth > MOST_HEADER_ROWS ? 1 : depth), lastRow: grid.at(-1) };
    return tableOf(grid);
  }
}
