import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/server";
import { hasEnded, type RunResult } from "../../core/api/run.ts";
import type { McpServerConfig } from "../../core/config/feature-config.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { noticeOfHandover } from "../../core/text/handover.ts";
import type { Engine } from "../../engine/engine.ts";
import { missedBefore } from "../../engine/missed-turns.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { text } from "./content.ts";
import { asRefusal, attachmentsOf, describeNeeds, followRun, giveSignInCode, type Place } from "./followed-run.ts";
import type { Offer } from "./offered-tool.ts";
import type { Call } from "./open-calls.ts";

const TEXT = { type: "string" };

const INPUT = {
  message: { ...TEXT, description: "What to tell or ask the agent." },
  sessionId: { ...TEXT, description: "From an earlier answer, to go on with that conversation." },
  runId: { ...TEXT, description: "In place of a message: from an answer that was not ready, to ask for it again." },
  signInCode: { ...TEXT, description: "With runId: the code that the user was shown after a sign-in." },
};

const OUTPUT: JsonSchema = {
  type: "object",
  properties: { output: TEXT, status: TEXT, sessionId: TEXT, runId: TEXT },
  required: ["output", "status", "sessionId", "runId"],
};

async function present(engine: Engine, run: RunRecord, result: RunResult): Promise<CallToolResult> {
  const { status, sessionId, runId, error } = result;
  const ids = text(JSON.stringify({ status, sessionId, runId }));
  if (status === "failed" || status === "cancelled")
    return { content: [text(error?.message ?? "The run was cancelled."), ids], isError: true };
  const waiting = `The agent waits ${describeNeeds(result)}. Once that is settled, call this tool with the runId.`;
  const said = [await missedBefore(engine.host, run), result.output, noticeOfHandover(result)];
  const output = [...said, hasEnded(status) ? error?.message : waiting].filter(Boolean).join("\n\n");
  const content = [text(output), ids, ...(await attachmentsOf(engine, run, result))];
  return { content, structuredContent: { output, status, sessionId, runId } };
}

async function callAgent(engine: Engine, given: unknown, call: Call): Promise<CallToolResult> {
  const { runs } = engine;
  const fields = Object.entries(given as object).filter(([, value]) => value !== null && value !== "");
  const { message, sessionId, runId, signInCode } = Object.fromEntries(fields) as Record<string, string | undefined>;
  const wrong = fields.find(([name, value]) => !Object.hasOwn(INPUT, name) || typeof value !== "string");
  if (wrong || (message === undefined) === (runId === undefined))
    throw invalidRequest('Give as text either "message", with "sessionId" if you have one, or "runId".');
  const started = runId ?? (call.place as Place | undefined)?.runId;
  const run = await (started
    ? runs.find(call.caller, started)
    : // The caller is a model, whose message may well start with a path.
      runs.submit(call.caller, { input: message ?? "", sessionId, commands: false }));
  if (runId && signInCode) await giveSignInCode(engine, call, run, signInCode);
  // A call that only came back for the answer does not own the run.
  return present(engine, run, await followRun(engine, call, run, !runId));
}

/** The whole agent as one tool. */
export function agentOffer(engine: Engine, { name, description }: NonNullable<McpServerConfig["agent"]>): Offer {
  const { settings } = engine.host;
  const inputSchema = { type: "object", properties: INPUT, additionalProperties: false };
  const about = description ?? `Ask the agent "${settings.name}". ${settings.description ?? ""}`.trim();
  return {
    listing: { name, description: about, inputSchema, outputSchema: OUTPUT } as ToolListing,
    isFor: () => true,
    call: (given, call) => callAgent(engine, given, call).catch(asRefusal),
  };
}
