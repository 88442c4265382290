import { printable } from "../core/text/terminal.ts";
import { type Entry, isForPerson, resultText, textOf, VERDICTS } from "../runtime/log/entries.ts";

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

/** By the id of a call: its tool, and the subagent that it started. */
interface Names extends Record<"tools" | "agents", Map<string, string | undefined>> {
  /** The ids of the waits that are not for a person. */
  unattended: Set<string>;
}

/** The lines of subagents that work side by side are mixed, so each has its subagent's name. */
function linesFor(entry: Entry, depth: number, names: Names, agent?: string): Line[] {
  const line = (label: string, text: string): Line[] => [{ depth, label: agent ? `${agent} ${label}` : label, text }];
  switch (entry.type) {
    case "delegated":
      if (entry.entry.type === "run.started") names.agents.set(entry.callId, entry.entry.agent);
      return linesFor(entry.entry, depth + 1, names, names.agents.get(entry.callId));
    case "run.started":
    case "steered":
      return line(depth ? "task" : "user", entry.text);
    case "step": {
      const [text, calls] = [textOf(entry.parts), entry.parts.filter((part) => part.type === "call")];
      for (const { id, name } of calls) names.tools.set(id, name);
      return [
        ...(text ? line("agent", text) : []),
        ...calls.flatMap((call) => line("call", `${call.name} ${JSON.stringify(call.arguments)}`)),
      ];
    }
    case "call.opened":
      names.tools.set(entry.call.id, entry.call.name);
      return line(entry.call.kind ?? "call", `${entry.call.name} ${JSON.stringify(entry.call.arguments)}`);
    case "wait.opened":
      if (isForPerson(entry)) return line("waits", `${entry.on.tool} (${entry.on.kind ?? "approval"})`);
      names.unattended.add(entry.id);
      return line("waits", `${names.tools.get(entry.callId)} (${entry.on === "time" ? "time" : "signal"})`);
    case "wait.resolved":
      if (names.unattended.has(entry.id)) return [];
      return line("person", entry.value === undefined ? VERDICTS[entry.outcome] : resultText(entry.value));
    case "tool.finished":
      return line(
        entry.status,
        `${names.tools.get(entry.callId)}: ${clipped(resultText(entry.result), LONGEST.result)}`,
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
  const names: Names = { tools: new Map(), agents: new Map(), unattended: new Set() };
  return entries.flatMap((entry) => linesFor(entry, 0, names));
}

export function formatTranscript(lines: Line[]): string {
  const format = ({ depth, label, text }: Line): string => {
    const start = `${"    ".repeat(depth)}  ${label.padEnd(8)} `;
    return start + printable(clipped(text, LONGEST.printed)).replaceAll("\n", `\n${" ".repeat(start.length)}`);
  };
  return lines.map(format).join("\n");
}
