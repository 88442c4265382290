// XML and HTML as a light tree.
import { Parser } from "htmlparser2";
import { unreadable } from "./source.ts";

export interface Element {
  /** In XML without its prefix, which each program may choose freely. So are the attributes. */
  name: string;
  attributes: Record<string, string | undefined>;
  children: Node[];
}
export type Node = Element | string;

const DEEPEST = 2000;

const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

function withLocalNames(attributes: Record<string, string>): Element["attributes"] {
  const local: Element["attributes"] = {};
  // One with a prefix wins, as "r:id" does over "id".
  for (const [name, value] of Object.entries(attributes))
    if (name.includes(":") || !(name in local)) local[localName(name)] = value;
  return local;
}

export function parseTree(text: string, kind: "xml" | "html"): Element {
  const root: Element = { name: "", attributes: {}, children: [] };
  const open = [root];
  const xmlMode = kind === "xml";
  const onopentag = (name: string, attributes: Record<string, string>): void => {
    const element = xmlMode
      ? { name: localName(name), attributes: withLocalNames(attributes), children: [] }
      : { name, attributes, children: [] };
    open.at(-1)?.children.push(element);
    if (open.push(element) > DEEPEST + 1)
      throw unreadable(`It nests more than ${DEEPEST} elements, which is too deep to read.`);
  };
  const ontext = (piece: string): void => {
    const { children } = open.at(-1) ?? root;
    children.push(typeof children.at(-1) === "string" ? children.pop() + piece : piece);
  };
  new Parser({ onopentag, ontext, onclosetag: () => void open.pop() }, { xmlMode }).end(text);
  return root;
}

export const childrenOf = (parent: Element | undefined, ...names: string[]): Element[] =>
  (parent?.children ?? []).filter(
    (node): node is Element => typeof node !== "string" && (!names.length || names.includes(node.name)),
  );

/** Follows a path of names down from `parent`. */
export const childOf = (parent: Element | undefined, ...path: string[]): Element | undefined =>
  path.reduce(
    (element, name) =>
      element?.children.find((node): node is Element => typeof node !== "string" && node.name === name),
    parent,
  );

/** At any depth, but not inside each other. */
export function findAll(parent: Element | undefined, ...names: string[]): Element[] {
  const found: Element[] = [];
  const visit = (element?: Element): void => {
    for (const child of childrenOf(element)) names.includes(child.name) ? found.push(child) : visit(child);
  };
  visit(parent);
  return found;
}

export const textIn = (node: Node | undefined): string =>
  typeof node === "string" ? node : (node?.children.map(textIn).join("") ?? "");

/** Office writes most settings as `<name val="…"/>`. */
export const valueAt = (parent: Element | undefined, ...path: string[]): string | undefined =>
  childOf(parent, ...path)?.attributes.val;
