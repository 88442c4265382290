// What Word, PowerPoint and Excel draw in the same way: text in shapes, tables, charts and diagrams.
import { fromOfficeMath } from "../formulas.ts";
import {
  formula,
  joinBlocks,
  joinSpans,
  linked,
  listItem,
  numeral,
  oneLine,
  paragraph,
  type Span,
} from "../markdown.ts";
import { gridOf, tableOf } from "../table.ts";
import { childOf, childrenOf, type Element, findAll, textIn } from "../tree.ts";
import type { Archive, Relation } from "./archive.ts";
import { bulletOf, inUnicode } from "./symbols.ts";

/** One file of a document, with what it links to. */
export interface Linked {
  relations: Map<string | undefined, Relation>;
  /** Its charts and diagrams as Markdown, by the id of their relation. */
  figures: Map<string | undefined, string>;
}

const isOn = (value: string | undefined): boolean => value === "1" || value === "true" || value === "on";

/** Office offers new markup together with a substitute for older programs. */
export const chosenIn = (alternatives: Element): Element[] => childrenOf(childrenOf(alternatives)[0]);

function spansOf(element: Element, file?: Linked): Span[] {
  if (element.name === "br") return [{ text: "\n" }];
  if (element.name === "oMath") return [{ text: formula(fromOfficeMath(element)) }];
  if (element.name === "AlternateContent") return chosenIn(element).flatMap((child) => spansOf(child, file));
  if (element.name !== "r" && element.name !== "fld")
    return childrenOf(element).flatMap((child) => spansOf(child, file));
  const style = childOf(element, "rPr");
  const { strike = "noStrike", baseline = "0" } = style?.attributes ?? {};
  const symbols = (text: string): string => inUnicode(text, childOf(style, "sym")?.attributes.typeface);
  const text = textIn(childOf(element, "t")).replace(/[\uf020-\uf0ff]/g, symbols);
  const address = file?.relations.get(childOf(style, "hlinkClick")?.attributes.id)?.target;
  const shift = (["down", undefined, "up"] as const)[Math.sign(Number.parseInt(baseline, 10)) + 1];
  return [{ text: linked(text, address), isStruck: strike !== "noStrike", shift }];
}

/** In a slide's body, a paragraph has a bullet unless it says otherwise. */
export function shapeText(body: Element | undefined, file?: Linked, hasBullets = false): string {
  const counts: (number | undefined)[] = [];
  const lines = childrenOf(body, "p").map((element) => {
    const [text, style] = [joinSpans(spansOf(element, file)), childOf(element, "pPr")];
    if (!text.trim()) return "";
    const depth = Math.min(Number(style?.attributes.lvl) || 0, 8);
    const { type, startAt = 1 } = childOf(style, "buAutoNum")?.attributes ?? {};
    counts.length = depth + 1;
    const count = type ? (counts[depth] ?? 0) + 1 : undefined;
    counts[depth] = count;
    if (type && count) {
      const look = { alphaLc: "a", alphaUc: "A", romanLc: "i", romanUc: "I" }[type.slice(0, 7)];
      const number = numeral(Number(startAt) + count - 1, look);
      return listItem(
        depth,
        type.endsWith("Both") ? `(${number})` : number + (type.endsWith("ParenR") ? ")" : "."),
        text,
      );
    }
    const bullet = childOf(style, "buChar")?.attributes.char;
    if (!bullet && (!hasBullets || childOf(style, "buNone"))) return paragraph(text);
    return listItem(depth, bulletOf(bullet, childOf(style, "buFont")?.attributes.typeface), text);
  });
  return lines.filter(Boolean).join("\n");
}

export function drawnTable(table: Element, file: Linked): string {
  const rows = childrenOf(table, "tr").map((row) =>
    childrenOf(row, "tc")
      .filter(({ attributes }) => !isOn(attributes.hMerge) && !isOn(attributes.vMerge))
      .map((cell) => ({
        text: shapeText(childOf(cell, "txBody"), file),
        columns: Number(cell.attributes.gridSpan),
        rows: Number(cell.attributes.rowSpan),
      })),
  );
  return tableOf(gridOf(rows));
}

/** A chart's title, and the figures that it was last drawn from. */
function chartOf(chart: Element | undefined): string {
  const pointsIn = (series: Element, ...names: string[]): Map<string | undefined, string> =>
    new Map(
      findAll(childrenOf(series, ...names)[0], "pt")
        .reverse()
        .map((point) => [point.attributes.idx, textIn(point).trim()]),
    );
  const titles = findAll(chart, "title").map((title) => oneLine(findAll(title, "t", "v").map(textIn).join("")));
  const tables = new Map<string, string[][]>();
  for (const series of findAll(chart, "ser")) {
    const [labels, values] = [pointsIn(series, "cat", "xVal"), pointsIn(series, "val", "yVal")];
    const places = [...(labels.size ? labels : values).keys()].reverse();
    // Series with the same labels share a table.
    const key = JSON.stringify([...labels, places.length]);
    const rows = tables.get(key) ?? [[""], ...places.map((place) => [labels.get(place) ?? ""])];
    const column = [textIn(findAll(childOf(series, "tx"), "v")[0]) || "Value", ...places.map((at) => values.get(at))];
    for (const [index, row] of rows.entries()) row.push(column[index] ?? "");
    tables.set(key, rows);
  }
  const figures = [...tables.values()].map((rows) => tableOf(rows.map((row) => row.map((text) => ({ text })))));
  return joinBlocks([`[Chart${titles.some(Boolean) ? `: ${titles.filter(Boolean).join("; ")}` : ""}]`, ...figures]);
}

const diagramOf = (data: Element | undefined): string =>
  findAll(data, "pt")
    .flatMap((point) => shapeText(childOf(point, "t"), undefined, true) || [])
    .join("\n");

export async function openLinked(archive: Archive, name: string): Promise<Linked> {
  const [relations, figures] = [await archive.relations(name), new Map<string | undefined, string>()];
  for (const [id, { type, target }] of relations) {
    if (type === "chart" || type === "chartEx") figures.set(id, chartOf(await archive.xml(target)));
    if (type === "diagramData") figures.set(id, diagramOf(await archive.xml(target)));
  }
  return { relations, figures };
}

/** The chart or diagram that an element stands for, if any. */
export const figureOf = ({ name, attributes }: Element, { figures }: Linked): string | undefined =>
  name === "chart" ? figures.get(attributes.id) : name === "relIds" ? figures.get(attributes.dm) : undefined;
