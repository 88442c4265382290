import { AssertionError } from "node:assert";
import { localClient } from "../cli/local-client.ts";
import { ApiError } from "../client/index.ts";
import type { ErrorCode } from "../core/errors/codes/all.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { fireNow } from "../features/schedules/fire-now.ts";
import type { Sandbox } from "./sandbox.ts";

/** Fires a schedule as an operator would. Resolves to the id of its run, if it has one. */
export async function runSchedule(sandbox: Sandbox, name: string, dueAt?: Date | string): Promise<string | undefined> {
  const client = localClient(await sandbox.agent);
  const names = (await client.schedules().catch(() => [])).map((each) => each.name);
  if (!names.includes(name))
    throw new AgentfoldError("invalid-test", `There is no schedule "${name}".${didYouMean(name, names)}`);
  const firing = await fireNow(client, name, dueAt).catch((error) => {
    throw error instanceof ApiError ? new AgentfoldError(error.code as ErrorCode, error.message) : error;
  });
  if (firing.run || firing.status === "completed") return firing.run?.runId;
  throw new AssertionError({ message: `The schedule ${name} ${firing.status}: ${firing.reason}` });
}
