import { fromOfficeMath } from "../formulas.ts";
import * as markdown from "../markdown.ts";
import type { Output } from "../output.ts";
import { type Cell, type Grid, tableOf } from "../table.ts";
import { childOf, childrenOf, type Element, findAll, textIn, valueAt } from "../tree.ts";
import { type Archive, targetsOf } from "./archive.ts";
import { chosenIn, figureOf, type Linked, openLinked } from "./drawing.ts";
import { inUnicode } from "./symbols.ts";
import { TRACKED_CHANGES, UNREAD_OBJECT, UNREAD_PICTURE } from "./warnings.ts";
import { Numbering } from "./word-numbering.ts";
import { inherited, isSet, Styles } from "./word-styles.ts";

type Span = markdown.Span;

/** A third of a page, in Office's units of 1/360,000 cm. */
const LARGE_PICTURE = 200 * 360_000 ** 2;
const WIDEST_CELL = 64;
const CHARACTERS: Record<string, string> = { tab: "\t", ptab: "\t", br: "\n", cr: "\n", noBreakHyphen: "-" };

/** The value of a form field of the old kind, unless that follows as text. */
function fieldValue(field: Element): string {
  const [box, list] = [childOf(field, "checkBox"), childOf(field, "ddList")];
  if (box) return markdown.tickBox(isSet(childOf(box, "checked") ?? childOf(box, "default")));
  return childrenOf(list, "listEntry")[Number(valueAt(list, "result") ?? 0)]?.attributes.val ?? "";
}

class WordReader {
  readonly #styles: Styles;
  readonly #numbering: Numbering;
  readonly #output: Output;
  /** Footnotes, endnotes and comments, by their kind and id. */
  readonly notes = new Map<string, string>();
  #noteCount = 0;
  /** What goes after the paragraph or table that is being read, so that a passage holds both. */
  #after: string[] = [];
  #file: Linked = { relations: new Map(), figures: new Map() };

  constructor(styles: Styles, numbering: Numbering, output: Output) {
    this.#styles = styles;
    this.#numbering = numbering;
    this.#output = output;
  }

