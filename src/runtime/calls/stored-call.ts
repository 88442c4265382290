import { isDeepStrictEqual } from "node:util";
import type { Attachment, FileInfo } from "../../core/api/run.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { newId } from "../../core/system/ids.ts";
import { framesOf } from "../../core/system/logger.ts";
import { nextTurn } from "../../core/system/pacer.ts";
import type { ResultRoom } from "../../core/system/result-room.ts";
import { decidersFor } from "../access/rules.ts";
import {
  type Call,
  type Entry,
  isForPerson,
  type PersonAsked,
  type ToolOutcome,
  type WaitResolved,
} from "../log/entries.ts";
import { argumentsOf, type CallState, ownOpenWaits, type RunState } from "../log/run-state.ts";
import { infoOf, toStoredFile } from "../store/files.ts";
import type { CallHost } from "./call-host.ts";
import { type Driver, Halted, parametersDiffer, replayMismatch, TOOL_IS_GONE } from "./driver.ts";
import { hooksOf, paidBy, reportHookFailure, scopeOf } from "./hooks/run-hooks.ts";
import {
  type CallMaker,
  type Passage,
  passCall,
  passResult,
  type Stage,
  unknownOutcome,
  WITHHELD,
} from "./pipeline.ts";
import type { Claim, Places } from "./places.ts";
import type { CallSite, RunPort } from "./run-port.ts";
import { Invocation } from "./tools/invoke.ts";
import { isRepeatable, type Tool } from "./tools/tool.ts";
import type { PersonRequest, WaitRequest, WaitRules } from "./wait.ts";

/** A run, as its calls see it. */
export interface CallingRun extends RunPort {
  readonly host: CallHost;
  /** That of the outermost run, which holds this one's too. */
  readonly wholeState: RunState;
  /** The bounds of this run and of those around it. */
  readonly places: Places[];
  /** That of the outermost run. */
  readonly resultRoom: ResultRoom;
  report(callId: string, message: string): void;
}

const APPROVAL: WaitRules = {
  expired: "Nobody approved this call in time, so it was not run.",
  rejected: "A person rejected this call, so it was not run.",
};

const failed = (message: string): ToolOutcome => ({ status: "error", result: message });

/** One that is `cleared` does the work of a model's call in the background. */
const isModelsCall = (call: Call): boolean => "type" in call || !!call.cleared;

const mayHaveActed = ({ started, isPaused, child }: CallState): boolean => !!started && (!isPaused || !!child);

/** Whether the function has failed in a way after which it is safe to try again. */
const mayPassLater = (passage: Passage, { idempotent }: Tool): boolean =>
  passage.is === "interrupted"
    ? !!idempotent && passage.error.code === "tool-timeout"
    : passage.is === "done" && passage.status === "error" && !isWithheld(passage.thrown);

const isWithheld = (thrown: unknown): boolean => isAgentfoldError(thrown) && thrown.code === "unusable-result";

const withdrawals = (call: CallState): Entry[] =>
  ownOpenWaits(call).map(({ id }) => ({ type: "wait.resolved", id, outcome: "withdrawn", at: Date.now() }));

function stageOf({ part, started, approval }: CallState): Stage {
  if (started || part.cleared) return "started";
  return approval?.resolved ? (approval.resolved.arguments ? "edited" : "approved") : "new";
}

/** Takes a call of a run through the pipeline and logs what comes of it: its result, or what it waits for. */
export class StoredCall implements CallMaker {
  readonly host: CallHost;
  readonly invocation: Invocation;
  readonly site: CallSite;
  readonly places: Places[];
  readonly isForModel: boolean;
  tool: Tool | undefined;
  readonly #run: CallingRun;
  readonly #call: CallState;
  readonly #attached: Promise<Entry | undefined>[] = [];
  #queued: Claim | undefined;
  #isStopping = false;
  #isOver = false;
  #resultBytes = 0;
  #childFailure: unknown;

