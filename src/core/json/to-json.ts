const DEEPEST = 200;

/** Any value as plain JSON data. `clean` sees every string. */
export function toJson(value: unknown, clean: (text: string) => string = (text) => text): unknown {
  const ancestors = new Set<object>();

  function convert(item: unknown): unknown {
    switch (typeof item) {
      case "string":
        return clean(item).toWellFormed();
      case "number":
        return Number.isFinite(item) ? item : String(item);
      case "bigint":
        return String(item);
      case "boolean":
        return item;
      case "object": {
        if (item === null) return null;
        if (ancestors.has(item)) return "[circular]";
        if (ancestors.size >= DEEPEST) return "[too deep]";
        ancestors.add(item);
        const converted = convertObject(item);
        ancestors.delete(item);
        return converted;
      }
      default:
        return undefined;
    }
  }

  function convertEntries(entries: [unknown, unknown][]): unknown {
    const converted = entries.map(([key, item]) => [clean(String(key)).toWellFormed(), convert(item)]);
    return Object.fromEntries(converted.filter(([, item]) => item !== undefined));
  }

  function convertObject(item: object): unknown {
    if (item instanceof Uint8Array || item instanceof ArrayBuffer) return `[${item.byteLength} bytes of binary data]`;
    // Before toJSON: the errors of HTTP clients carry their whole request, credentials included.
    if (item instanceof Error) return convert({ name: item.name, message: item.message });
    if ("toJSON" in item && typeof item.toJSON === "function") return convert(item.toJSON());
    if (item instanceof RegExp) return String(item);
    if (item instanceof Map && ![...item.keys()].some((key) => typeof key === "object")) {
      return convertEntries([...item]);
    }
    if (Symbol.iterator in item) return Array.from(item as Iterable<unknown>, (member) => convert(member) ?? null);
    return convertEntries(Object.entries(item));
  }

  return convert(value) ?? null;
}

/** Whether JSON data is nested more than `levels` deep. */
export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}
