import type { ToolInfo } from "../../core/config/definition.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { takes } from "../../core/json/takes.ts";
import type { Offer, Tool } from "../calls/tools/tool.ts";
import { handmade } from "../calls/tools/toolbox.ts";
import { resultText } from "../log/entries.ts";
import type { ModelHost, ModelRun } from "./model-run.ts";
import { withSpare } from "./offer.ts";
import { setupOf, windowOf } from "./profiles.ts";
import { READ_RESULT } from "./weights.ts";

const ROOM_FOR_NOTICE = 100;

async function findResult({ journal }: ModelRun, given: string): Promise<string> {
  // Only the model's own calls are found, and not those that code has made in the session.
  let callId: string | undefined;
  for await (const { entry } of journal.history()) {
    // Models often pass the id by which their provider knows the call.
    const calls = entry.type === "step" ? entry.parts.filter((part) => part.type === "call") : [];
    callId = calls.find(({ id, wireId }) => [id, wireId, id.slice(-9)].includes(given))?.id ?? callId;
    if (entry.type === "tool.finished" && entry.callId === callId) return resultText(entry.result);
  }
  throw new Error(`No call of this session has the id "${given}".`);
}

async function readResult({ callId, offset }: Arguments, active: ModelRun): Promise<string> {
  const text = await findResult(active, String(callId));
  const from = Number(offset);
  if (from >= text.length) return `[The result has only ${text.length} characters.]`;
  const contextWindow = windowOf(await setupOf(active)) ?? Infinity;
  // As many characters as the window has tokens fill about a quarter of it.
  const pageLength = Math.max(1, Math.min(active.host.limits.resultCharacters - ROOM_FOR_NOTICE, contextWindow));
  const end = from + pageLength + Number(/[\ud800-\udbff]/.test(text[from + pageLength - 1] ?? ""));
  return `${text.slice(from, end)}\n${end < text.length ? `[More at offset ${end}, of ${text.length}.]` : "[End.]"}`;
}

/** Pages through a stored result. It is offered once one has been cut off, or sooner to keep a cache. */
export const READ_RESULT_TOOL: Tool = {
  ...handmade({
    name: READ_RESULT,
    description: "Read more of a tool result that was cut off.",
    inputSchema: takes(
      { callId: { type: "string" } },
      { offset: { type: "integer", minimum: 0, default: 0, description: "In characters." } },
    ),
    idempotent: true,
    execute() {
      throw new Error("Only a model can read on in its results.");
    },
  }),
  isOnDemand: true,
};

/** The tool as the model of one run gets it. A tool of the project's own by that name stays as it is. */
export const boundToRun = (tool: Tool, active: ModelRun): Tool =>
  tool.isOnDemand && tool.info.name === READ_RESULT ? { ...tool, execute: (args) => readResult(args, active) } : tool;

export function withReadResult(
  { toolbox }: ModelHost,
  offer: Offer,
  hasCutResults: boolean,
): Offer & { spare?: ToolInfo } {
  const tool = toolbox.get(READ_RESULT);
  if (!tool?.isOnDemand) return offer;
  return { ...offer, spare: tool.info, tools: hasCutResults ? withSpare(offer.tools, tool.info) : offer.tools };
}
