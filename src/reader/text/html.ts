import { fromMathMl } from "../formulas.ts";
import { formula, heading, linked, type Marks, marked, numeral, oneLine, picture, tickBox } from "../markdown.ts";
import { gridOf, tableOf } from "../table.ts";
import { childrenOf, type Element, findAll, type Node, parseTree, textIn } from "../tree.ts";

// Noncharacters, which no document holds, stand for the white space that is not to be collapsed.
const [SPACE, BREAK] = ["\ufdd0", "\ufdd1"];
const LONGEST_BASE = 2000;

const setOf = (names: string): Set<string> => new Set(names.split(" "));
const HIDDEN = setOf("title script style template rp datalist");
const BLOCKS = setOf(
  "p div hr dl dt dd caption figure figcaption section article aside nav main header footer form fieldset legend address details summary center tr td th",
);
const MARKS: Record<string, Marks> = {
  ...{ del: { isStruck: true }, s: { isStruck: true }, strike: { isStruck: true } },
  ...{ sup: { shift: "up" }, sub: { shift: "down" } },
};

const block = (text: string): string => `\n\n${text}\n\n`;
const kept = (text: string): string => text.replaceAll(" ", SPACE).replaceAll("\n", BREAK);
const restored = (text: string): string => text.replaceAll(SPACE, " ").replaceAll(BREAK, "\n");
const tidy = (text: string): string =>
  text.replace(/[ \n]{2,}/g, (gap) => gap.replaceAll(" ", "").slice(0, 2) || " ").trim();
const codeIn = (node: Node): string =>
  typeof node === "string" ? node : node.name === "br" ? "\n" : node.children.map(codeIn).join("");

function marksOfStyle(style: string): Marks {
  const shift = /vertical-align\s*:\s*(super|sub)/i.exec(style)?.[1]?.toLowerCase();
  return {
    ...(/line-through/i.test(style) && { isStruck: true }),
    ...(shift && { shift: shift === "sub" ? "down" : "up" }),
  };
}

/** Word processors and shops strike out and raise text through a class. */
function marksByClass(page: Element): Map<string, Marks> {
  const classes = new Map<string, Marks>([["line-through", { isStruck: true }]]);
  for (const rule of findAll(page, "style").flatMap((style) => textIn(style).split("}"))) {
    const [selectors = "", style = ""] = rule.split("{").slice(-2);
    for (const selector of selectors.split(",")) {
      const name = /^\w*\.([\w-]+)$/.exec(selector.trim())?.[1];
      if (name) classes.set(name, { ...classes.get(name), ...marksOfStyle(style) });
    }
  }
  return classes;
}

function inputOf({ attributes: { type = "text", value = "", checked } }: Element): string {
  if (/^(checkbox|radio)$/i.test(type)) return ` ${tickBox(checked !== undefined)} `;
  return /^(hidden|password)$/i.test(type) ? "" : ` ${value} `;
}

function choiceOf(select: Element): string {
  const options = findAll(select, "option");
  const chosen = options.filter(({ attributes }) => attributes.selected !== undefined);
  return ` ${(chosen.length ? chosen : options).map((option) => oneLine(textIn(option))).join(" / ")} `;
}

class Page {
  readonly #classes: Map<string, Marks>;
  readonly #url: string | undefined;
  /** For the links together, which can be far longer written out than they are in the page. */
  #room: number;

  constructor(page: Element, url: string | undefined, room: number) {
    const base = URL.parse(findAll(page, "base")[0]?.attributes.href ?? "", url)?.href;
    this.#url = url && base && base.length <= LONGEST_BASE ? base : url;
    this.#classes = marksByClass(page);
    this.#room = room;
  }

