import { isDeepStrictEqual } from "node:util";
import type { Attachment, FileInfo } from "../../core/api/run.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { toJson } from "../../core/json/to-json.ts";
import { newId } from "../../core/system/ids.ts";
import { decidersFor } from "../access/rules.ts";
import type { ApprovalDecided, ApprovalRequested, Entry, ToolOutcome } from "../log/entries.ts";
import { argumentsOf, type CallState } from "../log/run-state.ts";
import { framesOf } from "../observe/logger.ts";
import type { RunLoop } from "../runs/run-loop.ts";
import { infoOf, toStoredFile } from "../store/files.ts";
import { RunHooks, reportHookFailure, scopeOf } from "./hooks/run-hooks.ts";
import { type HookedCall, type Screened, screenCall, screenResult } from "./hooks/tool-hooks.ts";
import type { ArgumentReader, Arguments } from "./tools/argument-reader.ts";
import { findClientTool } from "./tools/client-tools.ts";
import { Interrupted, Invocation } from "./tools/invoke.ts";
import { asksForApproval } from "./tools/needs-approval.ts";
import type { Tool } from "./tools/tool.ts";
import { Wait } from "./tools/wait.ts";
import { type Turn, withAncestors } from "./turn.ts";

const failed = (message: string): ToolOutcome => ({ status: "error", result: message });

export const unknownOutcome = (cause: string): ToolOutcome => ({
  status: "unknown",
  result: `${cause} Its outcome is unknown: it may or may not have taken effect. Check before you repeat it.`,
});

const REFUSALS = {
  approval: {
    expire: "Nobody approved this call in time, so it was not run.",
    reject: "A person rejected this call, so it was not run.",
  },
  question: { expire: "The user did not answer in time.", reject: "The user declined to answer." },
  "sign-in": {
    expire: "The user did not sign in in time, so the call was not run.",
    reject: "The user declined to sign in, so the call was not run.",
  },
  "client-tool": { expire: "The client sent no result in time.", reject: "The client gave no result." },
};

function refusal({ decision, reason }: ApprovalDecided, kind: keyof typeof REFUSALS = "approval"): ToolOutcome {
  const cause = REFUSALS[kind][decision === "expire" ? "expire" : "reject"];
  return { status: "rejected", result: `${cause}${reason ? ` Reason: ${reason}` : ""}` };
}

/** What the runtime's own tools may know of the run that calls them. */
export interface CallSite {
  readonly turn: Turn;
  readonly call: CallState;
  /** Runs a loop within the call. It is stopped, cancelled and woken with the loop around it. */
  runInner(loop: RunLoop): Promise<unknown>;
}

/** Takes one call as far as it can go: to its result, or to a request for approval. */
export class ToolCallRun implements CallSite {
  readonly turn: Turn;
  readonly call: CallState;
  inner: RunLoop | undefined;
  readonly #isStopping: () => boolean;
  readonly #invocation: Invocation;
  readonly #attached: Promise<Entry | undefined>[] = [];
  #isOver = false;
  #isInnerBroken = false;

