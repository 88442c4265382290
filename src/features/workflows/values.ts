// A value is stored as plain JSON, which people and hooks can read, beside the types that JSON has lost.
import { isRecord } from "../../core/json/json-schema.ts";
import { withoutCallbacks } from "./callback-token.ts";

/** Mirrors the value, but only where there is something to say. */
interface Types {
  is?: string;
  /** The text with its callback addresses, which the JSON has masked. */
  real?: string;
  /** A map's, in order, where its JSON is an object. */
  keys?: (string | number)[];
  of?: Record<string, Types>;
}

export interface Flat {
  plain: unknown;
  types?: Types;
}

const DEEPEST = 100;
/** As for any result, a limit in bytes also allows only so many values. */
const BYTES_A_VALUE = 16;

const bytesOf = (item: ArrayBuffer | ArrayBufferView): Buffer =>
  item instanceof ArrayBuffer ? Buffer.from(item) : Buffer.from(item.buffer, item.byteOffset, item.byteLength);

const nameOfBytes = (item: object): string =>
  Buffer.isBuffer(item) ? "Buffer" : Reflect.get(item, Symbol.toStringTag);

function hasPlainKeys(map: Map<unknown, unknown>): map is Map<string | number, unknown> {
  const keys = [...map.keys()];
  const isPlain = (key: unknown): boolean => typeof key === "string" || Number.isSafeInteger(key);
  return keys.every(isPlain) && new Set(keys.map(String)).size === keys.length;
}

/** A result's type has its class's getters, such as a response's `ok`. One that gives an object could lead on without end. */
function gettersOf(item: object): [string, unknown][] {
  const found = new Map<string, unknown>();
  for (
    let owner = Object.getPrototypeOf(item);
    owner && Object.getPrototypeOf(owner);
    owner = Object.getPrototypeOf(owner)
  ) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      if (!get || found.has(name) || Object.hasOwn(item, name)) continue;
      try {
        found.set(name, get.call(item));
      } catch {
        // It has no value for this instance.
      }
    }
  }
  const isSimple = (value: unknown): boolean => Object(value) !== value || value instanceof Date;
  return [...found].filter(([, value]) => (Array.isArray(value) ? value.every(isSimple) : isSimple(value)));
}

/** `clean` sees all text, and may throw to refuse it. */
export function flatten(value: unknown, mostBytes: number, clean: (text: string) => string = String): Flat {
  const ancestors = new Set<object>();
  let valuesLeft = mostBytes / BYTES_A_VALUE;
  const cleanKey = (key: string | number): string | number => (typeof key === "string" ? clean(key) : key);

  function members(entries: Iterable<[string | number, unknown]>, isList: boolean, own?: Types): Flat {
    const plain: [string | number, unknown][] = [];
    const typed: [string | number, Types][] = [];
    for (const [key, item] of entries) {
      if (!isList && typeof item === "function") continue;
      const flat = visit(item);
      const name = cleanKey(key);
      if (isList || item !== undefined) plain.push([name, flat.plain]);
      if (flat.types) typed.push([name, flat.types]);
    }
    return {
      plain: isList ? plain.map(([, item]) => item) : Object.fromEntries(plain),
      types: typed.length ? { ...own, of: Object.fromEntries(typed) } : own,
    };
  }

  function text(given: string, is?: string): Flat {
    const { masked, real } = withoutCallbacks(given, clean);
    return { plain: masked, types: real || is ? { is, real } : undefined };
  }

  function object(item: object): Flat {
    if (Array.isArray(item)) return members(item.entries(), true);
    if (item instanceof Date) return { plain: item.toJSON(), types: { is: "Date" } };
    if (item instanceof URL) return text(item.href, "URL");
    if (item instanceof ArrayBuffer || ArrayBuffer.isView(item)) {
      if (item.byteLength > mostBytes)
        throw new Error(`It is too large: it is over ${mostBytes} bytes (limits.resultBytes).`);
      clean(bytesOf(item).toString("latin1"));
      return { plain: bytesOf(item).toString("base64"), types: { is: nameOfBytes(item) } };
    }
    if (item instanceof Set) return members([...item].entries(), true, { is: "Set" });
    if (item instanceof Map && hasPlainKeys(item))
      return members(item, false, { is: "Map", keys: [...item.keys()].map(cleanKey) });
    if (item instanceof Map) return members([...item].entries(), true, { is: "Map" });
    // Before toJSON: the errors of HTTP clients carry their whole request, credentials included.
    if (item instanceof Error) return visit({ name: item.name, message: item.message });
    if (item instanceof Promise) throw new Error("It holds a promise. Await that first.");
    if ("toJSON" in item && typeof item.toJSON === "function") return visit(item.toJSON());
    return members([...Object.entries(item), ...gettersOf(item)], false);
  }

  function visit(item: unknown): Flat {
    if (--valuesLeft < 0)
      throw new Error(
        `It is too large: it holds over ${Math.floor(mostBytes / BYTES_A_VALUE)} values (limits.resultBytes).`,
      );
    if (typeof item === "string") return text(item);
    if (typeof item === "bigint") return { plain: `${item}`, types: { is: "bigint" } };
    if (Object.is(item, -0)) return { plain: 0, types: { is: "-0" } };
    if (typeof item === "number" && !Number.isFinite(item)) return { plain: `${item}`, types: { is: "number" } };
    if (item === null || typeof item === "number" || typeof item === "boolean") return { plain: item };
    if (typeof item !== "object") return { plain: null, types: { is: "undefined" } };
    if (ancestors.has(item))
      throw new Error("It refers to itself, so it cannot be stored. Return only what is needed.");
    if (ancestors.size === DEEPEST) throw new Error(`It is nested more than ${DEEPEST} levels deep.`);
    ancestors.add(item);
    const flat = object(item);
    ancestors.delete(item);
    return flat;
  }

  return visit(value);
}

