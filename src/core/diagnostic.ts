export interface Diagnostic {
  severity: "error" | "warning";
  code: string;
  message: string;
  /** From the project root, with forward slashes. */
  file: string;
  line: number;
  column?: number;
}

export const hasErrors = (diagnostics: Diagnostic[]): boolean =>
  diagnostics.some(({ severity }) => severity === "error");
