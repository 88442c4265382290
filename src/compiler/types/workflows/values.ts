// What an expression may stand for, as far as that decides which code runs. Mere data is no value at all.
import type { Node } from "typescript/ast";

export type Value = Code | Holder | List | Named | { is: "context" };
export type Values = readonly Value[];

export interface Code {
  is: "function" | "class";
  node: Node;
  scope: Scope;
  /** What `bind` has fixed. */
  self?: Values;
  given?: Given;
}

/** An object, or an instance of a class. */
export interface Holder {
  is: "holder";
  members: Map<string, Values>;
}

/** An array, map or set. */
export interface List {
  is: "list";
  items: Values;
  /** It came from code that the build cannot read, and may be anything else. */
  isGuessed?: boolean;
}

/** A member of the context, or something whose source the build cannot see, by a path such as `fs.readFileSync`. */
interface Named {
  is: "operation" | "outside";
  name: string;
}

/** The arguments of a call. One that is undefined was left out. */
export type Given = (Values | undefined)[];

/** The variables of one call of a function, or else those of all files. */
export interface Scope {
  owner?: Node;
  /** Tells this call from those that were made elsewhere, or with other functions as arguments. */
  visit?: number;
  parent?: Scope;
  variables: Map<Node, Values>;
  self?: Values;
  returned: Values;
}

export const NONE: Values = [];
export const CONTEXT: Values = [{ is: "context" }];
/** The key of the members whose names are computed. */
export const ANY_KEY = "*";

const MOST_VALUES = 200;

export const union = (...all: (Values | undefined)[]): Values =>
  [...new Set(all.flatMap((values) => values ?? NONE))].slice(0, MOST_VALUES);

export const listOf = (items: Values): Values => [{ is: "list", items }];

export const outside = (name: string): Values => [{ is: "outside", name }];

/** Takes lists apart at any depth, and leaves other values as they are. */
export function itemsOf(values: Values): Values {
  const all = new Set(values);
  for (const value of all) if (value.is === "list") for (const item of value.items) all.add(item);
  return [...all].filter(({ is }) => is !== "list");
}

/** Without a key, all of them. */
export const membersOf = ({ members }: Holder, key?: string): Values =>
  key === undefined ? union(...members.values()) : (members.get(key) ?? members.get(ANY_KEY) ?? NONE);

export function store(target: Value, key: string | undefined, values: Values): void {
  if (target.is === "list") target.items = union(target.items, values);
  else if (target.is === "holder")
    target.members.set(key ?? ANY_KEY, union(target.members.get(key ?? ANY_KEY), values));
}
