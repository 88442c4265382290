// What a call in a workflow leads to.
import {
  isAccessExpression,
  isClassLikeDeclaration,
  isFunctionLikeDeclaration,
  isIdentifier,
  type Node,
  SyntaxKind,
} from "typescript/ast";
import { basesOf, isStatic, keyOf, nameOf, parametersOf, partsOf, unwrap } from "../syntax.ts";
import { givesHandle } from "./effects.ts";
import type { Judge } from "./judge.ts";
import { pathFrom } from "./names.ts";
import {
  ANY_KEY,
  type Code,
  type Given,
  type Holder,
  itemsOf,
  type List,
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

/** What `a.b` stands for, with what `a` stands for. */
export interface Access {
  owners: Values;
  key?: string;
  values: Values;
}

interface Walk {
  walk(node: Node | undefined, scope: Scope): Values;
  bind(declaration: Node, values: Values, scope: Scope): void;
  access(node: Node, scope: Scope): Access;
  noteChange(target: Node, scope: Scope): void;
}

interface Call {
  node: Node;
  given: Given;
  /** For a method: what it is called on, and its name. */
  owners: Values;
  key?: string;
}

/** How often one call is followed with the same functions as arguments. It keeps the walk linear in the size of the code. */
const MOST_VISITS = 4;
const STORES = /^(push|unshift|splice|fill|add|set)$/;
const COLLECTION = /^(Array|(Weak)?(Map|Set))$/;
/** These call none of their arguments, and the first kind hands them on. */
const HANDS_ON = /^(Object\.(assign|freeze|seal|create)|Promise\.(?!try$)\w+|Array\.of|util\.promisify)$/;
const ONLY_LOOKS = /^(console\.|Object\.(?!groupBy)|Array\.isArray$|util\.inspect$)/;
const GIVES_RESULTS = /^(map|flatMap|then|from|fromAsync)$/;
const GIVES_LIST = /^(map|flatMap|from)$/;

const isList = (value: Value): value is List => value.is === "list";
const isSureList = (value: Value): boolean => isList(value) && !value.isGuessed;
const contentsOf = (values: Values): Values =>
  values.flatMap((value) => (value.is === "holder" ? membersOf(value) : value));
const isCode = (value: Value): value is Code => value.is === "function" || value.is === "class";
const isCallable = ({ is }: Value): boolean => is === "function" || is === "outside" || is === "operation";

/** Undefined for any function but those of the language that only move values about. */
function resultOfBuiltIn(name: string, passed: Values): Values | undefined {
  if (COLLECTION.test(name)) return listOf(passed);
  if (name === "Object.fromEntries") return [{ is: "holder", members: new Map([[ANY_KEY, itemsOf(passed)]]) }];
  if (/^Object\.(values|entries)$/.test(name)) return listOf(contentsOf(passed));
  if (HANDS_ON.test(name)) return passed;
  return ONLY_LOOKS.test(name) ? NONE : undefined;
}

export class Calls {
  readonly #walker: Walk;
  readonly #judge: Judge;
  readonly #ids = new Map<Node, number>();
  readonly #visits = new Map<string, { id: number; count: number; isOpen: boolean; returned: Values }>();
  /** A field may hold a new instance of its own class. */
  readonly #initializing = new Set<Node>();

  constructor(walker: Walk, judge: Judge) {
    this.#walker = walker;
    this.#judge = judge;
  }

  /** A call, a `new` or a tagged template. */
  follow(node: Node, scope: Scope): Values {
    const walker = this.#walker;
    const { tag, template, arguments: written = [] } = partsOf(node);
    const callee = unwrap((tag ?? partsOf(node).expression) as Node);
    const found: Access = isAccessExpression(callee)
      ? walker.access(callee, scope)
      : { owners: NONE, values: walker.walk(callee, scope) };
    const { owners, key, values } = found;
    const given = (template ? [template] : written).map((argument) =>
      isIdentifier(argument) && argument.text === "undefined" ? undefined : walker.walk(argument, scope),
    );
    if (written.at(-1)?.kind === SyntaxKind.SpreadElement) given.push(given.at(-1), given.at(-1));
    const isSuper = partsOf(callee).expression?.kind === SyntaxKind.SuperKeyword;
    const call: Call = { node, given, owners: isSuper ? (scope.self ?? NONE) : owners, key };

    if (callee.kind === SyntaxKind.SuperKeyword) return this.#constructBase(call, scope);
    const module = keyOf(written[0]);
    if (
      module &&
      (callee.kind === SyntaxKind.ImportKeyword || /^(require|process\.getBuiltinModule)$/.test(callee.getText()))
    ) {
      this.#judge.calls(node, { given });
      return outside(pathFrom(module));
    }
    if (key && /^(call|apply|bind)$/.test(key) && owners.some(isCallable)) return this.#throughFunction(call);
    if (key && STORES.test(key) && owners.some(isSureList)) walker.noteChange(callee, scope);
    return this.#callAll(values, call);
  }

  /** Goes through the body of a function of the project. */
  enter(at: Node, code: Code, passed: Given, self?: Values): Values {
    const given = [...(code.given ?? []), ...passed];
    self = code.self ?? self;
    // Inside a step only the context matters, and this function cannot get at it.
    if (this.#judge.mode === "step" && !code.scope.owner && !self?.length && !given.some((values) => values?.length))
      return NONE;
    const callbacks = contentsOf(itemsOf(union(...given))).filter(isCode);
    const nodes = [at, code.node, ...callbacks.map(({ node }) => node)].map((node) => this.#idOf(node));
    const key = `${this.#judge.mode} ${code.scope.visit} ${nodes}`;
    const visit = this.#visits.get(key) ?? { id: this.#visits.size, count: 0, isOpen: false, returned: NONE };
    this.#visits.set(key, visit);
    if (visit.isOpen || ++visit.count > MOST_VISITS) return visit.returned;
    visit.isOpen = true;
    visit.returned = this.#judge.entering(at, () => this.#run(code, given, self, visit.id));
    visit.isOpen = false;
    return visit.returned;
  }

  construct(at: Node, code: Code, given: Given): Values {
    const instance: Holder = { is: "holder", members: new Map() };
    this.#addMethods(code, instance);
    this.#initialize(at, code, given, instance);
    return [instance];
  }

  #idOf(node: Node): number {
    if (!this.#ids.has(node)) this.#ids.set(node, this.#ids.size);
    return this.#ids.get(node) as number;
  }

  #run({ node, scope: parent }: Code, given: Given, self: Values | undefined, visit: number): Values {
    const isArrow = node.kind === SyntaxKind.ArrowFunction;
    const scope: Scope = {
      owner: node,
      visit,
      parent,
      variables: new Map(),
      self: isArrow ? parent.self : self,
      returned: NONE,
    };
    this.#judge.opened(scope);
    const { body } = partsOf(node);
    for (const [index, parameter] of parametersOf(node).entries()) {
      const { dotDotDotToken, initializer, name } = partsOf(parameter);
      const values = dotDotDotToken
        ? listOf(union(...given.slice(index)))
        : (given[index] ?? this.#walker.walk(initializer, scope));
      this.#walker.bind(parameter, values, scope);
      const isProperty = node.kind === SyntaxKind.Constructor && parameter.getModifiers()?.length;
      for (const instance of isProperty ? (self ?? NONE) : NONE) store(instance, keyOf(name), values);
    }
    const last = this.#walker.walk(body, scope);
    return body?.kind === SyntaxKind.Block ? scope.returned : last;
  }

  #basesOf({ node, scope }: Pick<Code, "node" | "scope">): Code[] {
    return this.#walker
      .walk(basesOf(node)[0], scope)
      .filter((base): base is Code => base.is === "class" && base.node !== node);
  }

  #addMethods(code: Code, instance: Holder, depth = 0): void {
    const inherited = (member: Node): boolean => !instance.members.has(nameOf(member) ?? "");
    const methods = (partsOf(code.node).members ?? []).filter(
      (member) =>
        isFunctionLikeDeclaration(member) &&
        partsOf(member).name &&
        partsOf(member).body &&
        !isStatic(member) &&
        inherited(member),
    );
    for (const method of methods) store(instance, nameOf(method), this.#walker.walk(method, code.scope));
    for (const base of depth < 20 ? this.#basesOf(code) : []) this.#addMethods(base, instance, depth + 1);
  }

  #initialize(at: Node, code: Code, given: Given, instance: Holder): void {
    const { members = [] } = partsOf(code.node);
    const own = members.find((member) => member.kind === SyntaxKind.Constructor && partsOf(member).body);
    if (this.#initializing.has(code.node)) return;
    this.#initializing.add(code.node);
    for (const base of own ? [] : this.#basesOf(code)) this.#initialize(at, base, given, instance);
    const scope: Scope = { ...code.scope, self: [instance] };
    for (const field of members.filter(
      (member) => member.kind === SyntaxKind.PropertyDeclaration && !isStatic(member),
    )) {
      const { name, initializer } = partsOf(field);
      if (initializer)
        store(
          instance,
          keyOf(name),
          this.#judge.entering(at, () => this.#walker.walk(initializer, scope)),
        );
    }
    this.#initializing.delete(code.node);
    if (own) this.enter(at, { is: "function", node: own, scope: code.scope }, given, [instance]);
  }

  #constructBase({ node, given }: Call, scope: Scope): Values {
    let owner = node;
    while (!isClassLikeDeclaration(owner)) owner = owner.parent;
    for (const base of this.#basesOf({ node: owner, scope }))
      for (const instance of scope.self ?? NONE)
        if (instance.is === "holder") this.#initialize(node, base, given, instance);
    return NONE;
  }

  /** `f.call(…)`, `f.apply(…)` and `f.bind(…)`. */
  #throughFunction({ node, given: [self, ...rest], owners, key }: Call): Values {
    if (key === "bind") return owners.map((value) => (isCode(value) ? { ...value, self, given: rest } : value));
    const given = key === "apply" ? Array(4).fill(itemsOf(rest[0] ?? NONE)) : rest;
    return this.#callAll(owners, { node, given, owners: self ?? NONE });
  }

  #callAll(callees: Values, call: Call): Values {
    const callable = callees.filter((callee) => isCallable(callee) || isCode(callee));
    return callable.length ? union(...callable.map((callee) => this.#callOne(callee, call))) : this.#callUnseen(call);
  }

  #callOne(callee: Value, call: Call): Values {
    const { node, given, owners } = call;
    if (callee.is === "class") return this.construct(node, callee, given);
    if (callee.is === "function")
      return this.#judge.mayEnter(node, callee.node) ? this.enter(node, callee, given, owners) : NONE;
    if (callee.is === "outside") return this.#callUnseen(call, callee.name);
    if (callee.is !== "operation") return NONE;
    this.#judge.operates(node, callee.name);
    if (callee.name !== "step") return NONE;
    this.#judge.within("step", () => {
      for (const work of given[1] ?? NONE) if (work.is === "function") this.enter(node, work, [NONE]);
    });
    return NONE;
  }

  /** Code that the build cannot read is taken to call each function that it is given, and to give back what it got. */
  #callUnseen({ node, given, owners, key = "" }: Call, name?: string): Values {
    const isOnList = owners.some(isSureList);
    this.#judge.calls(node, { name, given, isOnList });
    const passed = union(...given);
    if (owners.some(isList) && STORES.test(key)) {
      for (const owner of owners.filter(isList)) store(owner, undefined, passed);
      return owners;
    }
    const known = name && resultOfBuiltIn(name, passed);
    if (known) return known;

    const items = itemsOf(union(name ? NONE : owners, passed.filter(isList)));
    const results = union(...passed.filter(isCallable).map((callback) => this.#callBack(node, callback, items)));
    if (name && (node.kind === SyntaxKind.NewExpression || givesHandle(name)))
      return union(outside(`${name}()`), results);
    // A wrapper, such as `memoize(f)`, stands for the function in it.
    const kept = GIVES_RESULTS.test(key) ? results : union(items, results, name ? passed.filter(isCode) : NONE);
    return union(kept, [{ is: "list", items: kept, isGuessed: !isOnList && !GIVES_LIST.test(key) }]);
  }

  #callBack(node: Node, callback: Value, items: Values): Values {
    if (callback.is !== "outside") return this.#callOne(callback, { node, given: [items, items], owners: NONE });
    this.#judge.handsOver(node, callback.name);
    return NONE;
  }
}
