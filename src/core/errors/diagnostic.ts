import type { ErrorCode } from "./codes/all.ts";

export interface Diagnostic {
  severity: "error" | "warning";
  code: ErrorCode;
  message: string;
  /** From the project root, with forward slashes. */
  file: string;
  line: number;
  column?: number;
}

const diagnosticOf =
  (severity: Diagnostic["severity"]) =>
  (file: string, code: ErrorCode, message: string, line = 1): Diagnostic => ({ severity, code, message, file, line });

export const errorIn = /* @__PURE__ */ diagnosticOf("error");
export const warningIn = /* @__PURE__ */ diagnosticOf("warning");

export const errorsAmong = (diagnostics: Diagnostic[]): Diagnostic[] =>
  diagnostics.filter(({ severity }) => severity === "error");

export const hasErrors = (diagnostics: Diagnostic[]): boolean => errorsAmong(diagnostics).length > 0;

/** What `GET /api/dev` answers. */
export interface DevStatus {
  /** Counts the builds that have gone live. */
  build: number;
  /** False while the files on disk are not what is being served. */
  ok: boolean;
  diagnostics: Diagnostic[];
}