  write(node: Node): string {
    if (typeof node === "string") return node.replace(/[\s\ufdd0\ufdd1]+/g, " ").replaceAll("\u00ad", "");
    const classes = node.attributes.class?.split(/\s+/) ?? [];
    // A menu is the way on from a fetched page, and noise in a file. KaTeX draws each formula a second time.
    if (HIDDEN.has(node.name) || (node.name === "nav" && !this.#url) || classes.includes("katex-html")) return "";
    const own = marksOfStyle(node.attributes.style ?? "");
    const marks: Marks = Object.assign({}, MARKS[node.name], ...classes.map((name) => this.#classes.get(name)), own);
    return this.#element(node, () => marked(node.children.map((child) => this.write(child)).join(""), marks), marks);
  }

  #element(element: Element, content: () => string, marks: Marks): string {
    const { name, attributes } = element;
    if (/^h[1-6]$/.test(name)) return block(heading(Number(name[1]), restored(content())));
    switch (name) {
      case "br":
        return "\n";
      case "a":
        return linked(content(), this.#address(attributes.href));
      case "img":
        return picture(attributes.alt);
      case "svg":
        return ` ${findAll(element, "text")
          .map((text) => oneLine(textIn(text)))
          .join(" ")} `;
      case "input":
        return inputOf(element);
      case "select":
        return choiceOf(element);
      case "button":
      case "label":
      case "textarea":
        return ` ${content()} `;
      case "rt":
        return `(${content()})`;
      case "q":
        return `"${content()}"`;
      case "math":
        return formula(fromMathMl(element));
      case "pre": {
        const code = codeIn(element).replace(/\r\n?/g, "\n").replace(/^\n/, "").trimEnd();
        const fence = code.includes("```") ? "~~~~" : "```";
        return code && block(kept(`${fence}\n${code}\n${fence}`));
      }
      case "blockquote":
        return block(tidy(content()).replace(/^(?=.)/gm, "> "));
      case "ul":
      case "ol":
      case "menu":
        return this.#list(element, marks);
      case "table":
        return this.#table(element, content);
      case "li":
        return block(content());
      default:
        return BLOCKS.has(name) ? block(content().replace(/^ ?(?=#{1,6} (?!.*\n\n))/, "\\")) : content();
    }
  }

  #address(href: string | undefined): string | undefined {
    if (!href || href.startsWith("#") || this.#room < 0) return undefined;
    const address = URL.parse(href, this.#url)?.href;
    this.#room -= address?.length ?? 0;
    return address;
  }

  #list(list: Element, marks: Marks): string {
    const { start, type, reversed, style = "" } = list.attributes;
    const [, letterCase, kind] = /list-style[\w-]*\s*:\s*(lower|upper)-(alpha|latin|roman)/.exec(style) ?? [];
    const letter = kind === "roman" ? "i" : "a";
    const look = kind ? (letterCase === "upper" ? letter.toUpperCase() : letter) : type;
    const step = reversed === undefined ? 1 : -1;
    let next = step > 0 ? 1 : childrenOf(list, "li").length;
    if (/^-?\d+$/.test(start ?? "")) next = Number(start);
    const items = list.children.map((child) => {
      const text = marked(tidy(this.write(child)), marks);
      if (typeof child === "string" || child.name !== "li") return text;
      const number = Number.parseInt(child.attributes.value ?? "", 10) || next;
      next = number + step;
      const label = list.name === "ol" ? `${numeral(number, look)}.` : "*";
      // A heading in an item stays a heading.
      if (/^#{1,6} /.test(text)) return label === "*" ? block(text) : block(text.replace(" ", ` ${label} `));
      return text && `${label} ${text.replace(/\n+/g, `\n${SPACE}${SPACE}`)}`;
    });
    return block(items.filter(Boolean).join("\n"));
  }

  #table(table: Element, content: () => string): string {
    const groups = childrenOf(table).sort((a, b) => Number(a.name === "tfoot") - Number(b.name === "tfoot"));
    const rows = groups.flatMap((group) => (group.name === "tr" ? [group] : findAll(group, "tr", "table")));
    const cellsOf = (row: Element): Element[] => findAll(row, "td", "th");
    const headed = new Set(findAll({ ...table, children: childrenOf(table, "thead") }, "tr"));
    const isHeader = (row: Element): boolean =>
      headed.has(row) || cellsOf(row).every((cell) => cell.name === "th" || !textIn(cell).trim());
    const hasHeader = rows.some((row) => childrenOf(row, "th").length);
    // Old pages and e-mails are laid out with tables.
    const isLayout =
      table.attributes.role === "presentation" || (!hasHeader && findAll(table, "table", "h1", "h2").length);
    if (isLayout || !rows.length) return block(content());
    const cells = rows.map((row, index) =>
      cellsOf(row).map((cell) => ({
        text: restored(tidy(this.write({ ...row, name: "span", children: [cell] }))),
        columns: Number(cell.attributes.colspan),
        rows: cell.attributes.rowspan === "0" ? rows.length - index : Number(cell.attributes.rowspan),
      })),
    );
    const others = groups.filter((group) => group.name !== "tr" && !findAll(group, "tr").length);
    const headerRows = rows.findIndex((row) => !isHeader(row));
    return others.map((other) => this.write(other)).join("") + block(kept(tableOf(gridOf(cells), headerRows)));
  }
}

/** `url` is where the page was fetched from. */
export function htmlMarkdown(html: string, url?: string): string {
  const page = parseTree(html, "html");
  const text = restored(tidy(new Page(page, url, 4 * html.length + LONGEST_BASE).write(page)));
  const title = oneLine(textIn(findAll(page, "title", "svg").find(({ name }) => name === "title")));
  return title && !text.includes(`# ${title}`) ? `${title}\n\n${text}`.trim() : text;
}
