import type { Log } from "../api/run.ts";
import { AgentfoldError } from "../errors/error.ts";
import { toJson } from "../json/to-json.ts";
import { shorten } from "../text/shorten.ts";

export { framesOf } from "../errors/frames.ts";

const LEVELS = ["debug", "info", "warn", "error", "silent"];
const LONGEST_MESSAGE = 100_000;
const MOST_FIELD_BYTES = 1024 * 1024;

const toStandardError = (line: string): void => void process.stderr.write(`${line}\n`);

function eachLevel(at: (level: keyof Log) => Log[keyof Log]): Log {
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** A line of the log is not worth failing for, or filling the heap. */
function fieldsAsJson(fields: object | undefined, mask?: (text: string) => string): Record<string, unknown> {
  try {
    return toJson({ ...fields }, mask, MOST_FIELD_BYTES) as Record<string, unknown>;
  } catch {
    return { fields: "[too large or unreadable]" };
  }
}

/** Writes one JSON object a line. */
export function createLog(threshold: string, mask: (text: string) => string, write = toStandardError): Log {
  const lowest = LEVELS.indexOf(threshold.toLowerCase());
  if (lowest < 0) throw new AgentfoldError("invalid-setting", `AGENTFOLD_LOG must be one of ${LEVELS.join(", ")}.`);
  return eachLevel((level) => {
    if (LEVELS.indexOf(level) < lowest) return () => {};
    return (message, fields) => {
      const said = typeof message === "string" ? shorten(message, LONGEST_MESSAGE) : fieldsAsJson({ message }).message;
      write(mask(JSON.stringify({ time: new Date().toISOString(), level, message: said, ...fieldsAsJson(fields) })));
    };
  });
}

export function withFields(log: Log, fixed: Record<string, unknown>): Log {
  return eachLevel((level) => (message, fields) => log[level](message, { ...fields, ...fixed }));
}

export function withMask(log: Log, mask: (text: string) => string): Log {
  return eachLevel((level) => (message, fields) => {
    log[level](mask(String(message)), fieldsAsJson(fields, mask));
  });
}
