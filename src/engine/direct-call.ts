import fs from "node:fs";
import type { ToolContext } from "../core/api/tool-context.ts";
import type { User } from "../core/api/user.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Arguments } from "../core/json/argument-reader.ts";
import { isDeeperThan } from "../core/json/to-json.ts";
import { newId } from "../core/system/ids.ts";
import { LOCAL } from "../runtime/access/rules.ts";
import type { PipelineHost } from "../runtime/calls/call-host.ts";
import { type Passage, passCall, type Stage, WITHHELD } from "../runtime/calls/pipeline.ts";
import type { Claim } from "../runtime/calls/places.ts";
import type { CallScope } from "../runtime/calls/tools/context.ts";
import { Interrupted, Invocation } from "../runtime/calls/tools/invoke.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import type { Toolbox } from "../runtime/calls/tools/toolbox.ts";
import { infoOf, toStoredFile, writeToWorkspace } from "../runtime/store/files.ts";
import type { StoredFile } from "../runtime/store/store.ts";
import { callWorkspaceOf } from "./workspaces.ts";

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
  /** Whether the result is the function's own value, and not masked JSON. */
  keepsValue?: boolean;
  /** Also names the workspace. */
  sessionId?: string;
  /** Takes what the tool attaches, which is otherwise written to the workspace. */
  keep?(file: StoredFile): void;
  /** Throws unless a person approves. `shown` is what the function will get. Without it, no call asks. */
  approve?(args: Arguments, shown: unknown): Promise<ToolContext["approval"]>;
  /** The arguments that an earlier request asked a person about. The call goes on from there. */
  asked?: Arguments;
}

export interface CallSetting extends PipelineHost {
  toolbox: Toolbox;
  dataFolder: string;
}

function scopeOf({ secrets, log, dataFolder }: CallSetting, options: OutsideOptions): CallScope {
  const { user = LOCAL.user, services, sessionId = "direct", keep, onProgress = () => {} } = options;
  const folder = (): string => callWorkspaceOf(dataFolder, sessionId);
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
const withheld = (cause: unknown): unknown =>
  !isAgentfoldError(cause) || cause instanceof Interrupted
    ? cause
    : new AgentfoldError(cause.code, `${WITHHELD} ${cause.message}`, { cause });

function valueOrThrow(
  passage: Exclude<Passage, { is: "unapproved" }>,
  name: string,
  mask: (text: string) => string,
): unknown {
  switch (passage.is) {
    case "done": {
      const { status, result, thrown } = passage;
      if (status === "ok") return result;
      throw result === mask(messageOf(thrown)) ? thrown : new Error(messageOf(result));
    }
    case "invalid":
      throw new AgentfoldError("invalid-arguments", passage.message);
    case "unstarted":
      throw new AgentfoldError("not-started", "The call was cancelled before it started.");
    case "waiting": {
      const on = passage.wait.requests[0]?.on;
      const needs = typeof on === "object" && "url" in on ? `a sign-in at ${on.url}` : "a run, in which it can wait";
      throw new AgentfoldError("needs-run", `${name} needs ${needs}.`);
    }
    case "withheld":
      throw withheld(passage.error);
    default:
      throw passage.error;
  }
}

/** Calls a tool with no model and no run. Resolves to its result, or what a hook put in its place. */
export async function callTool(
  host: CallSetting,
  tool: Tool,
  given: unknown,
  options: OutsideOptions,
): Promise<unknown> {
  const { onStop, approve, asked, keepsValue } = options;
  const { name } = tool.info;
  if (isDeeperThan(given, DEEPEST)) {
    const message = `Invalid arguments for ${name}: they are nested more than ${DEEPEST} levels deep.`;
    throw new AgentfoldError("invalid-arguments", message);
  }
  const scope = scopeOf(host, options);
  const pass = (
    args: unknown,
    stage: Stage,
    approval?: ToolContext["approval"],
    approvedAs?: unknown,
  ): Promise<Passage> => {
    const invocation = new Invocation({ ...scope, approval });
    const cancel = (): void => invocation.interrupt("cancelled", "The call was cancelled.");
    onStop(cancel);
    const onQueued = (claim: Claim): void =>
      onStop(() => {
        cancel();
        claim.release();
      });
    return passCall({ host, invocation, onQueued, keepsValue, approvedAs }, tool, args, stage);
  };
  let passage: Passage = asked
    ? { is: "unapproved", arguments: asked }
    : await pass(given, approve ? "new" : "trusted");
  while (passage.is === "unapproved") {
    const { arguments: args, parsedArguments } = passage;
    passage = await pass(args, "approved", await approve?.(args, parsedArguments ?? args), parsedArguments);
  }
  return valueOrThrow(passage, name, keepsValue ? String : host.secrets.mask);
}

/** For the developer's own code, so no approval is asked. */
export async function callDirectly(
  setting: CallSetting,
  name: string,
  given: unknown,
  options: CallOptions & Pick<OutsideOptions, "keepsValue">,
): Promise<unknown> {
  const { toolbox } = setting;
  const { user = LOCAL.user, signal } = options;
  const tool = toolbox.findEvenHidden(name, user);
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
