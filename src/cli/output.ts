import { formatDiagnostics } from "../compiler/project/report.ts";
import type { Diagnostic } from "../core/errors/diagnostic.ts";
import { endProcess } from "../core/system/end-process.ts";
import { printable } from "../core/text/terminal.ts";

const writeResult = process.stdout.write.bind(process.stdout);

/** For drawing on a terminal. The caller answers for what the text holds. */
export const writeVerbatim = (text: string): void => void writeResult(text);

/** From now on only results reach standard output, whatever a tool prints. */
export function reserveStandardOutput(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export const write = (text: string): void => void writeResult(printable(text));
export const print = (text: string): void => write(`${text}\n`);
export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));
export const tell = (text: string): void => void process.stderr.write(`${printable(text)}\n`);

/** Takes the next text only when the last has gone out. */
export async function writeAll(texts: AsyncIterable<string>): Promise<void> {
  for await (const text of texts) await new Promise((resolve) => writeResult(printable(text), resolve));
}

type Styled = string | readonly [style: "bold" | "dim" | "green" | "red", text: string];

/** In colour if standard output is a terminal that takes it. */
export function printStyled(...parts: Styled[]): void {
  const { styleText } = process.getBuiltinModule("node:util");
  const hasColours = process.stdout.isTTY && process.stdout.hasColors();
  const paint = (part: Styled): string =>
    typeof part === "string"
      ? printable(part)
      : hasColours
        ? styleText(part[0], printable(part[1]))
        : printable(part[1]);
  writeResult(`${parts.map(paint).join("")}\n`);
}

export const indented = (text: string, spaces: number): string => text.replace(/^(?=.)/gm, " ".repeat(spaces));

export function tellDiagnostics(root: string, diagnostics: Diagnostic[]): void {
  if (diagnostics.length) tell(`${formatDiagnostics(root, diagnostics)}\n`);
}

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map((cell) => printable(cell.replace(/[\t\r\n]+/g, " "))));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  );
  for (const row of cells)
    print(row.map((cell, column) => (column < row.length - 1 ? cell.padEnd(widths[column] ?? 0) : cell)).join("  "));
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Exits once everything is written, without waiting for timers or sockets that a tool left open. */
export async function exit(status: number): Promise<never> {
  await Promise.all(
    [writeResult, process.stderr.write.bind(process.stderr)].map((send) => new Promise((resolve) => send("", resolve))),
  );
  return endProcess(Number(process.exitCode) || status);
}
