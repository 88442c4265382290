import { AgentfoldError } from "../core/errors.ts";
import type { Log } from "../core/run.ts";
import { toJson } from "./to-json.ts";

const LEVELS = ["debug", "info", "warn", "error", "silent"];

const toStandardError = (line: string): void => void process.stderr.write(`${line}\n`);

/** Writes one JSON object a line. */
export function createLog(threshold: string, mask: (text: string) => string, write = toStandardError): Log {
  const lowest = LEVELS.indexOf(threshold.toLowerCase());
  if (lowest < 0) throw new AgentfoldError("invalid-setting", `AGENTFOLD_LOG must be one of ${LEVELS.join(", ")}.`);
  const at = (level: keyof Log): Log[keyof Log] => {
    if (LEVELS.indexOf(level) < lowest) return () => {};
    return (message, fields) => {
      const line = JSON.stringify(toJson({ time: new Date().toISOString(), level, message, ...fields }));
      write(mask(line));
    };
  };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

export function withFields(log: Log, fixed: Record<string, unknown>): Log {
  const at =
    (level: keyof Log): Log[keyof Log] =>
    (message, fields) =>
      log[level](message, { ...fields, ...fixed });
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** Where an error was thrown, without its message, which may quote what a user wrote. */
export const framesOf = (error: unknown): string[] =>
  (error instanceof Error ? (error.stack ?? "") : "")
    .split("\n")
    .filter((line) => line.startsWith("    at "))
    .map((line) => line.trim());
