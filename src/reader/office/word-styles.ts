import { childOf, type Element, findAll, valueAt } from "../tree.ts";

const LONGEST_CHAIN = 20;

/** Word's styles, each of which may be based on another. */
export class Styles {
  readonly #styles: Map<string | undefined, Element>;

  constructor(styles: Element | undefined) {
    this.#styles = new Map(findAll(styles, "style").map((style) => [style.attributes.styleId ?? "", style]));
  }

  /** A style and those that it is based on, nearest first. */
  chain(id: string | undefined): Element[] {
    const chain: Element[] = [];
    for (let style = this.#styles.get(id); style && chain.length < LONGEST_CHAIN; ) {
      chain.push(style);
      style = this.#styles.get(valueAt(style, "basedOn"));
    }
    return chain;
  }

  /** Undefined for a paragraph that is no heading. */
  headingLevel(paragraph: Element): number | undefined {
    const id = valueAt(paragraph, "pPr", "pStyle");
    for (const holder of [paragraph, ...this.chain(id)]) {
      const outline = valueAt(holder, "pPr", "outlineLvl");
      if (outline) return Number(outline) < 9 ? Number(outline) + 1 : undefined;
      const level = levelByName(valueAt(holder, "name"));
      if (level) return level;
    }
    return levelByName(id);
  }
}

function levelByName(name = ""): number | undefined {
  const [isHeading, level = 1] = /^(?:heading ?([1-9])|title)$/i.exec(name) ?? [];
  return isHeading ? Number(level) : undefined;
}

/** The setting of the first of `holders` that has it. */
export function inherited(holders: Element[], ...path: string[]): Element | undefined {
  for (const holder of holders) {
    const found = childOf(holder, ...path);
    if (found) return found;
  }
  return undefined;
}

/** Such a setting is on if it is there, unless it says otherwise. */
export const isSet = (setting: Element | undefined): boolean =>
  !!setting && !/^(0|false|off)$/.test(setting.attributes.val ?? "");
