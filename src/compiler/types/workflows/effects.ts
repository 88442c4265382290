// The effects that are known by name. The checker has no types for Node or the web, and none of these need give a promise.

export type Effect = "clock" | "random" | "timer" | "environment" | "io";

const IO_MODULES =
  "fs|child_process|net|http2?|https|dns|dgram|tls|readline|worker_threads|cluster|sqlite|better-sqlite3";

/** The first match counts. A name is a path from a global or a module, such as `fs.readFileSync`. */
const EFFECTS: [RegExp, Effect | undefined][] = [
  [/^(Date\.now|Temporal\.Now|performance|perf_hooks|process\.(hrtime|uptime)|luxon\.DateTime\.now)\b/, "clock"],
  [
    /^(Math\.random$|crypto\.(webcrypto\.)?(random|getRandom|generate)|uuid\.v[1467]$|nanoid\.nanoid$|ulid\.ulid$)/,
    "random",
  ],
  [/^(set(Timeout|Interval|Immediate)|timers|process\.nextTick|AbortSignal\.timeout|Atomics\.wait(Async)?)\b/, "timer"],
  [
    /^(os\.(EOL|constants)|process\.(platform|arch|version|execPath)|fs\.constants|net\.(isIP|BlockList)|http\.(STATUS_CODES|METHODS))/,
    undefined,
  ],
  [/^(process\.(env|argv|pid|cwd)\b|os\.)/, "environment"],
  [new RegExp(`^(${IO_MODULES}|process|fetch|WebSocket|EventSource)($|[./(])`), "io"],
];

/** These read the clock when they are given no time. */
const NOW_BY_DEFAULT =
  /^(Date|dayjs|moment|(dayjs|moment)\.utc|luxon\.DateTime\.(local|utc)|Intl\.DateTimeFormat\(\)\.format\w*)$/;

export function effectOfCall(name: string, argumentCount: number): Effect | undefined {
  if (!argumentCount && NOW_BY_DEFAULT.test(name)) return "clock";
  return EFFECTS.find(([pattern]) => pattern.test(name))?.[1];
}

/** Whether just reading this is an effect. */
export const isEnvironment = (name: string): boolean => /^process\.(env|argv|pid)$/.test(name);

/** Whether a call gives something that has its maker's effects, as a connection does, and not mere data. */
export const givesHandle = (name: string): boolean =>
  /\.(create[A-Z]\w*|connect|prepare|DateTimeFormat)$/.test(name) && !name.startsWith("crypto.");
