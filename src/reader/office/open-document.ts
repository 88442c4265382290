// OpenDocument's texts and presentations, which share their markup.
import path from "node:path";
import type { Place } from "../../core/documents/document.ts";
import { fromMathMl } from "../formulas.ts";
import * as markdown from "../markdown.ts";
import type { Output } from "../output.ts";
import { gridOf, tableOf } from "../table.ts";
import { childOf, childrenOf, type Element, findAll, type Node, textIn } from "../tree.ts";
import type { Archive } from "./archive.ts";
import { OpenStyles, OUTLINE } from "./open-document-styles.ts";
import { TRACKED_CHANGES, UNREAD_OBJECT, UNREAD_PICTURE } from "./warnings.ts";

const MOST_REPEATS = 256;
const DEEPEST_LIST = 10;
const SKIPPED = /^(tracked-changes|forms|page-number|page-count|binary-data|.*-(source|decls))$/;

const repeated = <Item>(item: Item, count = "1"): Item[] =>
  Array(Math.min(Math.max(Number.parseInt(count, 10) || 1, 1), MOST_REPEATS)).fill(item);

function controlValue({ name, attributes }: Element): string {
  if (name === "checkbox") return markdown.tickBox(attributes["current-state"] === "checked");
  if (name === "radio") return markdown.tickBox(attributes["current-selected"] === "true");
  return attributes["current-value"] ?? "";
}

class OpenReader {
  readonly #styles: OpenStyles;
  readonly #output: Output;
  /** Formulas and charts, by their folder. */
  readonly objects = new Map<string, Element | undefined>();
  readonly #controls = new Map<string | undefined, Element>();
  /** Where each list has got to, by its style and by its id. */
  readonly #counts = new Map<string | undefined, number[]>();
  readonly #after: string[] = [];
  place: Place = {};

  constructor(styles: OpenStyles, content: Element | undefined, output: Output) {
    this.#styles = styles;
    this.#output = output;
    for (const form of findAll(content, "form"))
      for (const control of childrenOf(form)) this.#controls.set(control.attributes.id, control);
  }