  constructor(turn: Turn, call: CallState, isStopping: () => boolean) {
    const { host, lease, feed } = turn;
    const { decided, part } = call;
    this.turn = turn;
    this.call = call;
    this.#isStopping = isStopping;
    this.#invocation = new Invocation({
      ...scopeOf(host, lease.run),
      callId: part.id,
      approval: decided?.by && { by: decided.by, at: new Date(decided.decidedAt).toISOString() },
      attach: (attachment) => this.#attach(attachment),
      progress: (message) => {
        if (!this.#isOver) feed.report(part.id, host.secrets.mask(String(message)));
      },
    });
  }

  interrupt(code: string, message: string): void {
    this.#invocation.interrupt(code, message);
  }

  runInner(loop: RunLoop): Promise<unknown> {
    this.inner = loop;
    if (this.#isStopping()) loop.stop();
    return loop.run().catch((error: unknown) => {
      this.#isInnerBroken = true;
      loop.abandon();
      throw error;
    });
  }

  async advance(): Promise<void> {
    const { journal } = this.turn;
    const outcome = await this.#outcome();
    this.#isOver = true;
    if (journal.isAbandoned) return;
    if (outcome) {
      if (this.#attached.length)
        for (const entry of await Promise.all(this.#attached)) if (entry) journal.record(entry);
      journal.record({ type: "tool.finished", callId: this.call.part.id, ...outcome });
    }
    await journal.commit();
  }

  async #outcome(): Promise<ToolOutcome | undefined> {
    const { host, lease, journal } = this.turn;
    const { part, started, decided, asked, answered } = this.call;
    const { user } = lease.run.caller;
    const tool = host.toolbox.find(part.name, user) ?? findClientTool(journal.state.request, host.toolbox, part.name);
    if (asked && answered) {
      if (answered.decision !== "approve") return refusal(answered, asked.kind);
      if (asked.kind !== "sign-in") return this.#screened(asked.arguments, "ok", answered.answer);
    } else if (started && !(started.idempotent && tool?.idempotent)) {
      return unknownOutcome("The process stopped while this call was running.");
    }
    if (part.problem) return failed(part.problem);
    if (decided && decided.decision !== "approve") return refusal(decided);
    if (!tool) return failed(host.toolbox.describeUnknown(part.name, user));
    const reader = await tool.reader();
    const read = reader.read(argumentsOf(this.call));
    if (read.problem !== undefined) return failed(`Invalid arguments for ${part.name}: ${read.problem}.`);
    if (started) return this.#execute(tool, reader, read.arguments);

    let screened: Screened = { arguments: read.arguments, needsApproval: false };
    try {
      const call = { name: part.name, arguments: read.arguments };
      if (host.hooks.has("beforeTool"))
        screened = await screenCall(this.#hooked, call, reader, !!decided && !decided.arguments);
    } catch (error) {
      const { code, message } = reportHookFailure(host, error);
      return { status: code === "refused" ? "rejected" : "error", result: `The call was not run. ${message}` };
    }
    const { arguments: args, needsApproval, answer } = screened;
    if (!decided && (needsApproval || (await this.#needsApproval(tool, reader, args)))) return this.#ask(tool, args);
    return answer ? this.#screened(args, "ok", answer.result) : this.#execute(tool, reader, args);
  }

  get #hooked(): HookedCall {
    const { hooks, limits } = this.turn.host;
    return { hooks, invocation: this.#invocation, timeoutMs: limits.toolTimeout };
  }

  /** The outcome that is stored, once `afterTool` has seen it. */
  async #screened(args: Arguments, status: "ok" | "error", value: unknown): Promise<ToolOutcome> {
    const { host } = this.turn;
    const result = toJson(value, host.secrets.mask);
    if (!host.hooks.has("afterTool")) return { status, result };
    try {
      const changed = await screenResult(this.#hooked, { name: this.call.part.name, arguments: args }, status, result);
      return { status, result: toJson(changed, host.secrets.mask) };
    } catch (error) {
      this.#attached.length = 0;
      return failed(`The tool ran, but its result is withheld. ${reportHookFailure(host, error).message}`);
    }
  }

  async #needsApproval(tool: Tool, reader: ArgumentReader, args: Arguments): Promise<boolean> {
    const { host } = this.turn;
    for (const earlier of withAncestors(this.turn).at(-1)?.journal.state.allCalls() ?? []) {
      const mayHaveActed = earlier.outcome?.status === "unknown" && earlier.part.name === tool.info.name;
      if (mayHaveActed && isDeepStrictEqual(argumentsOf(earlier), args)) return true;
    }
    return asksForApproval(this.#hooked, tool, reader, args, host.log);
  }

  #ask(tool: Tool, args: Arguments, wait?: Pick<ApprovalRequested, "kind" | "url">): undefined {
    const { host, lease, journal } = this.turn;
    if (journal.isAbandoned || journal.state.isCancelled) return;
    journal.record({
      type: "approval.requested",
      id: newId("approval"),
      callId: this.call.part.id,
      tool: tool.info.name,
      arguments: args,
      agent: host.id,
      ...wait,
      deciders: decidersFor(lease.run.caller, wait ? ["requester"] : (tool.approvers ?? host.settings.approvers)),
      expiresAt: Date.now() + host.limits.approvalWait,
    });
  }

  #execute(tool: Tool, reader: ArgumentReader, args: Arguments): Promise<ToolOutcome | undefined> {
    const { telemetry, secrets } = this.turn.host;
    const call = { tool, callId: this.call.part.id, arguments: args, mask: secrets.mask };
    return telemetry.tool(
      call,
      () => this.#invoke(tool, reader, args),
      (outcome) => outcome,
    );
  }

  async #invoke(tool: Tool, reader: ArgumentReader, args: Arguments): Promise<ToolOutcome | undefined> {
    const { host, lease, journal } = this.turn;
    const { part, started, asked } = this.call;
    const { idempotent } = tool;
    if (journal.isAbandoned || journal.state.isCancelled) return undefined;
    if (!started || asked)
      journal.record({ type: "tool.started", callId: part.id, arguments: args, idempotent, isRepeat: asked && true });
    await journal.commit(!idempotent);
    try {
      const value = await this.#invocation.run(
        host.standInFor?.(tool) ?? tool,
        reader.revive(args),
        host.limits.toolTimeout,
        this,
      );
      if (value instanceof Wait) return value.request && this.#ask(tool, args, value.request);
      return await this.#screened(args, "ok", value);
    } catch (error) {
      // That is no result of the call: the whole run is recovered, and rejoins it.
      if (this.#isInnerBroken) throw error;
      if (error instanceof Interrupted) return idempotent ? failed(error.message) : unknownOutcome(error.message);
      const fields = { tool: part.name, runId: lease.run.id, callId: part.id };
      host.log.warn("A tool threw.", { ...fields, at: framesOf(error) });
      host.log.debug(messageOf(error), fields);
      const message = host.secrets.mask(messageOf(error));
      await new RunHooks(host, lease.run, this.#invocation.context.signal).onError({
        code: "tool-failed",
        message,
        tool: part.name,
      });
      return this.#screened(args, "error", message);
    }
  }

  #attach(attachment: Attachment): Promise<FileInfo> {
    const { host, lease } = this.turn;
    if (this.#isOver) throw new AgentfoldError("call-over", "attach() was called after the tool call had ended.");
    const file = toStoredFile(attachment);
    const info = infoOf(file);
    const stored = host.store.files.put(file, lease.run.caller, lease.session).then(() => info);
    const entry: Entry = { type: "file.created", callId: this.call.part.id, file: info, toModel: attachment.toModel };
    // A failure is the tool's to handle, through the promise that it gets.
    this.#attached.push(stored.then(() => entry).catch(() => undefined));
    return stored;
  }
}
