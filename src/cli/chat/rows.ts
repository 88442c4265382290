// What things look like. Every text from a person, a model or a tool passes `printable` here.
import { Markdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { CallStatus, FileInfo } from "../../core/api/run.ts";
import { printable } from "../../core/text/terminal.ts";
import { accent, bad, bold, dim, good, MARKDOWN_THEME, oneLine, type Paint, plain, warning } from "./style.ts";

export interface ShownCall {
  name: string;
  arguments?: unknown;
  /** The subagent that made the call. */
  agent?: string;
  parentCallId?: string;
  status?: CallStatus;
  result?: unknown;
  progress?: string;
}

const RESULT_ROWS = 3;

const STATUS_MARKS: Record<CallStatus, [mark: string, paint: Paint]> = {
  pending: ["○", dim],
  ok: ["✓", good],
  error: ["✗", bad],
  rejected: ["⊘", warning],
  unknown: ["?", warning],
};

/** With `mark` before the first row, and the others indented to match. */
export function textRows(text: string, width: number, paint: Paint = plain, mark = ""): string[] {
  const indent = visibleWidth(mark);
  return wrapTextWithAnsi(printable(text).replaceAll("\t", "    "), width - indent).map(
    (row, index) => (index ? " ".repeat(indent) : mark) + paint(row),
  );
}

export function markdownRows(text: string, width: number): readonly string[] {
  try {
    return new Markdown(printable(text), 0, 0, MARKDOWN_THEME, undefined, { renderLatex: false }).render(width);
  } catch (error) {
    // The parser recurses once for each level of nesting.
    if (!(error instanceof RangeError)) throw error;
    return textRows(text, width);
  }
}

const sizeOf = (bytes: number): string => (bytes < 1000 ? `${bytes} B` : `${Math.round(bytes / 1000)} kB`);

export const fileRows = ({ name, size }: Pick<FileInfo, "name" | "size">, width: number, hint = ""): string[] =>
  textRows(`${name} (${sizeOf(size)})${hint}`, width, dim, dim("  + "));

export const messageRows = (text: string, width: number): string[] => textRows(text, width, bold, accent("› "));

function describeArguments(args: unknown): string {
  const pairs = Object.entries(args ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return oneLine(pairs.join(", "));
}

/** `spinner` stands for the mark of a call that is under way. */
export function callRows(call: ShownCall, width: number, spinner?: string): string[] {
  const { agent, name, status = "pending", result, progress } = call;
  const [mark, paint] = STATUS_MARKS[status];
  const indent = call.parentCallId ? "  " : "";
  const title = `${agent ? dim(`${oneLine(agent)} › `) : ""}${bold(oneLine(name))}`;
  const head = `${indent}${spinner ?? paint(mark)} ${title} ${dim(describeArguments(call.arguments))}`;
  const detail = typeof result === "string" ? result : (JSON.stringify(result ?? undefined) ?? progress ?? "");
  const start = detail
    .slice(0, width * (RESULT_ROWS + 1))
    .toWellFormed()
    .trim();
  const rows = start ? textRows(start, width, status === "error" ? bad : dim, dim(`${indent}  └ `)) : [];
  const more = rows.length > RESULT_ROWS ? [dim(`${indent}    … ${detail.length} characters in all`)] : [];
  return [head, ...rows.slice(0, RESULT_ROWS), ...more].map((row) => truncateToWidth(row, width, "…"));
}
