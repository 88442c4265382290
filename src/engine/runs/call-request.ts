import type { ToolRun } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { toJson } from "../../core/json/to-json.ts";
import { type Caller, isAdmin } from "../../runtime/access/rules.ts";
import { readAhead } from "../../runtime/calls/parse-arguments.ts";
import { ONE_CALL } from "../../runtime/runs/drivers.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import type { Host, ReadMessage } from "../host.ts";

const FOR_MODELS = ["profile", "outputSchema"] as const;

type Options = { isTrusted?: boolean } & Partial<Record<(typeof FOR_MODELS)[number], unknown>>;

/** Checks a request for a run that is one call, so that a mistake is refused before anything is stored. */
export async function readCall(agent: Host, caller: Caller, request: ToolRun, options: Options): Promise<ReadMessage> {
  const { tool: name, arguments: given = {}, ...others } = request;
  // A hidden workflow gets the same answer as a tool that does not exist.
  const isOpenToThem = caller.isMember && agent.toolbox.find(name, caller.user)?.isWorkflow;
  if (!options.isTrusted && !isAdmin(caller.user) && !isOpenToThem) {
    const what = caller.isMember ? "a tool other than the workflows that you have" : "a tool";
    throw new AgentfoldError("forbidden", `Only an admin may start a run with ${what}. Send a message as the input.`);
  }
  if (typeof name !== "string" || !isRecord(given) || Object.keys(others).length)
    throw invalidRequest("A run with no model takes { tool, arguments }: a tool's name, and its arguments by name.");
  const needless = FOR_MODELS.find((key) => options[key] !== undefined);
  if (needless) throw invalidRequest(`A run that starts with a tool asks no model, so it takes no ${needless}.`);
  const { secrets } = agent.toolbox.hasSources ? await personalHost(agent, caller) : agent;
  const toolbox = await agent.toolbox.completed({ caller, secrets, wanted: [name] });
  const tool = toolbox.findEvenHidden(name, caller.user);
  if (!tool) throw new AgentfoldError("not-found", toolbox.describeUnknown(name.slice(0, 100), caller.user));
  const args = toJson(given) as Record<string, unknown>;
  const { problem } = await readAhead(await tool.reader(), structuredClone(args));
  if (problem !== undefined)
    throw new AgentfoldError("invalid-arguments", `Invalid arguments for ${name}: ${problem}.`);
  return { text: name, driver: ONE_CALL, call: { name, arguments: args } };
}