  constructor(calling: CallingRun, call: CallState, runChild: CallSite["runChild"]) {
    const { host, run, journal } = calling;
    const { id: callId } = call.part;
    const decision = call.approval?.resolved;
    this.host = host;
    this.places = calling.places;
    this.isForModel = host.hooks.has("beforeContent") && isModelsCall(call.part);
    this.#run = calling;
    this.#call = call;
    this.site = {
      run,
      journal,
      call,
      wholeState: calling.wholeState,
      isGuarded: this.isForModel,
      trace: () => host.telemetry.carrier(),
      runChild: (request, options) =>
        runChild(request, options).catch((error: unknown) => {
          this.#childFailure = error;
          throw error;
        }),
    };
    this.invocation = new Invocation({
      ...scopeOf(host, run),
      ...paidBy(calling),
      callId,
      approval: decision?.by
        ? { by: decision.by, at: new Date(decision.at).toISOString() }
        : call.part.cleared?.approval,
      attach: (attachment) => this.#attach(attachment),
      progress: (message) => {
        if (!this.#isOver) calling.report(callId, host.secrets.mask(String(message)));
      },
    });
  }

  get approvedAs(): unknown {
    const { opened, resolved } = this.#call.approval ?? {};
    return opened && isForPerson(opened) && !resolved?.arguments ? opened.on.parsedArguments : undefined;
  }

  /** A function that is executing may finish. A call that queues for a place, now or later, is left unstarted. */
  stop(): void {
    this.#isStopping = true;
    this.#queued?.release();
  }

  interrupt(code: ErrorCode, message: string): void {
    this.stop();
    this.invocation.interrupt(code, message);
  }

  async advance(driver: Driver): Promise<void> {
    const { journal } = this.#run;
    const tool = (this.tool = driver.toolFor(this.#call.part));
    // A file's further pages come from the store.
    const providing = tool?.isOnDemand ? undefined : this.host.store.largeUploads.provide(this.#run.run);
    if (providing) await providing;
    const outcome = await this.#outcome(tool);
    this.#isOver = true;
    if (outcome && this.#attached.length && !journal.isAbandoned)
      for (const entry of await Promise.all(this.#attached)) if (entry) journal.record(entry);
    if (journal.isAbandoned) return;
    if (outcome) {
      for (const entry of withdrawals(this.#call)) journal.record(entry);
      journal.record({ type: "tool.finished", callId: this.#call.part.id, ...outcome });
    }
    // If a crash loses this result, the call runs again, so it can wait for the commit that starts the next one.
    if (outcome && this.#call.started?.idempotent) journal.commitSoon(driver.answersWithinMs);
    else await journal.commit();
  }

  /** Repeating a call that may have acted is for a person to decide. */
  mustAsk({ info, isInternal, asksAgain }: Tool, args: Arguments): boolean {
    const isSame = (earlier: CallState): boolean =>
      !earlier.part.kind && earlier.part.name === info.name && isDeepStrictEqual(argumentsOf(earlier), args);
    return !isInternal && (this.#run.wholeState.unknown.some(isSame) || !!asksAgain?.(args));
  }

  onQueued(claim: Claim): void {
    this.#queued = claim;
    if (this.#isStopping) claim.release();
  }

  async beforeStart(tool: Tool, args: Arguments): Promise<boolean> {
    const { journal } = this.#run;
    const idempotent = isRepeatable(tool);
    const { part, started, isPaused, isCancelled } = this.#call;
    const hasLeftQueue = this.#queued && this.#isStopping;
    this.#queued = undefined;
    if (journal.isAbandoned || isCancelled || hasLeftQueue) return false;
    if (!started || isPaused)
      journal.record({ type: "tool.started", callId: part.id, arguments: args, idempotent, isRepeat: started && true });
    // Whatever a child run does, it commits first.
    if (!tool.runsChild) await journal.commit(!idempotent);
    // Or calls that return at once would all hold their results before any is measured.
    if (journal.state.open.size > 1 || this.#run.wholeState.open.size > 1) await nextTurn();
    return true;
  }

  onResult(result: unknown): void {
    const { resultRoom } = this.#run;
    resultRoom.giveBack(this.#resultBytes);
    this.#resultBytes = 0;
    this.#resultBytes = resultRoom.take(result);
  }

  async onThrown(error: unknown): Promise<void> {
    // That is no result of the call: the whole run is recovered, and rejoins it.
    if (this.#childFailure) throw this.#childFailure;
    const { host, run } = this.#run;
    const { id: callId, name: tool } = this.#call.part;
    const fields = { tool, runId: run.id, callId };
    host.log.warn("A tool threw.", { ...fields, at: framesOf(error) });
    host.log.debug(messageOf(error), fields);
    const message = host.secrets.mask(messageOf(error));
    await hooksOf(this.#run, this.invocation.context.signal).onError({ code: "tool-failed", message, tool });
  }

  async #outcome(tool: Tool | undefined): Promise<ToolOutcome | undefined> {
    const { part, started, isPaused, approval, news, child } = this.#call;
    const isReplayed = !!child?.state.request.replays;
    if (isReplayed && !tool?.runsChild) throw new Halted(replayMismatch(part.name, TOOL_IS_GONE));
    if (isPaused && news?.resolved && news.opened.callId === part.id && isForPerson(news.opened)) {
      const { kind = "", arguments: args } = news.opened.on;
      const rules = tool?.waitRules ?? this.host.waitRules[kind];
      if (rules && news.resolved.outcome !== "fulfilled") return this.#refusal(news.resolved, rules);
      if (rules?.takesAnswer)
        return this.#log(
          await passResult(
            this,
            { name: part.name, arguments: args },
            "ok",
            news.resolved.value,
            !!news.resolved.isScreened,
          ),
        );
    }
    if (mayHaveActed(this.#call) && !(started?.idempotent && tool && isRepeatable(tool)))
      return unknownOutcome("The process stopped while this call was running.");
    if (part.problem) return failed(part.problem);
    if (approval?.resolved && approval.resolved.outcome !== "fulfilled")
      return this.#refusal(approval.resolved, APPROVAL);
    if (!tool) return failed(this.host.toolbox.describeUnknown(part.name, this.#run.run.caller.user));
    const passage = await passCall(this, tool, argumentsOf(this.#call), stageOf(this.#call));
    if (isReplayed && passage.is === "invalid")
      throw new Halted(replayMismatch(part.name, parametersDiffer(passage.message)));
    const nextTry = mayPassLater(passage, tool) && tool.retryAfter?.(this.#call.waits.length + 1);
    return nextTry && !this.#call.isCancelled ? this.#openWait(nextTry) : this.#log(passage, tool);
  }

  async #refusal({ outcome, reason, isScreened }: WaitResolved, rules: WaitRules): Promise<ToolOutcome> {
    const cause = rules[outcome === "rejected" ? "rejected" : "expired"];
    // It was decided where there was no such hook, as before this build.
    if (reason && this.isForModel && !isScreened) {
      const hooks = hooksOf(this.#run, this.invocation.context.signal);
      reason = await hooks.beforeContent({ source: "message", text: reason }).catch(() => undefined);
    }
    return { status: "rejected", result: `${cause}${reason ? ` Reason: ${reason}` : ""}` };
  }

  /** Gives the call's outcome, or logs what it waits for. */
  #log(passage: Passage, tool?: Tool): ToolOutcome | undefined {
    switch (passage.is) {
      case "done":
        return {
          status: passage.status,
          result: passage.result ?? null,
          types: passage.types,
          backgroundRunId: passage.backgroundRunId,
        };
      case "invalid":
        return failed(passage.message);
      case "stopped": {
        const { code, message } = reportHookFailure(this.host, passage.error);
        const result = `The call was not run. ${message}`;
        return code === "refused" ? { status: "rejected", result, isRefused: true } : failed(result);
      }
      case "withheld":
        this.#attached.length = 0;
        this.onResult(null);
        return failed(`${WITHHELD} ${reportHookFailure(this.host, passage.error).message}`);
      case "interrupted":
        return tool?.idempotent ? failed(passage.error.message) : unknownOutcome(passage.error.message);
      case "unapproved": {
        const { is, ...shown } = passage;
        return this.#openWait({ on: { ...shown, approvers: tool?.approvers } });
      }
      case "waiting":
        return this.#pause(passage.wait.requests, passage.arguments);
      case "unstarted":
        return undefined;
    }
  }

  #pause(requests: WaitRequest[], args: Arguments): ToolOutcome | undefined {
    const { journal } = this.#run;
    const { part, child, news, isCancelled } = this.#call;
    for (const request of requests) this.#openWait(request, args);
    if (requests.length || isCancelled || journal.isAbandoned) return undefined;
    if (!child && !news && !ownOpenWaits(this.#call).length) return failed("The tool waits, but for nothing.");
    // A child run that was only stopped goes on as soon as a process takes the run up.
    if (!child || !this.#isStopping) journal.record({ type: "tool.paused", callId: part.id });
    return undefined;
  }

  #person({ approvers, ...shown }: PersonRequest, args: Arguments): PersonAsked {
    const usual = shown.kind ? ["requester"] : this.host.settings.approvers;
    const deciders = decidersFor(this.#run.run.caller, approvers ?? usual);
    const { name: tool, hidden, kind } = this.#call.part;
    const isForOthers = (deciders.barred && (hidden || kind) && true) || undefined;
    return {
      tool,
      arguments: args,
      agent: this.host.id,
      deciders,
      isForModel: this.isForModel || undefined,
      hidden,
      isForOthers,
      ...shown,
    };
  }

  #openWait(request: WaitRequest, args: Arguments = {}): undefined {
    const { isBrief, until = Date.now() + this.host.limits.approvalWait } = request;
    const on = request.on === "time" || "signal" in request.on ? request.on : this.#person(request.on, args);
    const { journal } = this.#run;
    if (journal.isAbandoned || this.#call.isCancelled) return;
    // JSON has no Infinity.
    const deadline = Math.min(until, Number.MAX_SAFE_INTEGER);
    const { id: callId } = this.#call.part;
    journal.record({ type: "wait.opened", id: newId("approval"), callId, on, until: deadline, isBrief });
  }

  #attach(attachment: Attachment): Promise<FileInfo> {
    const { host, run } = this.#run;
    if (this.#isOver) throw new AgentfoldError("call-over", "attach() was called after the tool call had ended.");
    const file = toStoredFile(attachment);
    const info = infoOf(file);
    const stored = host.store.files.put(file, run.caller, run.session).then(() => info);
    const entry: Entry = { type: "file.created", callId: this.#call.part.id, file: info, toModel: attachment.toModel };
    // A failure is the tool's to handle, through the promise that it gets.
    this.#attached.push(stored.then(() => entry).catch(() => undefined));
    return stored;
  }
}

/**
 * A result for an open call that will not go on, after those for the calls of its child run. `withdraws` is for when
 * the outermost run goes on, since only its end closes all waits.
 */
export function lastResults(call: CallState, cause: string, withdraws: boolean): Entry[] {
  const { id: callId } = call.part;
  const inner = [...(call.child?.state.open ?? [])].flatMap((each) => lastResults(each, cause, withdraws));
  const outcome = mayHaveActed(call)
    ? unknownOutcome(`${cause} during this call.`)
    : failed(`${cause} before this call started.`);
  return [
    ...inner.map((entry): Entry => ({ type: "delegated", callId, entry })),
    ...(withdraws ? withdrawals(call) : []),
    { type: "tool.finished", callId, ...outcome, isGivenUp: true },
  ];
}
