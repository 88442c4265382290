import type { ToolInfo } from "../../core/config/definition.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { takes } from "../../core/json/takes.ts";
import { boundsOfPage } from "../../core/text/between-values.ts";
import type { Offer, Tool } from "../calls/tools/tool.ts";
import { handmade } from "../calls/tools/toolbox.ts";
import { resultText } from "../log/entries.ts";
import type { ModelHost, ModelRun } from "./model-run.ts";
import { withSpare } from "./offer.ts";
import { setupOf, windowOf } from "./profiles.ts";
import { READ_RESULT } from "./weights.ts";

const ROOM_FOR_NOTICE = 100;

interface Found {
  text: string;
  /** Whether there is more than `text`. */
  isCut?: boolean;
  /** Set if `beforeContent` has not seen `text`, and so gets only the page. */
  isGuarded?: boolean;
}

async function findFile(active: ModelRun, id: string, end: number, signal: AbortSignal): Promise<Found> {
  const { MOST_PAGED, readStart } = await import("./previews.ts");
  const file = await active.host.store.files.info(id, { of: "all" });
  if (!file) throw new Error("The file has been deleted.");
  if (end > MOST_PAGED) throw new Error(`Only the first ${MOST_PAGED} characters of a file can be read in this way.`);
  const read = await readStart(active, file, end + ROOM_FOR_NOTICE, signal);
  return { ...read, isGuarded: active.host.hooks.has("beforeContent") };
}

async function findResult(active: ModelRun, given: string, end: number, signal: AbortSignal): Promise<Found> {
  // Only the model's own calls are found, and not those that code has made in the session.
  let callId: string | undefined;
  for await (const { entry } of active.journal.history()) {
    if (entry.type === "previewed" && entry.previews.some(({ file, isCut }) => isCut && file === given))
      return findFile(active, given, end, signal);
    // Models often pass the id by which their provider knows the call.
    const calls = entry.type === "step" ? entry.parts.filter((part) => part.type === "call") : [];
    callId = calls.find(({ id, wireId }) => [id, wireId, id.slice(-9)].includes(given))?.id ?? callId;
    if (entry.type === "tool.finished" && entry.callId === callId) return { text: resultText(entry.result) };
  }
  throw new Error(`No call of this session has the id "${given}".`);
}

async function readResult({ callId, offset }: Arguments, active: ModelRun, signal: AbortSignal): Promise<string> {
  const from = Number(offset);
  const contextWindow = windowOf(await setupOf(active)) ?? Infinity;
  // As many characters as the window has tokens fill about a quarter of it.
  const pageLength = Math.max(1, Math.min(active.host.limits.resultCharacters - ROOM_FOR_NOTICE, contextWindow));
  const { text, isCut, isGuarded = false } = await findResult(active, String(callId), from + pageLength, signal);
  if (from >= text.length) return `[The result has only ${text.length} characters.]`;
  const [start, end] = boundsOfPage(text, from, pageLength, isGuarded);
  const more = isCut ? `[More at offset ${end}.]` : `[More at offset ${end}, of ${text.length}.]`;
  return `${text.slice(start, end)}\n${isCut || end < text.length ? more : "[End.]"}`;
}

/** Pages through a stored result. It is offered once one has been cut off, or sooner to keep a cache. */
export const READ_RESULT_TOOL: Tool = {
  ...handmade({
    name: READ_RESULT,
    description: "Read more of a tool result or a file that was cut off.",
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
export const boundToRun = (tool: Tool, { callId }: Arguments, active: ModelRun): Tool =>
  tool.isOnDemand && tool.info.name === READ_RESULT
    ? {
        ...tool,
        // A page of a file is new text, which no hook has seen before.
        repeatsResults: !String(callId).includes("file_"),
        execute: (args, { signal }) => readResult(args, active, signal),
      }
    : tool;

export function withReadResult(
  { toolbox }: ModelHost,
  offer: Offer,
  hasCutResults: boolean,
): Offer & { spare?: ToolInfo } {
  const tool = toolbox.get(READ_RESULT);
  if (!tool?.isOnDemand) return offer;
  return { ...offer, spare: tool.info, tools: hasCutResults ? withSpare(offer.tools, tool.info) : offer.tools };
}
