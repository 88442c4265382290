import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../core/json/json-schema.ts";

export type Class = new () => object;

const DEEPEST = 3;

const isPlain = (value: unknown): value is object =>
  isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** A getter that makes a service on first use may fail for want of something that no tool needs. */
function memberOf(holder: object, key: string): unknown {
  try {
    return Reflect.get(holder, key);
  } catch {
    return undefined;
  }
}

/** A host app that lends its services has its own copy of the class. A name alone may be an SDK's, such as `Redis`. */
function isOfCopy(value: object, owner: Class, method: string): boolean {
  const members = Object.getOwnPropertyNames(owner.prototype);
  for (let prototype = Object.getPrototypeOf(value); prototype; prototype = Object.getPrototypeOf(prototype)) {
    if (prototype.constructor?.name !== owner.name) continue;
    if (isDeepStrictEqual(Object.getOwnPropertyNames(prototype), members)) return method in value;
  }
  return false;
}

/** The services themselves, then their members, then the members of the plain objects among those. */
function* levelsOf(services: unknown): Generator<[path: string, value: unknown][]> {
  let level: [string, unknown][] = [["services", services]];
  for (let depth = 0; depth <= DEEPEST && level.length; depth++) {
    yield level;
    level = level
      .filter(([, value]) => (depth ? isPlain(value) : isRecord(value)))
      .flatMap(([path, value]) =>
        Object.keys(value as object).map((key): [string, unknown] => [
          `${path}.${key}`,
          memberOf(value as object, key),
        ]),
      );
  }
}

function heldBy(services: unknown, owner: Class, method: string): object | undefined {
  const tests = [
    (value: object): boolean => value.constructor === owner,
    (value: object): boolean => value instanceof owner,
    (value: object): boolean => isOfCopy(value, owner, method),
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
