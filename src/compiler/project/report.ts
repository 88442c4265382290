import fs from "node:fs";
import path from "node:path";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { isHidden, SOURCE_FILE } from "./files.ts";
import { mayHoldSecret } from "./literal-secrets.ts";

const WIDEST = 140;

function codeFrame(root: string, { file, line, column, code }: Diagnostic, withSecrets: Set<string>): string[] {
  const isShowable =
    (SOURCE_FILE.test(file) || /\.ya?ml$/i.test(file)) && !withSecrets.has(file) && !code.includes("link");
  try {
    const real = fs.realpathSync(path.resolve(root, file));
    if (!isShowable || isHidden(root, real)) return [];
    const text = new TextDecoder()
      .decode(fs.readFileSync(real))
      .split(/\r\n?|\n/)
      [line - 1]?.replaceAll("\t", " ");
    if (!text?.trim() || (code === "invalid-yaml" && mayHoldSecret(text))) return [];
    const offset = Math.max(0, (column ?? 0) - WIDEST + 40);
    const gutter = " ".repeat(String(line).length);
    const caret = column ? [`  ${gutter} | ${" ".repeat(column - 1 - offset)}^`] : [];
    return [`  ${line} | ${text.slice(offset, offset + WIDEST)}`, ...caret];
  } catch {
    return [];
  }
}

export function formatDiagnostics(root: string, diagnostics: Diagnostic[]): string {
  // A file that holds a secret is not quoted, lest the secret end up in a CI log.
  const withSecrets = new Set(diagnostics.filter(({ code }) => code === "literal-secret").map(({ file }) => file));
  const format = (diagnostic: Diagnostic): string => {
    const { file, line, severity, code, message } = diagnostic;
    return [
      `${file && `${file}:${line}: `}${severity} ${code}: ${message}`,
      ...codeFrame(root, diagnostic, withSecrets),
    ].join("\n");
  };
  return diagnostics.map(format).join("\n\n");
}

/** How a library speaks: the host app decides where these go. */
export function emitWarnings(warnings: Diagnostic[]): void {
  for (const { file, line, message, code } of warnings) process.emitWarning(`${file}:${line}: ${message}`, { code });
}

/** The folder has errors. The message lists them all. */
export class BuildError extends AgentfoldError {
  readonly diagnostics: Diagnostic[];

  constructor(root: string, diagnostics: Diagnostic[]) {
    super("build-failed", formatDiagnostics(root, diagnostics));
    this.diagnostics = diagnostics;
  }
}
