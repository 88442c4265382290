import type { Log } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { toJson } from "../../core/json/to-json.ts";

const LEVELS = ["debug", "info", "warn", "error", "silent"];

const toStandardError = (line: string): void => void process.stderr.write(`${line}\n`);

function eachLevel(at: (level: keyof Log) => Log[keyof Log]): Log {
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** Writes one JSON object a line. */
export function createLog(threshold: string, mask: (text: string) => string, write = toStandardError): Log {
  const lowest = LEVELS.indexOf(threshold.toLowerCase());
  if (lowest < 0) throw new AgentfoldError("invalid-setting", `AGENTFOLD_LOG must be one of ${LEVELS.join(", ")}.`);
  return eachLevel((level) => {
    if (LEVELS.indexOf(level) < lowest) return () => {};
    return (message, fields) => {
      const line = JSON.stringify(toJson({ time: new Date().toISOString(), level, message, ...fields }));
      write(mask(line));
    };
  });
}

export function withFields(log: Log, fixed: Record<string, unknown>): Log {
  return eachLevel((level) => (message, fields) => log[level](message, { ...fields, ...fixed }));
}

export function withMask(log: Log, mask: (text: string) => string): Log {
  return eachLevel((level) => (message, fields) => {
    log[level](mask(String(message)), toJson(fields ?? {}, mask) as Record<string, unknown>);
  });
}

/** Where an error was thrown, without its message, which may quote what a user wrote. */
export const framesOf = (error: unknown): string[] =>
  (error instanceof Error ? (error.stack ?? "") : "")
    .split("\n")
    .filter((line) => line.startsWith("    at "))
    .map((line) => line.trim());
