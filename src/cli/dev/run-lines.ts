import { formatUsage } from "../../core/text/figures.ts";
import { describeWaits } from "../../core/text/waits.ts";
import {
  type Call,
  innermost,
  isForPerson,
  type Logged,
  resultText,
  textOf,
  VERDICTS,
} from "../../runtime/log/entries.ts";
import { RunState } from "../../runtime/log/run-state.ts";
import { toRunWait } from "../../runtime/log/run-waits.ts";
import type { Feed } from "../../runtime/runs/events/feed.ts";
import { type Colour, show } from "./lines.ts";

type Line = [label: string, colour: Colour, text: string];

const LONGEST = 400;
const LOG_COLOURS: Record<string, Colour> = { warn: "yellow", error: "red" };
// The steps say as much.
const UNSHOWN_LOGS = ["run", "stopping"];

function oneLine(text: string): string {
  const start = text.slice(0, LONGEST).toWellFormed().replace(/\s+/g, " ").trim();
  return text.length > LONGEST ? `${start}… (${text.length} characters)` : start;
}

function resultLine({ entries }: Feed, at: number, callId: string, status: string, result: unknown): Line {
  const callIn = ({ entry }: Logged): Call | undefined => {
    const own = innermost(entry);
    if (own.type === "call.opened") return own.call.id === callId ? own.call : undefined;
    return own.type === "step"
      ? own.parts.filter((part) => part.type === "call").find(({ id }) => id === callId)
      : undefined;
  };
  const step = entries.findLast(callIn);
  const started = entries.findLast(({ entry }) => {
    const own = innermost(entry);
    return own.type === "tool.started" && own.callId === callId;
  });
  const head = `${step ? callIn(step)?.name : callId}${started ? ` (${at - started.at} ms)` : ""}`;
  const text = `${head} ${resultText(result) ?? ""}`;
  return status === "ok" ? ["result", "cyan", text] : [status === "rejected" ? "denied" : status, "red", text];
}

const callLine = (call: Call): Line => ["call", "cyan", `${call.name} ${JSON.stringify(call.arguments)}`];

function wasForPerson({ entries }: Feed, waitId: string): boolean {
  for (const { entry } of entries.toReversed()) {
    const own = innermost(entry);
    if (own.type === "wait.opened" && own.id === waitId) return isForPerson(own);
  }
  return true;
}

function linesOf(feed: Feed, logged: Logged): Line[] {
  const { at, entry } = logged;
  switch (entry.type) {
    case "run.started":
      return [["user", "magenta", [entry.text, ...(entry.files ?? []).map(({ name }) => `[${name}]`)].join(" ")]];
    case "delegated":
      // The call and its result already give a subagent's task and how it ended.
      if (entry.entry.type === "run.started" || entry.entry.type === "run.ended") return [];
      return linesOf(feed, { ...logged, entry: entry.entry }).map(([label, colour, text]) => [
        label,
        colour,
        `↳ ${text}`,
      ]);
    case "steered":
      return [["user", "magenta", entry.text]];
    case "step": {
      const said: Line[] = [
        ["thinks", "dim", textOf(entry.parts, "reasoning")],
        ["agent", "green", textOf(entry.parts)],
      ];
      const calls = entry.parts.filter((part) => part.type === "call");
      return [...said.filter(([, , text]) => text.trim()), ...calls.map(callLine)];
    }
    case "tool.finished":
      return [resultLine(feed, at, entry.callId, entry.status, entry.result)];
    case "file.created":
      return [["file", "cyan", `${entry.file.name} (${entry.file.size} bytes)`]];
    case "call.opened":
      return [callLine(entry.call)];
    case "wait.opened":
      if (!isForPerson(entry)) return [["waits", "yellow", describeWaits([toRunWait(entry)])]];
      return [["waits", "yellow", `${entry.on.tool} needs an answer to ${entry.id}`]];
    case "wait.resolved":
      // The result that follows says how a sleep or the wait for a signal has ended.
      if (!wasForPerson(feed, entry.id)) return [];
      return [
        ["answer", "yellow", `${VERDICTS[entry.outcome]}${entry.by ? ` by ${entry.by.name ?? entry.by.id}` : ""}`],
      ];
    case "compacted":
      return [["notice", "dim", "The conversation was compacted."]];
    case "notice":
      return [["notice", "yellow", entry.text]];
    case "run.ended": {
      const took = `${at - (feed.entries[0]?.at ?? at)} ms, ${formatUsage(RunState.of(feed.entries).usage)}`;
      const text = `${entry.status} in ${took}${entry.error ? `. ${entry.error.message}` : ""}`;
      return [["end", entry.status === "completed" ? "dim" : "red", text]];
    }
    default:
      return [];
  }
}

type Mask = (text: string) => string;

export const linesFor = (feed: Feed, entries: Logged[], mask: Mask): Line[] =>
  entries
    .flatMap((logged) => linesOf(feed, logged))
    .map(([label, colour, text]) => [label, colour, oneLine(mask(text))]);

export function showEntries(feed: Feed, entries: Logged[], mask: Mask): void {
  for (const line of linesFor(feed, entries, mask)) show(...line, feed.run.id);
}

/** Shows a line of the server's JSON log. */
export function showLog(line: string): void {
  const { time: _, level, message, runId, at, ...fields } = JSON.parse(line);
  if (UNSHOWN_LOGS.includes(message) && level === "info") return;
  const text = [String(message).replace(/\s+/g, " "), ...(Object.keys(fields).length ? [JSON.stringify(fields)] : [])];
  const frames = Array.isArray(at) ? at.map((frame) => `\n    ${frame}`).join("") : "";
  show(String(level), LOG_COLOURS[level] ?? "dim", text.join(" ") + frames, typeof runId === "string" ? runId : "");
}
