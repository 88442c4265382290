// What SheetJS does not give of an XLSX file: struck-out text, text boxes and charts.
import { joinSpans } from "../markdown.ts";
import { childOf, childrenOf, findAll, parseTree, textIn, valueAt } from "../tree.ts";
import { type Archive, targetsOf } from "./archive.ts";
import { figureOf, openLinked, shapeText } from "./drawing.ts";
import { isSet } from "./word-styles.ts";

export interface SheetExtras {
  /** The addresses of the cells that are struck out as a whole. */
  struck: Set<string>;
  drawn: string[];
  hasPictures: boolean;
}

/** The text of a cell whose parts have marks of their own. Undefined for any other. */
export function richText(xml: string): string | undefined {
  if (!/strike|vertAlign/.test(xml)) return undefined;
  return joinSpans(
    findAll(parseTree(xml, "xml"), "r").map((run) => ({
      text: textIn(childOf(run, "t")),
      isStruck: isSet(childOf(run, "rPr", "strike")),
      shift: ({ superscript: "up", subscript: "down" } as const)[valueAt(run, "rPr", "vertAlign") ?? ""],
    })),
  );
}

/** A sheet can be too large for a tree. */
function cellsWith(styles: Set<string | undefined>, sheet = ""): Set<string> {
  const cells = new Set<string>();
  for (const [tag] of sheet.matchAll(/<(?:\w+:)?c [^<>]*/g))
    if (styles.has(/ s="(\d+)"/.exec(tag)?.[1])) cells.add(/ r="(\w+)"/.exec(tag)?.[1] ?? "");
  return cells;
}

/** By the name of the sheet. */
export async function sheetExtras(archive: Archive, workbook: string): Promise<Map<string | undefined, SheetExtras>> {
  const relations = await archive.relations(workbook);
  const styles = childOf(await archive.xml(targetsOf(relations, "styles")[0]), "styleSheet");
  const fonts = childrenOf(childOf(styles, "fonts"));
  const striking = childrenOf(childOf(styles, "cellXfs")).flatMap(({ attributes }, index) =>
    isSet(childOf(fonts[Number(attributes.fontId)], "strike")) ? [String(index)] : [],
  );
  const sheets = new Map<string | undefined, SheetExtras>();
  for (const { attributes } of findAll(await archive.xml(workbook), "sheet")) {
    const sheet = relations.get(attributes.id)?.target ?? "";
    const [name = ""] = targetsOf(await archive.relations(sheet), "drawing");
    const [drawing, file] = [await archive.xml(name), await openLinked(archive, name)];
    sheets.set(attributes.name, {
      struck: cellsWith(new Set(striking), striking.length ? await archive.text(sheet) : ""),
      drawn: findAll(drawing, "txBody", "chart", "relIds").map((each) => figureOf(each, file) ?? shapeText(each, file)),
      hasPictures: findAll(drawing, "pic").length > 0,
    });
  }
  return sheets;
}
