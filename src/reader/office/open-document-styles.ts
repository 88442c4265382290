import { type Marks, numeral } from "../markdown.ts";
import { childOf, childrenOf, type Element, findAll } from "../tree.ts";
import { bulletOf } from "./symbols.ts";

const LONGEST_CHAIN = 20;
/** Where the numbering of headings is kept among that of lists. */
export const OUTLINE = "";

/** The styles of an OpenDocument file, by their names. */
export class OpenStyles {
  readonly #styles = new Map<string | undefined, Element>();
  readonly #lists = new Map<string | undefined, Element>();

  constructor(files: (Element | undefined)[]) {
    for (const style of files.flatMap((file) => findAll(file, "style", "list-style", "outline-style"))) {
      if (style.name === "style") this.#styles.set(style.attributes.name, style);
      else this.#lists.set(style.name === "outline-style" ? OUTLINE : style.attributes.name, style);
    }
  }

  /** `outer` are the marks of the text around it. */
  marks(name: string | undefined, outer: Marks): Marks {
    const settings: Element["attributes"] = {};
    for (let [style, count] = [this.#styles.get(name), 0]; style && count < LONGEST_CHAIN; count++) {
      Object.assign(settings, { ...childOf(style, "text-properties")?.attributes, ...settings });
      style = this.#styles.get(style.attributes["parent-style-name"] ?? "");
    }
    const { "text-line-through-style": line, "text-position": position } = settings;
    const shift = /^(sub|-)/.test(position ?? "") ? "down" : /^(super|[1-9])/.test(position ?? "") ? "up" : undefined;
    return { isStruck: line ? line !== "none" : outer.isStruck, shift: position ? shift : outer.shift };
  }

  #level(list: string | undefined, depth: number): Element | undefined {
    return childrenOf(this.#lists.get(list)).find(({ attributes }) => Number(attributes.level) === depth + 1);
  }

  /** Counts one more item at `depth`, and gives its label. */
  next(list: string | undefined, counts: number[], depth: number, given?: string): string {
    const startAt = (at: number): number => Number(this.#level(list, at)?.attributes["start-value"] ?? 1);
    counts.length = depth + 1;
    counts[depth] = Number(given ?? (counts[depth] ?? startAt(depth) - 1) + 1);
    const level = this.#level(list, depth)?.attributes ?? {};
    if (level["num-format"] === undefined) return list === OUTLINE ? "" : bulletOf(level["bullet-char"]);
    const numbers = Array.from(counts, (count, at) => {
      const look = this.#level(list, at)?.attributes["num-format"];
      return look ? numeral(count ?? startAt(at), look) : "";
    });
    const shown = numbers.slice(-Number(level["display-levels"] ?? 1)).filter(Boolean);
    return shown.length ? `${level["num-prefix"] ?? ""}${shown.join(".")}${level["num-suffix"] ?? ""}` : "";
  }
}
