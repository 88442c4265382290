// Goes through a workflow as it would run, but through every branch, and with values in place of data. So a function
// counts as inside a step or outside by where it is called, and not by where it is written.
import {
  type BinaryExpression,
  type ConditionalExpression,
  type ElementAccessExpression,
  type ForOfStatement,
  isAccessExpression,
  isClassLikeDeclaration,
  isFunctionLikeDeclaration,
  isIdentifier,
  isTypeNode,
  type Node,
  type ObjectLiteralExpression,
  SyntaxKind,
} from "typescript/ast";
import { functionAround, isWrapper, keyOf, partsOf } from "../syntax.ts";
import { type Access, Calls } from "./calls.ts";
import { isEnvironment } from "./effects.ts";
import type { Judge } from "./judge.ts";
import { type Names, pathFrom } from "./names.ts";
import {
  ANY_KEY,
  type Holder,
  itemsOf,
  listOf,
  membersOf,
  NONE,
  outside,
  type Scope,
  store,
  union,
  type Value,
  type Values,
} from "./values.ts";

const GIVES_EITHER = [
  SyntaxKind.BarBarToken,
  SyntaxKind.AmpersandAmpersandToken,
  SyntaxKind.QuestionQuestionToken,
  SyntaxKind.CommaToken,
];
const FILLS_GAP = [SyntaxKind.QuestionQuestionEqualsToken, SyntaxKind.BarBarEqualsToken];
const LONGEST_PATH = 200;

export class Walker {
  readonly top: Scope = { variables: new Map(), returned: NONE };
  readonly calls: Calls;
  readonly #names: Names;
  readonly #judge: Judge;

  constructor(names: Names, judge: Judge) {
    this.#names = names;
    this.#judge = judge;
    this.calls = new Calls(this, judge);
  }

