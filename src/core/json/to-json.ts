import { AgentfoldError } from "../errors/error.ts";

const DEEPEST = 200;
/** A parsed value takes far more memory than its text, so a limit in bytes also allows only so many values. */
const BYTES_A_VALUE = 16;
/** A shared object with fewer values is converted again sooner than it is remembered. */
const WORTH_REMEMBERING = 64;
const MEASURED_AT_ONCE = 65_536;
const NEEDS_MEASURING = /[^ !#-[\]-~]/;

interface Converted {
  json: unknown;
  depth: number;
  bytes: number;
  values: number;
}

/**
 * Any value as plain JSON data. `clean` sees every string. Throws `too-large` as soon as the JSON would pass `mostBytes`.
 *
 * An object that leads into a cycle is written in full once. Where it is met again, it keeps its own fields and its
 * links become "[circular]": following every path through a few linked objects would fill any heap.
 */
export function toJson(
  value: unknown,
  clean: (text: string) => string = (text) => text,
  mostBytes = Infinity,
): unknown {
  const mostValues = Math.ceil(mostBytes / BYTES_A_VALUE);
  const ancestors = new Set<object>();
  let linked: Set<object> | undefined;
  let shared: Map<object, Converted> | undefined;
  let isRepeating = false;
  let cuts = 0;
  let bytes = 0;
  let values = 0;

  function count(moreBytes: number, moreValues = 0): void {
    bytes += moreBytes;
    values += moreValues;
    if (bytes > mostBytes) throw new AgentfoldError("too-large", `it is over ${mostBytes} bytes as JSON`);
    if (values > mostValues) throw new AgentfoldError("too-large", `it holds over ${mostValues} values`);
  }

  function convertText(given: string): string {
    // First by its length, so that a huge text is not even read.
    count(given.length + 2);
    const text = clean(given).toWellFormed();
    count(text.length - given.length);
    if (mostBytes === Infinity || !NEEDS_MEASURING.test(text)) return text;
    for (let at = 0; at < text.length; at += MEASURED_AT_ONCE) {
      const piece = text.slice(at, at + MEASURED_AT_ONCE);
      count(Buffer.byteLength(JSON.stringify(piece)) - piece.length - 2);
    }
    return text;
  }

  function convert(item: unknown): unknown {
    count(0, 1);
    if (typeof item === "string") return convertText(item);
    if (typeof item === "bigint" || (typeof item === "number" && !Number.isFinite(item))) return convertText(`${item}`);
    if (typeof item === "object" && item !== null) return convertOnce(item);
    if (item !== null && typeof item !== "number" && typeof item !== "boolean") return undefined;
    count(`${item}`.length);
    return item;
  }

  function cut(mark: string): string {
    cuts++;
    count(mark.length + 2);
    return mark;
  }

  function convertOnce(item: object): unknown {
    const isLinked = linked?.has(item) ?? false;
    if (ancestors.has(item) || (isLinked && isRepeating)) return cut("[circular]");
    const depth = ancestors.size;
    if (depth >= DEEPEST) return cut("[too deep]");
    const known = shared?.get(item);
    if (known && depth <= known.depth) {
      count(known.bytes, known.values);
      return known.json;
    }
    const cutsBefore = cuts;
    const bytesBefore = bytes;
    const valuesBefore = values;
    if (isLinked) isRepeating = true;
    ancestors.add(item);
    const json = convertObject(item);
    ancestors.delete(item);
    if (isLinked) isRepeating = false;
    if (cuts > cutsBefore) (linked ??= new Set()).add(item);
    else if (values - valuesBefore >= WORTH_REMEMBERING)
      (shared ??= new Map()).set(item, { json, depth, bytes: bytes - bytesBefore, values: values - valuesBefore });
    return json;
  }

  function convertMembers<Key>(keys: Iterable<Key>, read: (key: Key) => unknown): unknown {
    const entries: [string, unknown][] = [];
    for (const key of keys) {
      const member = convert(read(key));
      if (member !== undefined) entries.push([convertText(String(key)), member]);
    }
    count(Math.max(2, 1 + 2 * entries.length));
    return Object.fromEntries(entries);
  }

  function convertItems(items: Iterable<unknown>): unknown[] {
    const list: unknown[] = [];
    for (const item of items) list.push(convert(item) ?? (item === null ? null : convert(null)));
    count(Math.max(2, 1 + list.length));
    return list;
  }

  function convertObject(item: object): unknown {
    if (item instanceof Uint8Array || item instanceof ArrayBuffer)
      return convertText(`[${item.byteLength} bytes of binary data]`);
    // Before toJSON: the errors of HTTP clients carry their whole request, credentials included.
    if (item instanceof Error) return convert({ name: item.name, message: item.message });
    const standIn: unknown = "toJSON" in item && typeof item.toJSON === "function" ? item.toJSON() : item;
    if (standIn !== item) return convert(standIn);
    if (item instanceof RegExp) return convertText(String(item));
    if (item instanceof Map && !hasObjectKey(item)) return convertMembers(item.keys(), (key) => item.get(key));
    if (Symbol.iterator in item) return convertItems(item as Iterable<unknown>);
    return convertMembers(Object.keys(item), (key) => (item as Record<string, unknown>)[key]);
  }

  return convert(value) ?? null;
}

function hasObjectKey(map: Map<unknown, unknown>): boolean {
  for (const key of map.keys()) if (typeof key === "object") return true;
  return false;
}

/** Whether JSON data is nested more than `levels` deep. */
export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}
