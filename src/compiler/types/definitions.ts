import type { Type } from "typescript/sync";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { Unsendable } from "./problem.ts";

/** A type whose schema is longer than this is written once, in `$defs`, when it is used again. */
const LONGEST_REPEATED = 1500;

/** The types that have been read, so that none is read twice and one that holds itself refers to itself. */
export class Definitions {
  readonly schemas: Record<string, JsonSchema> = {};
  readonly #open = new Set<string>();
  readonly #done = new Map<string, JsonSchema>();
  readonly #names = new Map<string, string>();
  readonly #unsendable = new Map<string, Unsendable>();

  get depth(): number {
    return this.#open.size;
  }

  /** How many types have been begun. */
  count = 0;

  /** `key` tells apart the ways in which one type can be read. Without `isShared`, only recursion reuses the result. */
  of(type: Type, key: string, isShared: boolean, read: () => JsonSchema): JsonSchema {
    if (this.#open.has(key) || this.#names.has(key)) return this.#reference(type, key);
    const known = this.#done.get(key);
    if (known) return JSON.stringify(known).length > LONGEST_REPEATED ? this.#define(type, key, known) : known;
    if (this.#unsendable.has(key)) throw this.#unsendable.get(key);
    const [done, names] = [this.#done.size, this.#names.size];
    this.#open.add(key);
    this.count++;
    try {
      const schema = read();
      if (isShared) this.#done.set(key, schema);
      return this.#names.has(key) ? this.#define(type, key, schema) : schema;
    } catch (error) {
      if (error instanceof Unsendable) this.#unsendable.set(key, error);
      if (this.#names.has(key)) this.#forgetSince(done, names);
      throw error;
    } finally {
      this.#open.delete(key);
    }
  }

  /** What was read inside a type that is given up may refer to it. */
  #forgetSince(done: number, names: number): void {
    for (const key of [...this.#done.keys()].slice(done)) this.#done.delete(key);
    for (const [key, name] of [...this.#names].slice(names)) {
      this.#names.delete(key);
      delete this.schemas[name];
    }
  }

  #reference(type: Type, key: string): JsonSchema {
    if (!this.#names.has(key)) {
      const base =
        (type.getAliasSymbol() ?? type.getSymbol())?.name.replace(/^\W*_*type$|^__object$|\W/g, "") || "Type";
      const taken = new Set(this.#names.values());
      let name = base;
      for (let count = 2; taken.has(name); count++) name = `${base}${count}`;
      this.#names.set(key, name);
    }
    return { $ref: `#/$defs/${this.#names.get(key)}` };
  }

  #define(type: Type, key: string, schema: JsonSchema): JsonSchema {
    const reference = this.#reference(type, key);
    this.schemas[this.#names.get(key) as string] = schema;
    return reference;
  }
}
