import type { ToolInfo } from "../../core/config/definition.ts";
import { MOST_TOOLS } from "../../core/config/feature-config.ts";
import { runTool } from "../calls/tools/run-tool.ts";
import { takes } from "../calls/tools/takes.ts";
import type { Tool } from "../calls/tools/tool.ts";
import { type Entry, resultText } from "../log/entries.ts";
import type { Host } from "../runs/host.ts";
import { setupOf } from "./profiles.ts";
import { READ_RESULT } from "./weights.ts";

const ROOM_FOR_NOTICE = 100;

function findResult(history: Entry[], given: string): string {
  let callId = given;
  for (const entry of history) {
    // Models often pass the id by which their provider knows the call.
    const calls = entry.type === "step" ? entry.parts.filter((part) => part.type === "call") : [];
    callId = calls.find(({ id, wireId }) => wireId === given || id.slice(-9) === given)?.id ?? callId;
    if (entry.type === "tool.finished" && entry.callId === callId) return resultText(entry.result);
  }
  throw new Error(`No call of this session has the id "${given}".`);
}

/** Pages through a stored result. It is offered only in a session in which one has been cut off. */
export function readResultTool({ limits, settings }: Host): Tool {
  const tool = runTool({
    name: READ_RESULT,
    description: "Read more of a tool result that was cut off.",
    inputSchema: takes(
      { callId: { type: "string" } },
      { offset: { type: "integer", minimum: 0, default: 0, description: "In characters." } },
    ),
    idempotent: true,
    async execute({ callId, offset }, _context, site) {
      const text = findResult((await site?.turn.journal.history()) ?? [], callId);
      if (offset >= text.length) return `[The result has only ${text.length} characters.]`;
      const { contextWindow = Infinity } = site ? (await setupOf(site.turn)).settings : settings;
      // As many characters as the window has tokens fill about a quarter of it.
      const pageLength = Math.max(1, Math.min(limits.resultCharacters - ROOM_FOR_NOTICE, contextWindow));
      const end = offset + pageLength + Number(/[\ud800-\udbff]/.test(text[offset + pageLength - 1] ?? ""));
      return `${text.slice(offset, end)}\n${end < text.length ? `[More at offset ${end}, of ${text.length}.]` : "[End.]"}`;
    },
  });
  return { ...tool, isOnDemand: true };
}

const extended = new WeakMap<readonly ToolInfo[], ToolInfo[]>();

export function withReadResult({ toolbox }: Host, tools: readonly ToolInfo[]): readonly ToolInfo[] {
  const tool = toolbox.get(READ_RESULT);
  if (!tool?.isOnDemand || tools.length >= MOST_TOOLS) return tools;
  if (!extended.has(tools)) extended.set(tools, [...tools, tool.info]);
  return extended.get(tools) ?? tools;
}
