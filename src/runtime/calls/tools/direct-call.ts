import fs from "node:fs";
import path from "node:path";
import type { Log } from "../../../core/api/run.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { User } from "../../../core/api/user.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../../core/errors/error.ts";
import { isDeeperThan } from "../../../core/json/to-json.ts";
import { newId } from "../../../core/system/ids.ts";
import { LOCAL } from "../../access/rules.ts";
import type { Secrets } from "../../access/secrets.ts";
import type { Telemetry } from "../../observe/telemetry.ts";
import { infoOf, toStoredFile, writeToWorkspace } from "../../store/files.ts";
import type { StoredFile } from "../../store/store.ts";
import type { Hooks } from "../hooks/hooks.ts";
import { type HookedCall, type Screened, screenCall, screenResult } from "../hooks/tool-hooks.ts";
import type { ArgumentReader, Arguments } from "./argument-reader.ts";
import type { CallScope } from "./context.ts";
import { Interrupted, Invocation } from "./invoke.ts";
import { asksForApproval } from "./needs-approval.ts";
import type { Tool } from "./tool.ts";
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

/** What a surface adds when the call comes from outside. */
interface OutsideOptions extends Omit<CallOptions, "signal"> {
  /** Sets the one listener for cancellation, and calls it at once if that has happened. */
  onStop(listener: () => void): void;
  /** Also names the workspace. */
  sessionId?: string;
  /** Takes what the tool attaches, which is otherwise written to the workspace. */
  keep?(file: StoredFile): void;
  /** Throws unless a person approves. Without it, no call asks. */
  approve?(args: Arguments): Promise<ToolContext["approval"]>;
  /** The arguments that an earlier request asked a person about. The call goes on from there. */
  asked?: Arguments;
}

export interface CallSetting {
  toolbox: Toolbox;
  hooks: Hooks;
  secrets: Secrets;
  log: Log;
  dataFolder: string;
  timeoutMs: number;
  telemetry?: Telemetry;
}

function scopeOf({ secrets, log, dataFolder }: CallSetting, options: OutsideOptions): CallScope {
  const { user = LOCAL.user, services, sessionId = "direct", keep, onProgress = () => {} } = options;
  const folder = (): string => path.join(dataFolder, "workspaces", sessionId);
  return {
    user,
    services,
    secrets,
    log,
    sessionId,
    runId: newId("run"),
    callId: newId("call"),
    progress: onProgress,
    workspace: () => {
      fs.mkdirSync(folder(), { recursive: true, mode: 0o700 });
      return folder();
    },
    attach: async (attachment) => {
      const file = toStoredFile(attachment);
      if (keep) keep(file);
      else onProgress(`Attached ${await writeToWorkspace(folder(), file.name, file.data)}`);
      return infoOf(file);
    },
  };
}

/** Whoever hears only of the hook's failure would take it that nothing has happened. */
function withheld(cause: unknown): never {
  if (!isAgentfoldError(cause) || cause instanceof Interrupted) throw cause;
  throw new AgentfoldError(cause.code, `The tool ran, but its result is withheld. ${cause.message}`, { cause });
}

async function execute(hooked: HookedCall, tool: Tool, reader: ArgumentReader, args: Arguments): Promise<unknown> {
  const call = { name: tool.info.name, arguments: args };
  let value: unknown;
  try {
    value = await hooked.invocation.run(tool, reader.revive(args), hooked.timeoutMs);
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    const said = await screenResult(hooked, call, "error", messageOf(error)).catch(withheld);
    throw said === messageOf(error) ? error : new Error(messageOf(said));
  }
  if (!(value instanceof Wait)) return screenResult(hooked, call, "ok", value).catch(withheld);
  const needs = value.request?.url ? `a sign-in at ${value.request.url}` : "a run, in which it can wait";
  throw new AgentfoldError("needs-run", `${call.name} needs ${needs}.`);
}

/** Calls a tool with no model and no run. Resolves to the function's own value, or what a hook put in its place. */
export async function callTool(
  setting: CallSetting,
  tool: Tool,
  given: unknown,
  options: OutsideOptions,
): Promise<unknown> {
  const { hooks, log, timeoutMs } = setting;
  const { onStop, approve, asked } = options;
  const { name } = tool.info;
  const reader = await tool.reader();
  const read = isDeeperThan(given, DEEPEST)
    ? { problem: `they are nested more than ${DEEPEST} levels deep` }
    : reader.read(given);
  if (read.problem !== undefined) {
    throw new AgentfoldError("invalid-arguments", `Invalid arguments for ${name}: ${read.problem}.`);
  }
  const scope = scopeOf(setting, options);
  const hooked = { hooks, invocation: new Invocation(scope), timeoutMs };
  const cancel = (): void => hooked.invocation.interrupt("cancelled", "The call was cancelled.");
  onStop(cancel);
  let screened: Screened = asked
    ? { arguments: asked, needsApproval: true }
    : await screenCall(hooked, { name, arguments: read.arguments }, reader);
  const call = { name, arguments: screened.arguments };
  if (approve && (screened.needsApproval || (await asksForApproval(hooked, tool, reader, call.arguments, log)))) {
    hooked.invocation = new Invocation({ ...scope, approval: await approve(call.arguments) });
    onStop(cancel);
    // As in a run, the hooks look again: what allowed the call may have changed while it waited.
    screened = await screenCall(hooked, call, reader, true);
  }
  const { answer } = screened;
  if (answer) return screenResult(hooked, call, "ok", answer.result);
  const work = (): Promise<unknown> => execute(hooked, tool, reader, call.arguments);
  const observed = { tool, callId: scope.callId, arguments: call.arguments, mask: setting.secrets.mask };
  return setting.telemetry?.tool(observed, work, (result) => ({ status: "ok", result })) ?? work();
}

/** For the developer's own code, so no approval is asked. */
export async function callDirectly(
  setting: CallSetting,
  name: string,
  given: unknown,
  options: CallOptions,
): Promise<unknown> {
  const { toolbox } = setting;
  const { user = LOCAL.user, signal } = options;
  const tool = toolbox.find(name, user);
  if (!tool) throw new AgentfoldError("unknown-tool", toolbox.describeUnknown(name, user));
  let cancel = (): void => {};
  const onAbort = (): void => cancel();
  const onStop = (listener: () => void): void => {
    cancel = listener;
    if (signal?.aborted) cancel();
  };
  signal?.addEventListener("abort", onAbort);
  return callTool(setting, tool, given, { ...options, onStop }).finally(() =>
    signal?.removeEventListener("abort", onAbort),
  );
}
