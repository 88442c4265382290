import { numeral } from "../markdown.ts";
import { childOf, childrenOf, type Element, findAll, valueAt } from "../tree.ts";
import { bulletOf } from "./symbols.ts";
import { inherited, isSet, type Styles } from "./word-styles.ts";

const LOOKS: Record<string, string> = { lowerLetter: "a", upperLetter: "A", lowerRoman: "i", upperRoman: "I" };
const LEVELS = 9;

function written(count: number, format = ""): string {
  if (format === "none") return "";
  return format === "decimalZero" ? String(count).padStart(2, "0") : numeral(count, LOOKS[format]);
}

const atLevel = (elements: Element[], depth: number): Element | undefined =>
  elements.find(({ attributes }) => Number(attributes.ilvl) === depth);

/** A file holds no numbers, only the rules to count by. So this is asked about each paragraph in turn. */
export class Numbering {
  readonly #styles: Styles;
  readonly #lists: Map<string | undefined, Element>;
  readonly #definitions: Map<string | undefined, Element>;
  /** Lists with one definition count together. */
  readonly #counts = new Map<Element, (number | undefined)[]>();
  readonly #restarted = new Set<Element>();

  constructor(numbering: Element | undefined, styles: Styles) {
    const byId = (name: string): Map<string | undefined, Element> =>
      new Map(findAll(numbering, name).map((element) => [element.attributes[`${name}Id`] ?? "", element]));
    this.#styles = styles;
    this.#lists = byId("num");
    this.#definitions = byId("abstractNum");
  }

  #definitionOf(list: Element | undefined): Element | undefined {
    const own = this.#definitions.get(valueAt(list, "abstractNumId"));
    const [style] = this.#styles.chain(valueAt(own, "numStyleLink"));
    const shared = this.#lists.get(valueAt(style, "pPr", "numPr", "numId"));
    return this.#definitions.get(valueAt(shared, "abstractNumId")) ?? own;
  }

  /** Such as "2.1", "(c)" or "*". Undefined outside a list. */
  next(paragraph: Element): { label: string; depth: number } | undefined {
    const style = valueAt(paragraph, "pPr", "pStyle");
    const holders = [paragraph, ...this.#styles.chain(style)];
    const list = this.#lists.get(inherited(holders, "pPr", "numPr", "numId")?.attributes.val);
    const definition = this.#definitionOf(list);
    if (!definition) return undefined;
    const [levels, overrides] = [childrenOf(definition, "lvl"), childrenOf(list, "lvlOverride")];
    const ofStyle = levels.find((level) => style && valueAt(level, "pStyle") === style)?.attributes.ilvl;
    const given = Number(inherited(holders, "pPr", "numPr", "ilvl")?.attributes.val ?? ofStyle);
    const depth = given > 0 && given < LEVELS ? Math.floor(given) : 0;
    const levelAt = (at: number): Element | undefined => childOf(atLevel(overrides, at), "lvl") ?? atLevel(levels, at);

    const counts = this.#counts.get(definition) ?? [];
    this.#counts.set(definition, counts);
    for (let at = 0; at < LEVELS; at++) {
      const override = atLevel(overrides, at);
      const restart = valueAt(override, "startOverride");
      const start = Number(restart ?? valueAt(levelAt(at), "start") ?? 0);
      if (at < depth) counts[at] ??= start;
      else if (at === depth) {
        const isRestart = override && restart !== undefined && !this.#restarted.has(override);
        counts[at] = isRestart ? start : (counts[at] ?? start - 1) + 1;
        if (override) this.#restarted.add(override);
      } else if (depth < Number(valueAt(levelAt(at), "lvlRestart") ?? at)) counts[at] = undefined;
    }

    const level = levelAt(depth);
    const formatAt = (at: number): string | undefined => findAll(levelAt(at), "numFmt").at(-1)?.attributes.val;
    const pattern = valueAt(level, "lvlText") ?? "";
    // An item's later paragraphs may have a blank for their bullet.
    if (formatAt(depth) === "bullet" && pattern !== " ")
      return { depth, label: bulletOf(pattern, childOf(level, "rPr", "rFonts")?.attributes.ascii) };
    const isDecimal = isSet(childOf(level, "isLgl"));
    const label = pattern.replace(/%([1-9])/g, (_, number) =>
      written(counts[number - 1] ?? 1, isDecimal ? "" : formatAt(number - 1)),
    );
    return { depth, label };
  }
}