  read(parent: Element | undefined, file: Linked): string {
    this.#file = file;
    const blocks: string[] = [];
    let room = this.#output.room;
    for (const element of findAll(parent, "p", "tbl", "altChunk", "AlternateContent", "oMathPara")) {
      if (room < 0) break;
      const text = markdown.joinBlocks([this.#block(element), ...this.#after.splice(0)]);
      room -= text.length;
      blocks.push(text);
    }
    return markdown.joinBlocks(blocks);
  }

  #blocksIn(elements: Element[]): string {
    return markdown.joinBlocks(elements.map((element) => this.#block(element)));
  }

  #block(element: Element): string {
    if (element.name === "p" || element.name === "oMathPara") return this.#paragraph(element);
    if (element.name === "tbl") return this.#table(element);
    if (element.name === "altChunk") this.#output.warn(UNREAD_OBJECT);
    return this.#blocksIn(element.name === "AlternateContent" ? chosenIn(element) : childrenOf(element));
  }

  #paragraph(element: Element): string {
    const styles = this.#styles.chain(valueAt(element, "pPr", "pStyle"));
    const text = markdown.joinSpans(this.#spansIn(childrenOf(element), styles));
    if (!text.trim() && childOf(element, "pPr", "rPr", "del")) return "";
    const item = this.#numbering.next(element);
    const level = this.#styles.headingLevel(element);
    if (!text.trim() && !/[\p{L}\p{N}]/u.test(item?.label ?? "")) return "";
    if (level) return markdown.heading(level, item && item.label !== "*" ? `${item.label} ${text}` : text);
    return item?.label.trim() ? markdown.listItem(item.depth, item.label, text) : markdown.paragraph(text);
  }

  #table(table: Element): string {
    const rows = findAll(table, "tr").filter((row) => !childOf(row, "trPr", "del"));
    const grid: Grid = [];
    const widthOf = (value: string | undefined): number =>
      Math.min(Math.abs(Number.parseInt(value ?? "", 10)) || 0, WIDEST_CELL);
    for (const row of rows) {
      const cells: Grid[number] = Array(widthOf(valueAt(row, "trPr", "gridBefore"))).fill(undefined);
      for (const element of findAll(row, "tc")) {
        const continues = (name: string): boolean =>
          !!childOf(element, "tcPr", name) && valueAt(element, "tcPr", name) !== "restart";
        const own: Cell = { text: this.#blocksIn(childrenOf(element)) };
        const merged = (continues("vMerge") && grid.at(-1)?.[cells.length]) || (continues("hMerge") && cells.at(-1));
        cells.push(...Array(widthOf(valueAt(element, "tcPr", "gridSpan")) || 1).fill((!own.text && merged) || own));
      }
      grid.push(cells);
    }
    return tableOf(
      grid,
      rows.findIndex((row) => !isSet(childOf(row, "trPr", "tblHeader"))),
    );
  }

  #spansIn(elements: Element[], styles: Element[]): Span[] {
    return elements.flatMap((element) => this.#spans(element, styles));
  }

  /** `styles` are those of the paragraph. */
  #spans(element: Element, styles: Element[]): Span[] {
    const inner = (): Span[] => this.#spansIn(childrenOf(element), styles);
    switch (element.name) {
      case "pPr":
      case "sdtPr":
        return [];
      case "del":
      case "moveFrom":
        this.#output.warn(TRACKED_CHANGES);
        return [];
      case "r":
        return this.#run(element, styles);
      case "oMath":
        return [{ text: markdown.formula(fromOfficeMath(element)) }];
      case "oMathPara":
        return inner().map(({ text }) => ({ text: `${text}\n` }));
      case "AlternateContent":
        return this.#spansIn(chosenIn(element), styles);
      case "hyperlink": {
        const address = this.#file.relations.get(element.attributes.id)?.target;
        return [{ text: markdown.linked(markdown.joinSpans(inner()), address) }];
      }
      case "sdt": {
        const box = childOf(element, "sdtPr", "checkbox");
        if (box) return [{ text: markdown.tickBox(isSet(childOf(box, "checked"))) }];
        const isEmpty = isSet(childOf(element, "sdtPr", "showingPlcHdr"));
        return isEmpty ? [{ text: "[Not filled in: " }, ...inner(), { text: "]" }] : inner();
      }
      default:
        return inner();
    }
  }

  #run(run: Element, styles: Element[]): Span[] {
    const holders = [run, ...this.#styles.chain(valueAt(run, "rPr", "rStyle")), ...styles];
    const setting = (name: string): Element | undefined => inherited(holders, "rPr", name);
    if (isSet(setting("vanish")) && !isSet(setting("specVanish"))) return [];
    const isStruck = isSet(setting("strike")) || isSet(setting("dstrike"));
    const shift = ({ superscript: "up", subscript: "down" } as const)[setting("vertAlign")?.attributes.val ?? ""];
    return childrenOf(run).map((child) => {
      const { name, attributes } = child;
      if (name === "t") return { text: inUnicode(textIn(child), setting("rFonts")?.attributes.ascii), isStruck, shift };
      if (name !== "sym") return { text: CHARACTERS[name] ?? this.#inRun(child) };
      return {
        text: inUnicode(String.fromCharCode(Number.parseInt(attributes.char ?? "", 16)), attributes.font),
        isStruck,
        shift,
      };
    });
  }

  /** What a run holds besides text. */
  #inRun(element: Element): string {
    const { name, attributes } = element;
    const inner = (children = childrenOf(element)): string => children.map((child) => this.#inRun(child)).join("");
    switch (name) {
      case "footnoteReference":
      case "endnoteReference": {
        const label = `[^${++this.#noteCount}]`;
        this.#after.push(`${label}: ${this.notes.get(name.replace("Reference", attributes.id ?? "")) ?? ""}`);
        return label;
      }
      case "commentReference":
        this.#after.push(this.notes.get(`comment${attributes.id}`) ?? "");
        return "";
      case "ffData":
        return fieldValue(element);
      case "ruby": {
        const [base, reading] = ["rubyBase", "rt"].map((part) =>
          findAll(childOf(element, part), "t").map(textIn).join(""),
        );
        return `${base}(${reading})`;
      }
      case "txbxContent":
        this.#after.push(this.#blocksIn(childrenOf(element)));
        return "";
      case "docPr":
        return markdown.picture(attributes.descr);
      case "textpath":
        return attributes.string ?? "";
      case "t":
        return `${textIn(element)} `;
      case "AlternateContent":
        return inner(chosenIn(element));
      case "OLEObject":
      case "control":
        this.#output.warn(UNREAD_OBJECT);
        return "";
      case "pic": {
        const { cx, cy } = childOf(element, "spPr", "xfrm", "ext")?.attributes ?? {};
        if (Number(cx) * Number(cy) > LARGE_PICTURE) this.#output.warn(UNREAD_PICTURE);
        return "";
      }
      default: {
        const figure = figureOf(element, this.#file);
        if (figure) this.#after.push(figure);
        return inner();
      }
    }
  }
}

export async function readWord(archive: Archive, name: string, main: Element, output: Output): Promise<void> {
  const file = await openLinked(archive, name);
  const part = (type: string): Promise<Element | undefined> => archive.xml(targetsOf(file.relations, type)[0]);
  const styles = new Styles(await part("styles"));
  const reader = new WordReader(styles, new Numbering(await part("numbering"), styles), output);
  for (const kind of ["footnote", "endnote", "comment"])
    for (const target of targetsOf(file.relations, `${kind}s`)) {
      const linked = await openLinked(archive, target);
      for (const note of findAll(await archive.xml(target), kind)) {
        const { id, author } = note.attributes;
        const text = reader.read(note, linked);
        reader.notes.set(kind + id, kind === "comment" ? markdown.comment(author, text) : markdown.oneLine(text));
      }
    }
  const body = reader.read(main, file);
  const margins = new Set<string>();
  for (const kind of ["Header", "Footer"])
    for (const target of targetsOf(file.relations, kind.toLowerCase())) {
      const text = reader.read(await archive.xml(target), await openLinked(archive, target));
      margins.add(markdown.margin(kind, text));
    }
  output.add(markdown.joinBlocks([...margins, body]));
}
