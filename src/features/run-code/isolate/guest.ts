// Runs inside the isolate, before the program, and gives it its globals.
import type { Request } from "./messages.ts";

/** The thread's one function. */
type Host = (what: string, json: string) => string;

interface Waiting {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  /** Made at the call, so that it has the call's line. Absent for a timer. */
  error?: Error;
}

const scope = globalThis as unknown as Record<string, unknown>;
const host = scope.host as Host;
const { stringify, parse } = JSON;
const waiting = new Map<number, Waiting>();
let [lastId, openCalls] = [0, 0];
let outcome: { result: unknown } | { error: unknown } | undefined;

function asData(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return `${value}`;
  if (value instanceof Promise) throw new TypeError("A value is still a promise. Await it first.");
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  return value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
}

const help = (name: string, ...given: unknown[]): never => parse(host(name, stringify(given, asData))) as never;

function request(of: Request["of"], name: string, args: unknown): Promise<unknown> {
  const error = of === "timer" ? undefined : new Error();
  return new Promise((resolve, reject) => {
    host(
      "request",
      `{"id":${lastId + 1},"of":"${of}","name":${stringify(name)},"arguments":${stringify(args, asData) ?? null}}`,
    );
    waiting.set(++lastId, { resolve, reject, error });
    if (error) openCalls++;
  });
}

function shown(value: unknown): string {
  try {
    return typeof value === "object" && !(value instanceof Error) ? stringify(value, asData) : String(value);
  } catch {
    return String(value);
  }
}

function describe(error: unknown): string {
  const line = /\bprogram:(\d+)/.exec(String(Object(error).stack))?.[1];
  return `${line ? `Line ${line}: ` : ""}${shown(error)}`;
}

const log = (...values: unknown[]): void => void host("log", values.map(shown).join(" "));

function lacking(name: string, advice: string): void {
  const refuse = (): never => {
    throw new ReferenceError(`A program has no ${name}. ${advice}`);
  };
  scope[name] = new Proxy(Object, { get: refuse, apply: refuse, construct: refuse });
}

for (const name of ["fetch", "XMLHttpRequest", "WebSocket"])
  lacking(name, "It reaches the outside only through tools.");
for (const name of ["require", "process"]) lacking(name, "Use tools, files, parseCsv and toCsv.");
lacking("Buffer", "Use TextEncoder, TextDecoder, atob and btoa.");
lacking("setInterval", "Use a loop with setTimeout.");

const ADDRESS_CLASSES = ["URL", "URLSearchParams"];
for (const name of ADDRESS_CLASSES)
  Object.defineProperty(scope, name, {
    configurable: true,
    get() {
      for (const each of ADDRESS_CLASSES) delete scope[each];
      // It looks into these, to learn where it runs.
      const { process, fetch } = scope;
      Object.assign(scope, { process: undefined, fetch: undefined });
      host("loadUrl", "");
      Object.assign(scope, { process, fetch });
      return scope[name];
    },
  });

/** Callable with and without `new`, as the real ones are. */
const formatter = (make: (...given: unknown[]) => object): unknown =>
  new Proxy(Object, { apply: (_, __, given) => make(...given), construct: (_, given) => make(...given) });

const timers = new Set<number>();

delete scope.host;
Object.assign(scope, {
  tools: new Proxy(
    {},
    // Awaiting or logging `tools` itself must make no call.
    {
      get: (_, name) =>
        typeof name === "symbol" || name === "then" || name === "toJSON"
          ? undefined
          : (args: unknown = {}) => request("tools", name, args),
    },
  ),
  files: {
    read: (path: unknown) => request("files", "read_file", { path }),
    write: (path: unknown, content: unknown) => request("files", "write_file", { path, content }),
    list: (path: unknown) => request("files", "search_files", { path }),
  },
  console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
  parseCsv(text: unknown, separator?: unknown): object[] {
    if (typeof text !== "string") throw new TypeError("parseCsv takes text. Await files.read() first.");
    const { fields, rows }: { fields: string[]; rows: unknown[] } = parse(
      host("parseCsv", (typeof separator === "string" ? separator.charAt(0) || " " : " ") + text),
    );
    // In place, so that a large file is not held twice.
    for (const [at, cells] of rows.entries()) {
      const row: Record<string, string> = {};
      for (let index = 0; index < fields.length; index++)
        row[fields[index] as string] = (cells as string[])[index] ?? "";
      rows[at] = row;
    }
    return rows as object[];
  },
  toCsv: (rows: unknown) => help("toCsv", rows),
  setTimeout(callback: (...given: unknown[]) => void, ms = 0, ...given: unknown[]): number {
    const elapsed = request("timer", "sleep", { ms });
    const id = lastId;
    timers.add(id);
    elapsed.then(() => timers.delete(id) && callback(...given));
    return id;
  },
  clearTimeout: (id: number) => void timers.delete(id),
  crypto: {
    randomUUID: () =>
      "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => Math.floor(Math.random() * 16).toString(16)),
  },
  Intl: {
    NumberFormat: formatter((...given) => ({ format: (value: unknown) => help("number", value, ...given) })),
    DateTimeFormat: formatter((...given) => ({
      format: (date = Date.now()) => help("dateFormat", Number(date), ...given),
    })),
    Collator: formatter((...given) => ({
      compare: (a: unknown, b: unknown) => help("compare", `${a}`, `${b}`, ...given),
    })),
  },
  /** The thread takes this away before the program starts. */
  control: {
    run(program: () => Promise<unknown>): void {
      const end = (how: typeof outcome): void => {
        outcome = how;
        host("ended", "");
      };
      program().then(
        (result) => end({ result }),
        (error: unknown) => end({ error }),
      );
    },
    /** The id, a space, 1 for an error or else 0, and the JSON. One string is the cheapest thing to pass in. */
    settle(order: string): void {
      const space = order.indexOf(" ");
      const id = Number(order.slice(0, space));
      const value = parse(order.slice(space + 2));
      const { resolve, reject, error } = waiting.get(id) as Waiting;
      waiting.delete(id);
      if (error) openCalls--;
      if (order[space + 1] === "1") reject(Object.assign(error ?? new Error(), { name: "ToolError" }, value));
      else resolve(value);
    },
    describe,
    /** As in Node, calls that were not awaited keep a program going. Timers do not, unless it waits for them. */
    ending(): string | undefined {
      if (outcome && "error" in outcome) return stringify({ error: describe(outcome.error) });
      try {
        return outcome && !openCalls ? stringify({ result: outcome.result ?? null }, asData) : undefined;
      } catch (error) {
        return stringify({ error: `Its result cannot be turned into JSON: ${shown(error)}` });
      }
    },
  },
});

function replace(prototype: object, name: string, value: (this: never, ...given: unknown[]) => unknown): void {
  Object.defineProperty(prototype, name, { value });
}

// The isolate's own take no notice of a locale, and sort by code point.
replace(Number.prototype, "toLocaleString", function (this: number, ...given) {
  return help("number", `${this}`, ...given);
});
replace(String.prototype, "localeCompare", function (this: string, other, ...given) {
  return help("compare", `${this}`, `${other}`, ...given);
});
for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"])
  replace(Date.prototype, method, function (this: Date, ...given) {
    return help("date", method, this.getTime(), ...given);
  });
