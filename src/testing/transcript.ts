import { printable } from "../core/terminal.ts";
import { type Entry, resultText, textOf } from "../runtime/log-entry.ts";

export interface Line {
  /** How many delegations deep. */
  depth: number;
  label: string;
  text: string;
}

/** A judge and the HTML report get more of a tool's result than a terminal does. */
const LONGEST = { result: 20_000, printed: 2000 };

function clipped(text: string, longest: number): string {
  if (text.length <= longest) return text;
  return `${text.slice(0, longest).toWellFormed()}… (${text.length - longest} more characters)`;
}

function linesFor(entry: Entry, depth: number, toolByCall: Map<string, string>): Line[] {
  const line = (label: string, text: string): Line[] => [{ depth, label, text }];
  switch (entry.type) {
    case "delegated":
      return linesFor(entry.entry, depth + 1, toolByCall);
    case "run.started":
    case "steered":
      return line(depth ? "task" : "user", entry.text);
    case "step": {
      const [text, calls] = [textOf(entry.parts), entry.parts.filter((part) => part.type === "call")];
      for (const { id, name } of calls) toolByCall.set(id, name);
      return [
        ...(text ? line("agent", text) : []),
        ...calls.flatMap((call) => line("call", `${call.name} ${JSON.stringify(call.arguments)}`)),
      ];
    }
    case "approval.requested":
      return line("waits", `${entry.tool} (${entry.kind ?? "approval"})`);
    case "approval.decided":
      return line("person", entry.answer === undefined ? entry.decision : resultText(entry.answer));
    case "tool.finished":
      return line(
        entry.status,
        `${toolByCall.get(entry.callId)}: ${clipped(resultText(entry.result), LONGEST.result)}`,
      );
    case "notice":
      return line("notice", entry.text);
    case "run.ended":
      return entry.status === "completed" ? [] : line(entry.status, entry.error?.message ?? "");
    default:
      return [];
  }
}

/** What happened in a session, in order, with what its subagents did. */
export function linesOf(entries: Entry[]): Line[] {
  const toolByCall = new Map<string, string>();
  return entries.flatMap((entry) => linesFor(entry, 0, toolByCall));
}

export function formatTranscript(lines: Line[]): string {
  const format = ({ depth, label, text }: Line): string => {
    const start = `${"    ".repeat(depth)}  ${label.padEnd(8)} `;
    return start + printable(clipped(text, LONGEST.printed)).replaceAll("\n", `\n${" ".repeat(start.length)}`);
  };
  return lines.map(format).join("\n");
}