  /** Follows a statement or an expression, and gives what it may stand for. */
  walk(node: Node | undefined, scope: Scope): Values {
    if (!node) return NONE;
    const { expression, name, initializer, elements = [] } = partsOf(node);
    if (isWrapper(node)) return this.walk(expression, scope);
    if (isFunctionLikeDeclaration(node) || isClassLikeDeclaration(node))
      return [{ is: isClassLikeDeclaration(node) ? "class" : "function", node, scope }];
    switch (node.kind) {
      case SyntaxKind.Identifier:
        return this.#read(node, this.#variable(node, scope));
      case SyntaxKind.ThisKeyword:
        return scope.self ?? NONE;
      case SyntaxKind.PropertyAccessExpression:
      case SyntaxKind.ElementAccessExpression:
        return this.access(node, scope).values;
      case SyntaxKind.CallExpression:
      case SyntaxKind.NewExpression:
      case SyntaxKind.TaggedTemplateExpression:
        return this.calls.follow(node, scope);
      case SyntaxKind.AwaitExpression:
        return this.walk(expression, scope);
      case SyntaxKind.SpreadElement:
        return itemsOf(this.walk(expression, scope));
      case SyntaxKind.ArrayLiteralExpression:
        return listOf(union(...elements.map((element) => this.walk(element, scope))));
      case SyntaxKind.ObjectLiteralExpression:
        return [this.#object(node as ObjectLiteralExpression, scope)];
      case SyntaxKind.BinaryExpression:
        return this.#binary(node as BinaryExpression, scope);
      case SyntaxKind.ConditionalExpression: {
        const { condition, whenTrue, whenFalse } = node as ConditionalExpression;
        this.walk(condition, scope);
        return union(this.walk(whenTrue, scope), this.walk(whenFalse, scope));
      }
      case SyntaxKind.VariableDeclaration:
        this.bind(node, this.walk(initializer, scope), scope);
        return NONE;
      case SyntaxKind.ForOfStatement: {
        const items = itemsOf(this.walk(expression, scope));
        initializer?.forEachChild((declaration) => this.bind(declaration, items, scope));
        return this.walk((node as ForOfStatement).statement, scope);
      }
      case SyntaxKind.ReturnStatement:
      case SyntaxKind.YieldExpression: {
        const values = this.walk(expression, scope);
        scope.returned = union(scope.returned, values);
        return NONE;
      }
      case SyntaxKind.PrefixUnaryExpression:
      case SyntaxKind.PostfixUnaryExpression: {
        const { operand, operator } = node as Node & { operand: Node; operator: SyntaxKind };
        this.walk(operand, scope);
        if (operator === SyntaxKind.PlusPlusToken || operator === SyntaxKind.MinusMinusToken)
          this.noteChange(operand, scope);
        return NONE;
      }
      default:
        if (!isTypeNode(node)) node.forEachChild((child) => void (child === name || this.walk(child, scope)));
        return NONE;
    }
  }

  /** Gives a variable, a parameter or a part of a pattern its values. */
  bind(declaration: Node, values: Values, scope: Scope): void {
    const { name } = partsOf(declaration);
    if (!name || isIdentifier(name)) return void scope.variables.set(declaration, values);
    for (const element of partsOf(name).elements ?? []) {
      const { propertyName, name: own, initializer, dotDotDotToken } = partsOf(element);
      const key = keyOf(propertyName ?? own);
      const isByKey = name.kind === SyntaxKind.ObjectBindingPattern;
      const part = dotDotDotToken ? values : isByKey ? this.#member(element, values, key) : itemsOf(values);
      const isGiven =
        values.length && values.every((value) => value.is === "holder" && value.members.has(key ?? ANY_KEY));
      this.bind(element, union(this.#read(element, part), isGiven ? NONE : this.walk(initializer, scope)), scope);
    }
  }

  /** Follows `a.b` or `a[b]`. */
  access(node: Node, scope: Scope): Access {
    const { expression, name } = partsOf(node);
    const owners = this.walk(expression, scope);
    const { argumentExpression } = node as Partial<ElementAccessExpression>;
    this.walk(argumentExpression, scope);
    const key = keyOf(
      name ?? (argumentExpression && isIdentifier(argumentExpression) ? undefined : argumentExpression),
    );
    const found = this.#member(node, owners, key);
    const isUnknown =
      name && !found.length && !owners.some((owner) => owner.is === "holder" && owner.members.has(key ?? ANY_KEY));
    // Where a value came from is not always known, and then its type may still lead to the code.
    const values = isUnknown ? this.#got(node, this.#meant(name, scope) ?? NONE, owners) : found;
    return { owners, key, values: this.#read(node, values) };
  }

  /** Tells the judge that the variable at the root of `target` is changed. */
  noteChange(target: Node, scope: Scope): void {
    let root = target;
    while (isWrapper(root) || isAccessExpression(root)) root = partsOf(root).expression as Node;
    const declaration = this.#declarationOf(root);
    if (declaration && functionAround(declaration)) this.#judge.changed(declaration, this.#scopeOf(declaration, scope));
  }

  #read(node: Node, values: Values): Values {
    const isRead = (value: Value): boolean => value.is === "outside" && isEnvironment(value.name);
    if (this.#judge.mode === "loading" || !values.some(isRead)) return values;
    this.#judge.readsEnvironment(node);
    return values.filter((value) => !isRead(value));
  }

  #member(at: Node, owners: Values, key: string | undefined): Values {
    const memberOf = (owner: Value): Values => {
      if (owner.is === "holder") return this.#got(at, membersOf(owner, key), [owner]);
      if (owner.is === "list") return at.kind === SyntaxKind.ElementAccessExpression ? owner.items : NONE;
      if (owner.is === "context") return key ? [{ is: "operation", name: key }] : NONE;
      if (owner.is !== "outside" || owner.name.length > LONGEST_PATH || isEnvironment(owner.name)) return NONE;
      return outside(/^global(This)?$/.test(owner.name) ? (key ?? ANY_KEY) : pathFrom(owner.name, key ?? ANY_KEY));
    };
    return union(...owners.map(memberOf));
  }

  /** Reading a getter calls it. */
  #got(at: Node, members: Values, self: Values): Values {
    const read = (member: Value): Values => {
      if (member.is !== "function") return [member];
      if (member.node.kind === SyntaxKind.SetAccessor) return NONE;
      return member.node.kind === SyntaxKind.GetAccessor ? this.calls.enter(at, member, [], self) : [member];
    };
    return union(...members.map(read));
  }

  #declarationOf(name: Node): Node | undefined {
    const meaning = isIdentifier(name) ? this.#names.meaningOf(name) : undefined;
    return meaning && "declaration" in meaning ? meaning.declaration : undefined;
  }

  #scopeOf(declaration: Node, from: Scope): Scope {
    const owner = functionAround(declaration);
    let scope: Scope | undefined = from;
    while (scope && scope.owner !== owner) scope = scope.parent;
    return scope ?? this.top;
  }

