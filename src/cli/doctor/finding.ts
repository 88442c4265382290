import { messageOf } from "../../core/errors/error.ts";

export interface Finding {
  check:
    | "node"
    | "build"
    | "code"
    | "variables"
    | "settings"
    | "model"
    | "store"
    | "access"
    | "provider"
    | "sandbox"
    | "mcp"
    | "api"
    | "workflows";
  status: "ok" | "warning" | "error";
  message: string;
  /** Absent only if all is well. */
  fix?: string;
}

// Our messages end by saying what to do.
const REMEDY =
  /(?<=[.?]) (?=(?:Add|Check|Choose|Copy|Correct|Free|Install|Keep|Move|Raise|Remove|Rename|Restore|Run|Say|Set|Unset|Upgrade|Use|Write)\b)/;

export const fine = (check: Finding["check"], message: string): Finding => ({ check, status: "ok", message });

export const doubtful = (check: Finding["check"], message: string, fix: string): Finding => ({
  check,
  status: "warning",
  message,
  fix,
});

/** `otherwise` is the fix if the error names none. */
export function faulty(check: Finding["check"], error: unknown, otherwise: string, subject = ""): Finding {
  const [message, ...remedies] = messageOf(error).split(REMEDY);
  return { check, status: "error", message: subject + message, fix: remedies.join(" ") || otherwise };
}
