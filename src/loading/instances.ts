import { isRecord } from "../core/json/json-schema.ts";

export type Class = new () => object;

const DEEPEST = 3;

const isPlain = (value: unknown): value is object =>
  isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** The services themselves, then their members, then the members of the plain objects among those. */
function* levelsOf(services: unknown): Generator<[path: string, value: unknown][]> {
  let level: [string, unknown][] = [["services", services]];
  for (let depth = 0; depth <= DEEPEST && level.length; depth++) {
    yield level;
    level = level
      .filter(([, value]) => (depth ? isPlain(value) : isRecord(value)))
      .flatMap(([path, value]) =>
        Object.entries(value as object).map(([key, member]): [string, unknown] => [`${path}.${key}`, member]),
      );
  }
}

function heldBy(services: unknown, owner: Class, method: string): object | undefined {
  const tests = [
    (value: object): boolean => value.constructor === owner,
    (value: object): boolean => value instanceof owner,
    // A host app that lends its services has its own copy of the class.
    (value: object): boolean =>
      value.constructor?.name === owner.name && typeof Reflect.get(value, method) === "function",
  ];
  for (const level of levelsOf(services)) {
    for (const test of tests) {
      const found = level.filter(([, value]) => isRecord(value) && test(value));
      if (new Set(found.map(([, value]) => value)).size > 1) {
        const paths = found.map(([path]) => path).join(" and ");
        throw new Error(
          `${paths} are each a ${owner.name}, and its tools can use only one. Put the others in an object of their own.`,
        );
      }
      if (found[0]) return found[0][1] as object;
    }
  }
  return undefined;
}

/** The one instance of each class that has tools. */
export class Instances {
  readonly #byClass = new Map<Class, object>();

  /** The one that the services hold, or else a new one. */
  of(
    owner: Class,
    { method = "", needsInstance }: { method?: string; needsInstance?: boolean },
    services?: unknown,
  ): object {
    const instance =
      this.#byClass.get(owner) ?? heldBy(services, owner, method) ?? (needsInstance ? undefined : new owner());
    if (!instance) {
      throw new Error(
        `${owner.name} cannot be constructed with no arguments, and the services hold no instance of it. Return one from services.ts.`,
      );
    }
    this.#byClass.set(owner, instance);
    return instance;
  }
}
