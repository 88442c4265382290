// A request to a gateway whose file names a tool. Its run is stored at once, so that the sender hears of a mistake.
import type { InboundMessage } from "../../core/api/platform.ts";
import type { ToolRun } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Engine } from "../../engine/engine.ts";
import type { NewJob } from "../../engine/store/jobs.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { digest, followJob } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";

export interface InboundCall extends InboundMessage {
  arguments: Record<string, unknown>;
}

/** Resolves to the job that posts its result. Repeating it gives the same run and the same job. */
export async function startCall(
  { runs }: Engine,
  { name, call }: Gateway,
  caller: Caller,
  { id, thread, arguments: given }: InboundCall,
): Promise<NewJob> {
  const { tool, arguments: fixed } = call as Required<ToolRun>;
  const taken = Object.keys(fixed).find((key) => Object.hasOwn(given, key));
  if (taken !== undefined)
    throw new AgentfoldError("invalid-arguments", `"${taken}" is fixed by the gateway's file. Leave it out.`);
  const key = digest(name, thread, id);
  const input = { tool, arguments: { ...given, ...fixed } };
  // With a session each, one call that waits for approval holds up no other.
  const submission = { input, isTrusted: true, sessionId: `${name}_${key}`, idempotencyKey: key, isBackground: true };
  const run = await runs.submit(caller, submission).catch((error) => {
    if (error?.code !== "not-found") throw error;
    throw new AgentfoldError("forbidden", `This sender cannot call ${tool}. See "roles" in the gateway's file.`);
  });
  return followJob(run, { gateway: name, thread });
}
