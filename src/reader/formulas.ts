// Formulas as LaTeX, from MathML and from Office's own markup.
import { childOf, childrenOf, type Element, findAll, textIn, valueAt } from "./tree.ts";

const ACCENTS: Record<string, string> = {
  ...{ "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar" },
  ...{ "\u0307": "dot", "\u0308": "ddot", "\u20d7": "vec" },
};

const scripts = (below = "", above = ""): string => (below && `_{${below}}`) + (above && `^{${above}}`);
const grouped = (base = ""): string => (base.length > 1 && !/^(\w+|\(.*\))$/.test(base) ? `{${base}}` : base);
const root = (base = "", degree = ""): string => `\\sqrt${degree && `[${degree}]`}{${base}}`;
const matrix = (rows: string[]): string => `\\begin{matrix} ${rows.join(" \\\\ ")} \\end{matrix}`;

export function fromMathMl(element: Element): string {
  const name = element.name.replace(/^\w+:/, "");
  if (name === "semantics") {
    const tex = childrenOf(element, "annotation").find(({ attributes }) => /tex/i.test(attributes.encoding ?? ""));
    if (tex) return textIn(tex);
  }
  if (name.startsWith("annotation")) return "";
  const parts = childrenOf(element).map(fromMathMl);
  const [first, second, third] = parts;
  switch (name) {
    case "mfrac":
      return `\\frac{${first}}{${second}}`;
    case "msqrt":
      return root(parts.join(""));
    case "mroot":
      return root(first, second);
    case "msup":
    case "mover":
      return grouped(first) + scripts("", second);
    case "msub":
    case "munder":
    case "msubsup":
    case "munderover":
      return grouped(first) + scripts(second, third);
    case "mfenced":
      return `${element.attributes.open ?? "("}${parts.join(",")}${element.attributes.close ?? ")"}`;
    case "mtable":
      return matrix(parts);
    case "mtr":
      return parts.join(" & ");
    case "mtext":
    case "mspace":
      return ` ${textIn(element)} `;
    default:
      return parts.length
        ? parts.join("")
        : textIn(element)
            .trim()
            .replace(/[\u2061-\u2064]/g, " ");
  }
}

export function fromOfficeMath(element: Element | undefined): string {
  if (!element || element.name === "del" || element.name.endsWith("Pr")) return "";
  const part = (name: string): string => fromOfficeMath(childOf(element, name));
  const all = (name: string, parent = element): string[] => childrenOf(parent, name).map(fromOfficeMath);
  const setting = (name: string): string | undefined => valueAt(element, `${element.name}Pr`, name);
  switch (element.name) {
    case "r":
      return findAll(element, "t").map(textIn).join("");
    case "f":
      return `\\${setting("type") === "noBar" ? "binom" : "frac"}{${part("num")}}{${part("den")}}`;
    case "rad":
      return root(part("e"), part("deg"));
    case "sSup":
    case "sSub":
    case "sSubSup":
      return grouped(part("e")) + scripts(part("sub"), part("sup"));
    case "sPre":
      return `{}${scripts(part("sub"), part("sup"))}${part("e")}`;
    case "nary":
      return `${setting("chr") ?? "∫"}${scripts(part("sub"), part("sup"))} ${part("e")}`;
    case "d":
      return `${setting("begChr") ?? "("}${all("e").join(setting("sepChr") ?? "|")}${setting("endChr") ?? ")"}`;
    case "func":
      return ` ${part("fName")} ${part("e")}`;
    case "limLow":
      return part("e") + scripts(part("lim"));
    case "limUpp":
      return part("e") + scripts("", part("lim"));
    case "acc":
      return `\\${ACCENTS[setting("chr") ?? "\u0302"] ?? `overset{${setting("chr")}}`}{${part("e")}}`;
    case "bar":
      return `\\${setting("pos") === "top" ? "overline" : "underline"}{${part("e")}}`;
    case "m":
      return matrix(childrenOf(element, "mr").map((row) => all("e", row).join(" & ")));
    case "eqArr":
      return matrix(all("e"));
    default:
      return childrenOf(element).map(fromOfficeMath).join("");
  }
}
