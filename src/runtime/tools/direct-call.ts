import fs from "node:fs";
import path from "node:path";
import { AgentfoldError, messageOf } from "../../core/errors.ts";
import type { Log } from "../../core/run.ts";
import type { User } from "../../core/user.ts";
import { LOCAL } from "../access.ts";
import { toStoredFile, writeToWorkspace } from "../files.ts";
import type { Hooks } from "../hooks/hooks.ts";
import { screenCall, screenResult } from "../hooks/tool-hooks.ts";
import { newId } from "../ids.ts";
import type { Secrets } from "../secrets.ts";
import { isDeeperThan } from "../to-json.ts";
import { Interrupted, Invocation } from "./invoke.ts";
import type { Toolbox } from "./toolbox.ts";
import { Wait } from "./wait.ts";

const DEEPEST = 128;

export interface CallOptions {
  /** Defaults to the local user, who has every role. */
  user?: User;
  services?: unknown;
  signal?: AbortSignal;
  onProgress?(message: string): void;
}

export interface CallSetting {
  toolbox: Toolbox;
  hooks: Hooks;
  secrets: Secrets;
  log: Log;
  dataFolder: string;
  timeoutMs: number;
}

/** Calls a tool with no model and no run. The caller is the developer's own code, so no approval is asked. */
export async function callDirectly(
  { toolbox, hooks, secrets, log, dataFolder, timeoutMs }: CallSetting,
  name: string,
  given: unknown,
  { user = LOCAL.user, services, signal, onProgress = () => {} }: CallOptions,
): Promise<unknown> {
  const tool = toolbox.find(name, user);
  if (!tool) throw new AgentfoldError("unknown-tool", toolbox.describeUnknown(name, user));
  const reader = await tool.reader();
  const read = isDeeperThan(given, DEEPEST)
    ? { problem: `they are nested more than ${DEEPEST} levels deep` }
    : reader.read(given);
  if (read.problem !== undefined) {
    throw new AgentfoldError("invalid-arguments", `Invalid arguments for ${name}: ${read.problem}.`);
  }
  const folder = path.join(dataFolder, "workspaces", "direct");
  const invocation = new Invocation({
    user,
    services,
    secrets,
    log,
    sessionId: "direct",
    runId: newId("run"),
    callId: newId("call"),
    progress: onProgress,
    workspace: () => {
      fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      return folder;
    },
    attach: async (attachment) => {
      const { data, ...info } = toStoredFile(attachment);
      onProgress(`Attached ${await writeToWorkspace(folder, info.name, data)}`);
      return info;
    },
  });
  const cancel = (): void => invocation.interrupt("cancelled", "The call was cancelled.");
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  try {
    const hooked = { hooks, invocation, timeoutMs };
    const { arguments: args, answer } = await screenCall(hooked, { name, arguments: read.arguments }, reader);
    const call = { name, arguments: args };
    const value = answer
      ? answer.result
      : await invocation.run(tool, reader.revive(args), timeoutMs).catch(async (error: unknown) => {
          if (error instanceof Interrupted) throw error;
          const said = await screenResult(hooked, call, "error", messageOf(error));
          throw said === messageOf(error) ? error : new Error(messageOf(said));
        });
    if (value instanceof Wait) {
      const needs = value.request?.url ? `a sign-in at ${value.request.url}` : "a run, in which it can wait";
      throw new AgentfoldError("needs-run", `${name} needs ${needs}.`);
    }
    return await screenResult(hooked, call, "ok", value);
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}
