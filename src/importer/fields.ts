import { isRecord } from "../core/json/json-schema.ts";
import { COMPUTED, isComputed } from "./boxlang/constant.ts";

/** Adds a line about the file at hand to the report. It never quotes a value, which may be a secret. */
export type Note = (message: string, line?: number) => void;

export type Values = Record<string, unknown>;

export const withoutUndefined = (values: Values): Values =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));

/** Maps deeply and everything else whole, whatever the case of the keys. */
export function merged(base: Values, override: Values): Values {
  const entries = new Map(Object.entries(base).map((entry) => [entry[0].toLowerCase(), entry]));
  for (const [key, value] of Object.entries(override)) {
    const [name = key, old] = entries.get(key.toLowerCase()) ?? [];
    entries.set(key.toLowerCase(), [name, isRecord(old) && isRecord(value) ? merged(old, value) : value]);
  }
  return Object.fromEntries(entries.values());
}

/** A struct whose keys ignore case. It knows which were never taken, so that none is dropped in silence. */
export class Fields {
  readonly note: Note;
  readonly #left: Map<string, [string, unknown]>;
  readonly #path: string;

  constructor(value: unknown, note: Note, path = "") {
    this.note = note;
    this.#path = path && `${path}.`;
    this.#left = new Map(Object.entries(isRecord(value) ? value : {}).map((entry) => [entry[0].toLowerCase(), entry]));
    if (value === COMPUTED) this.#reportComputed(path);
  }

  get keys(): string[] {
    return [...this.#left.values()].map(([key]) => key);
  }

  /** The value, which may have computed parts. */
  raw(key: string): unknown {
    const [, value] = this.#left.get(key.toLowerCase()) ?? [];
    this.#left.delete(key.toLowerCase());
    return value ?? undefined;
  }

  take(key: string): unknown {
    const value = this.raw(key);
    return isComputed(value) ? this.#reportComputed(this.#path + key) : value;
  }

  text(key: string): string | undefined {
    const value = this.take(key);
    if (typeof value !== "object") return value === undefined ? undefined : String(value);
    return void this.note(`"${this.#path}${key}" is not text, so it is left out.`);
  }

  list(key: string): unknown[] {
    const value = this.raw(key);
    return value === COMPUTED ? (this.#reportComputed(this.#path + key) ?? []) : [value ?? []].flat();
  }

  group(key: string): Fields {
    return new Fields(this.raw(key), this.note, this.#path + key);
  }

  /** `advice` is by lower-case key. */
  reportRest(advice: Record<string, string> = {}): void {
    for (const [lower, [key]] of this.#left)
      this.note(`"${this.#path}${key}" has no counterpart.${Object.hasOwn(advice, lower) ? ` ${advice[lower]}` : ""}`);
    this.#left.clear();
  }

  #reportComputed(path: string): undefined {
    return void this.note(`"${path}" is computed by code, so it is left out. Set it by hand.`);
  }
}