  #variable(name: Node, scope: Scope): Values {
    const declaration = this.#declarationOf(name);
    if (declaration) this.#judge.reads(name, declaration, this.#scopeOf(declaration, scope));
    const text = keyOf(name) as string;
    return this.#meant(name, scope) ?? (text === "undefined" ? NONE : outside(text));
  }

  #meant(name: Node, from: Scope): Values | undefined {
    const meaning = this.#names.meaningOf(name);
    if (!meaning) return undefined;
    if ("operation" in meaning) return [{ is: "operation", name: meaning.operation }];
    if ("imported" in meaning) return outside(meaning.imported);
    const { declaration } = meaning;
    const scope = this.#scopeOf(declaration, from);
    if (!scope.variables.has(declaration)) this.#define(declaration, scope);
    return scope.variables.get(declaration) ?? NONE;
  }

  /** For what the walk has not come by: a function that is hoisted, or anything at the top level of a file. */
  #define(declaration: Node, scope: Scope): void {
    scope.variables.set(declaration, NONE);
    if (isFunctionLikeDeclaration(declaration) || isClassLikeDeclaration(declaration)) {
      const hasCode = isClassLikeDeclaration(declaration) || partsOf(declaration).body;
      return void scope.variables.set(declaration, hasCode ? this.walk(declaration, scope) : NONE);
    }
    if (functionAround(declaration)) return;
    let whole = declaration;
    while (whole.kind === SyntaxKind.BindingElement) whole = whole.parent.parent;
    const { initializer, expression, name } = partsOf(whole);
    // `declare const process` only gives a global its type.
    const isAmbient =
      whole.kind === SyntaxKind.VariableDeclaration && /^(export\s+)?declare\b/.test(whole.parent.parent.getText());
    this.#judge.within("loading", () =>
      this.bind(
        whole,
        isAmbient ? outside(keyOf(name) ?? ANY_KEY) : this.walk(initializer ?? expression, scope),
        scope,
      ),
    );
  }

  #object({ properties }: ObjectLiteralExpression, scope: Scope): Holder {
    const holder: Holder = { is: "holder", members: new Map() };
    for (const property of properties) {
      const { name, initializer, expression } = partsOf(property);
      if (name?.kind === SyntaxKind.ComputedPropertyName) this.walk(name, scope);
      if (property.kind !== SyntaxKind.SpreadAssignment) {
        const values = this.walk(isFunctionLikeDeclaration(property) ? property : (initializer ?? name), scope);
        // It takes the place of what a spread has brought.
        if (!isFunctionLikeDeclaration(property) && keyOf(name)) holder.members.delete(keyOf(name) as string);
        store(holder, keyOf(name), values);
        continue;
      }
      for (const other of this.walk(expression, scope))
        for (const [key, values] of other.is === "holder" ? other.members : []) store(holder, key, values);
    }
    return holder;
  }

  #binary({ left, operatorToken: { kind }, right }: BinaryExpression, scope: Scope): Values {
    if (kind < SyntaxKind.FirstAssignment || kind > SyntaxKind.LastAssignment) {
      const sides = [this.walk(left, scope), this.walk(right, scope)];
      return GIVES_EITHER.includes(kind) ? union(...sides) : NONE;
    }
    const values = union(kind === SyntaxKind.EqualsToken ? NONE : this.walk(left, scope), this.walk(right, scope));
    this.#assign(left, values, scope);
    // A step may fill a cache, which nothing misses.
    if (!isAccessExpression(left) || !FILLS_GAP.includes(kind)) this.noteChange(left, scope);
    return values;
  }

  #assign(target: Node, values: Values, scope: Scope): void {
    const declaration = this.#declarationOf(target);
    const { expression, name } = partsOf(target);
    if (declaration) {
      const known = this.#meant(target, scope);
      this.#scopeOf(declaration, scope).variables.set(declaration, union(known, values));
    } else if (expression) {
      this.walk((target as Partial<ElementAccessExpression>).argumentExpression, scope);
      for (const owner of this.walk(expression, scope)) {
        const members = owner.is === "holder" ? membersOf(owner, keyOf(name) ?? ANY_KEY) : NONE;
        for (const member of members)
          if (member.is === "function" && member.node.kind === SyntaxKind.SetAccessor)
            this.calls.enter(target, member, [values], [owner]);
        store(owner, keyOf(name), values);
      }
    }
  }
}
