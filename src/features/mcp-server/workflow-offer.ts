import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/server";
import { invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import type { Engine } from "../../engine/engine.ts";
import { resultText } from "../../runtime/log/entries.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { failed, text } from "./content.ts";
import { asRefusal, attachmentsOf, describeNeeds, followRun, giveSignInCode, type Place } from "./followed-run.ts";
import type { Offer } from "./offered-tool.ts";
import type { Call } from "./open-calls.ts";

const RESULT_TOOL = "workflow_result";

async function resultOf(engine: Engine, call: Call, run: RunRecord, ownsRun: boolean): Promise<CallToolResult> {
  const result = await followRun(engine, call, run, ownsRun);
  const { status, runId, data = null, error } = result;
  if (status === "failed" || status === "cancelled") return failed(error?.message ?? "The run was cancelled.");
  if (status !== "completed") {
    // As an error, it would have a model start the workflow again.
    const notice = `The workflow has started, and waits ${describeNeeds(result)}. Do not start it again. Later, call ${RESULT_TOOL} with this runId.`;
    return { content: [text(notice), text(JSON.stringify({ status, runId }))] };
  }
  const content = [text(resultText(data)), ...(await attachmentsOf(engine, run, result))];
  return isRecord(data) ? { content, structuredContent: data } : { content };
}

/** `plain` is how it would be offered as a tool. It promises no type of result, since it may only say that it waits. */
export const workflowOffer = (engine: Engine, plain: Offer): Offer => ({
  listing: { ...plain.listing, outputSchema: undefined },
  isFor: (caller) => plain.isFor(caller),
  async call(given, call) {
    const started = (call.place as Place | undefined)?.runId;
    const input = { tool: plain.listing.name, arguments: given as Record<string, unknown> };
    const { runs } = engine;
    // `isFor` has said who may.
    return (started ? runs.find(call.caller, started) : runs.submit(call.caller, { input, isTrusted: true }))
      .then((run) => resultOf(engine, call, run, true))
      .catch(asRefusal);
  },
});

/** The way back to a run of one of these that was still waiting when its call ended. */
export function resultOffer(engine: Engine, workflows: Offer[]): Offer {
  const properties = {
    runId: { type: "string" },
    signInCode: { type: "string", description: "The code that the user was shown after a sign-in." },
  };
  async function rejoin({ runId, signInCode }: Record<string, unknown>, call: Call): Promise<CallToolResult> {
    if (typeof runId !== "string") throw invalidRequest('Give "runId" as text.');
    const run = await engine.runs.find(call.caller, runId);
    const first = (await engine.host.store.runs.read(runId))?.entries[0]?.entry;
    const name = first?.type === "run.started" && first.call?.name;
    if (!workflows.some((offer) => offer.listing.name === name && offer.isFor(call.caller))) throw notFound("run");
    if (typeof signInCode === "string" && signInCode) await giveSignInCode(engine, call, run, signInCode);
    return resultOf(engine, call, run, false);
  }
  return {
    listing: {
      name: RESULT_TOOL,
      description: "Get the result of a workflow that was still waiting when it was called, or answer what it asks.",
      inputSchema: { type: "object", properties, required: ["runId"] },
    } as ToolListing,
    isFor: (caller) => workflows.some((offer) => offer.isFor(caller)),
    call: (given, call) => rejoin(given as Record<string, unknown>, call).catch(asRefusal),
  };
}
