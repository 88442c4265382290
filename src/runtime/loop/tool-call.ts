import { isDeepStrictEqual } from "node:util";
import { AgentfoldError, messageOf } from "../../core/errors.ts";
import type { Attachment, FileInfo } from "../../core/run.ts";
import { decidersFor } from "../access.ts";
import { infoOf, toStoredFile } from "../files.ts";
import { RunHooks, reportHookFailure, scopeOf } from "../hooks/run-hooks.ts";
import { type HookedCall, type Screened, screenCall, screenResult } from "../hooks/tool-hooks.ts";
import { newId } from "../ids.ts";
import type { ApprovalDecided, Entry, ToolOutcome } from "../log-entry.ts";
import { framesOf } from "../logger.ts";
import { toJson } from "../to-json.ts";
import type { ArgumentReader, Arguments } from "../tools/argument-reader.ts";
import { Interrupted, Invocation } from "../tools/invoke.ts";
import type { Tool } from "../tools/tool.ts";
import type { Turn } from "./model-step.ts";
import { argumentsOf, type CallState } from "./run-state.ts";

const failed = (message: string): ToolOutcome => ({ status: "error", result: message });

export const unknownOutcome = (cause: string): ToolOutcome => ({
  status: "unknown",
  result: `${cause} Its outcome is unknown: it may or may not have taken effect. Check before you repeat it.`,
});

const isLeftOut = (value: unknown, [key, ...rest]: string[]): boolean =>
  key !== undefined && (!Object.hasOwn(Object(value), key) || isLeftOut(Object(value)[key], rest));

function refusal({ decision, reason }: ApprovalDecided): ToolOutcome {
  const cause = decision === "expire" ? "Nobody approved this call in time" : "A person rejected this call";
  return { status: "rejected", result: `${cause}, so it was not run.${reason ? ` Reason: ${reason}` : ""}` };
}

/** Takes one call as far as it can go: to its result, or to a request for approval. */
export class ToolCallRun {
  readonly #turn: Turn;
  readonly #call: CallState;
  readonly #invocation: Invocation;
  readonly #attached: Promise<Entry | undefined>[] = [];
  #isOver = false;

  constructor(turn: Turn, call: CallState) {
    const { host, lease, feed } = turn;
    const { decided, part } = call;
    this.#turn = turn;
    this.#call = call;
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

  async advance(): Promise<void> {
    const { journal } = this.#turn;
    const outcome = await this.#outcome();
    this.#isOver = true;
    if (journal.isAbandoned) return;
    if (outcome) {
      if (this.#attached.length)
        for (const entry of await Promise.all(this.#attached)) if (entry) journal.record(entry);
      journal.record({ type: "tool.finished", callId: this.#call.part.id, ...outcome });
    }
    await journal.commit();
  }

  async #outcome(): Promise<ToolOutcome | undefined> {
    const { host, lease } = this.#turn;
    const { part, started, decided } = this.#call;
    const { user } = lease.run.caller;
    const tool = host.toolbox.find(part.name, user);
    if (started && !(started.idempotent && tool?.idempotent)) {
      return unknownOutcome("The process stopped while this call was running.");
    }
    if (part.problem) return failed(part.problem);
    if (decided && decided.decision !== "approve") return refusal(decided);
    if (!tool) return failed(host.toolbox.describeUnknown(part.name, user));
    const reader = await tool.reader();
    const read = reader.read(argumentsOf(this.#call));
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
    const { hooks, limits } = this.#turn.host;
    return { hooks, invocation: this.#invocation, timeoutMs: limits.toolTimeout };
  }

  /** The outcome that is stored, once `afterTool` has seen it. */
  async #screened(args: Arguments, status: "ok" | "error", value: unknown): Promise<ToolOutcome> {
    const { host } = this.#turn;
    const result = toJson(value, host.secrets.mask);
    if (!host.hooks.has("afterTool")) return { status, result };
    try {
      const changed = await screenResult(this.#hooked, { name: this.#call.part.name, arguments: args }, status, result);
      return { status, result: toJson(changed, host.secrets.mask) };
    } catch (error) {
      this.#attached.length = 0;
      return failed(`The tool ran, but its result is withheld. ${reportHookFailure(host, error).message}`);
    }
  }

  async #needsApproval(tool: Tool, reader: ArgumentReader, args: Arguments): Promise<boolean> {
    const { host, journal } = this.#turn;
    const { approval, computedDefaults } = tool;
    for (const earlier of journal.state.calls.values()) {
      const mayHaveActed = earlier.outcome?.status === "unknown" && earlier.part.name === tool.info.name;
      if (mayHaveActed && isDeepStrictEqual(argumentsOf(earlier), args)) return true;
    }
    if (typeof approval === "boolean") return approval;
    // The predicate cannot be shown a default that only the function will compute.
    if (computedDefaults?.some((path) => isLeftOut(args, path))) return true;
    try {
      const ask = (): unknown => approval(reader.revive(args), this.#invocation.context);
      return (await this.#invocation.within(host.limits.toolTimeout, ask)) !== false;
    } catch (error) {
      host.log.warn("An approval predicate failed, so the call asks.", { tool: tool.info.name, at: framesOf(error) });
      return true;
    }
  }

  #ask(tool: Tool, args: Arguments): undefined {
    const { host, lease, journal } = this.#turn;
    if (journal.isAbandoned || journal.state.isCancelled) return;
    journal.record({
      type: "approval.requested",
      id: newId("approval"),
      callId: this.#call.part.id,
      tool: tool.info.name,
      arguments: args,
      deciders: decidersFor(lease.run.caller, tool.approvers ?? host.settings.approvers),
      expiresAt: Date.now() + host.limits.approvalWait,
    });
  }

  async #execute(tool: Tool, reader: ArgumentReader, args: Arguments): Promise<ToolOutcome | undefined> {
    const { host, lease, journal } = this.#turn;
    const { part, started } = this.#call;
    const { idempotent } = tool;
    if (journal.isAbandoned || journal.state.isCancelled) return undefined;
    if (!started) journal.record({ type: "tool.started", callId: part.id, arguments: args, idempotent });
    await journal.commit(!idempotent);
    try {
      const value = await this.#invocation.run(tool, reader.revive(args), host.limits.toolTimeout);
      return await this.#screened(args, "ok", value);
    } catch (error) {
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
    const { host, lease } = this.#turn;
    if (this.#isOver) throw new AgentfoldError("call-over", "attach() was called after the tool call had ended.");
    const file = toStoredFile(attachment);
    const info = infoOf(file);
    const stored = host.store.files.put(file, lease.run.caller, lease.session).then(() => info);
    const entry: Entry = { type: "file.created", callId: this.#call.part.id, file: info, toModel: attachment.toModel };
    // A failure is the tool's to handle, through the promise that it gets.
    this.#attached.push(stored.then(() => entry).catch(() => undefined));
    return stored;
  }
}