  /** Notes and frames follow the paragraph or table that holds them. */
  read(elements: Element[]): string {
    const waiting = this.#after.splice(0);
    const blocks = elements.flatMap((element) => [this.#block(element), ...this.#after.splice(0)]);
    this.#after.push(...waiting);
    return markdown.joinBlocks(blocks);
  }

  #block(element: Element): string {
    const { name, attributes } = element;
    switch (name) {
      case "p":
        return markdown.paragraph(this.#line(element));
      case "h": {
        const level = Math.min(Number.parseInt(attributes["outline-level"] ?? "", 10) || 1, DEEPEST_LIST);
        const counts = this.#counts.get(OUTLINE) ?? [];
        this.#counts.set(OUTLINE, counts);
        const label =
          attributes["is-list-header"] === "true" ? "" : this.#styles.next(OUTLINE, counts, Math.max(level - 1, 0));
        return markdown.heading(level, `${label} ${this.#line(element)}`);
      }
      case "list": {
        const { "style-name": style, "continue-list": continued, id } = attributes;
        const earlier = continued ? `#${continued}` : attributes["continue-numbering"] === "true" && style;
        const counts = (earlier && this.#counts.get(earlier)) || [];
        this.#counts.set(style, counts).set(`#${id}`, counts);
        return this.#list(element, style, counts, 0);
      }
      case "table":
        return this.#table(element);
      case "annotation":
        return markdown.comment(textIn(childOf(element, "creator")), this.read(childrenOf(element, "p", "list")));
      case "notes": {
        const notes = this.read(childrenOf(element));
        return notes && `Notes: ${notes}`;
      }
      case "object":
        return this.#object(element);
      case "object-ole":
        this.#output.warn(UNREAD_OBJECT, this.place);
        return "";
      case "control": {
        const control = this.#controls.get(attributes.control);
        return control ? `${controlValue(control)} ${control.attributes.label ?? ""}` : "";
      }
      case "desc":
      case "title":
        return markdown.picture(textIn(element));
      default: {
        const text = SKIPPED.test(name) ? "" : this.read(childrenOf(element));
        if (name === "tracked-changes" && findAll(element, "deletion").length) this.#output.warn(TRACKED_CHANGES);
        return attributes.class === "title" ? markdown.heading(1, text) : text;
      }
    }
  }

  #object(element: Element): string {
    const object = this.objects.get(path.posix.join(element.attributes.href ?? "", ".")) ?? element;
    const [content] = findAll(object, "math", "body");
    if (content?.name === "math") return markdown.formula(fromMathMl(content));
    if (!content) this.#output.warn(UNREAD_OBJECT, this.place);
    return this.read(findAll(content, "p", "h", "list", "table"));
  }

  #list(list: Element, outerStyle: string | undefined, counts: number[], depth: number): string {
    const style = list.attributes["style-name"] ?? outerStyle;
    const lines = childrenOf(list).flatMap((item) =>
      childrenOf(item, "p", "h", "list").map((child, index) => {
        if (child.name === "list") return this.#list(child, style, counts, Math.min(depth + 1, DEEPEST_LIST));
        const isCounted = !index && item.name === "list-item";
        const label = isCounted ? this.#styles.next(style, counts, depth, item.attributes["start-value"]) : "";
        const text = this.#line(child);
        if (child.name === "h")
          return markdown.heading(Number(child.attributes["outline-level"] ?? 1), `${label} ${text}`);
        return text.trim() && markdown.listItem(depth, label, text);
      }),
    );
    return lines.filter(Boolean).join("\n");
  }

  #table(table: Element): string {
    const rows = findAll(table, "table-row").flatMap((row) => {
      const cells = childrenOf(row, "table-cell").flatMap((cell) => {
        const { "number-columns-spanned": columns, "number-rows-spanned": rows } = cell.attributes;
        // Impress makes a list of one item of a cell that came from PowerPoint.
        const text = markdown
          .joinBlocks(childrenOf(cell).map((child) => this.#block(child)))
          .replace(/^\* (?=.*$)/, "");
        return repeated(
          { text, columns: Number(columns), rows: Number(rows) },
          cell.attributes["number-columns-repeated"],
        );
      });
      return repeated(cells, row.attributes["number-rows-repeated"]).map((each) => each.map((cell) => ({ ...cell })));
    });
    return tableOf(gridOf(rows), findAll(childOf(table, "table-header-rows"), "table-row").length);
  }

  #line(element: Element): string {
    return markdown.joinSpans(this.#spans(element, {}));
  }

  #spans(node: Node, outer: markdown.Marks): markdown.Span[] {
    if (typeof node === "string")
      return [{ ...outer, text: node.replace(/[ \t\r\n]+/g, " ").replaceAll("\u00ad", "") }];
    const marks = this.#styles.marks(node.attributes["style-name"] ?? "", outer);
    const inner = (): markdown.Span[] => node.children.flatMap((child) => this.#spans(child, marks));
    switch (node.name) {
      case "s":
      case "tab":
        return [{ ...outer, text: " " }];
      case "line-break":
        return [{ text: "\n" }];
      case "a":
        return [{ text: markdown.linked(markdown.joinSpans(inner()), node.attributes.href) }];
      case "note": {
        const label = `[^${textIn(childOf(node, "note-citation"))}]`;
        this.#after.push(`${label}: ${markdown.oneLine(this.read(childrenOf(node, "note-body")))}`);
        return [{ text: label }];
      }
      case "fieldmark": {
        const result = childrenOf(node, "param").find(({ attributes }) => attributes.name === "Checkbox_Checked");
        return [
          {
            text: /CHECKBOX/.test(node.attributes.type ?? "")
              ? markdown.tickBox(result?.attributes.value === "true")
              : "",
          },
        ];
      }
      case "ruby-text":
        return [{ text: `(${textIn(node)})` }];
      case "annotation":
      case "control":
      case "frame":
      case "custom-shape":
      case "g": {
        const text = this.#block(node);
        if (node.name === "control" || /^\$.*\$/.test(text)) return [{ text: text.split("\n\n[Image")[0] ?? "" }];
        this.#after.push(text);
        return [];
      }
      default:
        return SKIPPED.test(node.name) ? [] : inner();
    }
  }
}

export async function readOpenDocument(archive: Archive, output: Output): Promise<void> {
  const [content, shared] = [await archive.xml("content.xml"), await archive.xml("styles.xml")];
  const reader = new OpenReader(new OpenStyles([shared, content]), content, output);
  for (const { attributes } of findAll(content, "object")) {
    const folder = path.posix.join(attributes.href ?? "", ".");
    if (attributes.href) reader.objects.set(folder, await archive.xml(path.posix.join(folder, "content.xml")));
  }
  const [body] = findAll(content, "body");
  for (const [index, page] of childrenOf(childOf(body, "presentation"), "page").entries()) {
    reader.place = { slide: index + 1 };
    const text = reader.read(childrenOf(page));
    if (!text && findAll(page, "image").length) output.warn(UNREAD_PICTURE, reader.place);
    if (!output.isCut) output.add(text, reader.place);
  }
  if (!childOf(body, "text")) return;
  const margins = findAll(shared, "header", "footer", "header-first", "footer-first").map((margin) =>
    markdown.margin(margin.name.startsWith("header") ? "Header" : "Footer", reader.read(childrenOf(margin))),
  );
  output.add(markdown.joinBlocks([...new Set(margins), reader.read(childrenOf(childOf(body, "text")))]));
}