const memberOf = <Item>(record: Record<string, Item> | undefined, key: string | number): Item | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

function fromText(text: string, is: string | undefined): unknown {
  if (is === undefined) return text;
  if (is === "Date") return new Date(text);
  if (is === "URL") return URL.canParse(text) ? new URL(text) : text;
  if (is === "bigint") return /^-?\d+$/.test(text) ? BigInt(text) : text;
  if (is === "number") return Number(text);
  if (is !== "Buffer" && !/^(\w+Array|ArrayBuffer|DataView)$/.test(is)) return text;
  const bytes = Buffer.from(text, "base64");
  if (is === "Buffer") return bytes;
  const { buffer } = Uint8Array.from(bytes);
  return is === "ArrayBuffer" ? buffer : new (Reflect.get(globalThis, is))(buffer);
}

const realOf = (text: string, { real }: Types): string =>
  real !== undefined && withoutCallbacks(real).masked === text ? real : text;

/** A fresh copy of the value. Where a hook has changed the JSON, a type that no longer fits is passed over. */
export function restore(plain: unknown, types: Types = {}): unknown {
  const { is, keys, of } = types;
  if (typeof plain === "string") return fromText(realOf(plain, types), is);
  if (Array.isArray(plain)) {
    const items = plain.map((item, index) => restore(item, memberOf(of, index)));
    if (is === "Map" && items.every(Array.isArray)) return new Map(items as [unknown, unknown][]);
    return is === "Set" ? new Set(items) : items;
  }
  if (isRecord(plain)) {
    const member = (key: string | number): unknown => restore(memberOf(plain, key) ?? null, memberOf(of, key));
    const absent = Object.keys(of ?? {}).filter((key) => of?.[key]?.is === "undefined");
    const names = new Set([...Object.keys(plain), ...absent]);
    if (keys) return new Map(keys.filter((key) => names.has(String(key))).map((key) => [key, member(key)]));
    return Object.fromEntries([...names].map((key) => [key, member(key)]));
  }
  if (plain === null && is) return is === "Date" ? new Date(Number.NaN) : is === "undefined" ? undefined : null;
  return plain === 0 && is === "-0" ? -0 : plain;
}

/** The same JSON, with its callback addresses put back. */
export function withCallbacks(plain: unknown, types: Types | undefined): unknown {
  if (!types) return plain;
  if (typeof plain === "string") return realOf(plain, types);
  if (Array.isArray(plain)) return plain.map((item, index) => withCallbacks(item, memberOf(types.of, index)));
  if (!isRecord(plain)) return plain;
  return Object.fromEntries(
    Object.entries(plain).map(([key, item]) => [key, withCallbacks(item, memberOf(types.of, key))]),
  );
}
