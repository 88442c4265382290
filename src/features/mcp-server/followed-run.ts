// A call that is a stored run: its progress is passed on, and what it asks is put to the client as forms.
import { setTimeout as sleep } from "node:timers/promises";
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { PendingApproval, RunResult } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { describeWaits, isUnattended } from "../../core/text/waits.ts";
import { decide } from "../../engine/approvals.ts";
import type { Engine } from "../../engine/engine.ts";
import { viewFor } from "../../engine/guest-view.ts";
import type { EventStream } from "../../engine/runs/run-watch.ts";
import { mayDecide } from "../../runtime/access/rules.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { askApproval } from "./approval-form.ts";
import { contentOf, failed } from "./content.ts";
import type { Call } from "./open-calls.ts";
import { askQuestion } from "./question-form.ts";

/** Clients commonly give up after a minute, which would cancel the run. */
const LONGEST_STAY_MS = 30_000;
const POLL_MS = 250;

/** Where a call had got to when it asked. */
export interface Place {
  runId: string;
  lastEventId?: string;
}

class FollowedRun {
  readonly #engine: Engine;
  readonly #call: Call;
  readonly #run: RunRecord;
  #lastEventId: string | undefined;

  constructor(engine: Engine, call: Call, run: RunRecord) {
    this.#engine = engine;
    this.#call = call;
    this.#run = run;
    this.#lastEventId = (call.place as Place | undefined)?.lastEventId;
  }

  async finish(): Promise<RunResult> {
    const patience = Date.now() + LONGEST_STAY_MS;
    let result = await this.#answer();
    while (
      result.status === "waiting" &&
      ((await this.#settleAny(result.approvals)) || (await this.#sitOut(result, patience)))
    )
      result = await this.#answer();
    return viewFor(this.#engine.host, this.#call.caller).result(result);
  }

  /** Resolves to false, at once, unless a sleep or a timeout ends in time. */
  async #sitOut({ waits, approvals }: RunResult, patience: number): Promise<boolean> {
    const end = Date.parse(waits?.[0]?.until ?? "");
    if (approvals.length || !(end < patience) || Date.now() > patience) return false;
    let isStopped = false;
    this.#call.onStop(() => (isStopped = true));
    await sleep(POLL_MS);
    return !isStopped;
  }

  async #answer(): Promise<RunResult> {
    const { runs } = this.#engine;
    const events = this.#call.wantsProgress() ? runs.events(this.#run, this.#lastEventId) : undefined;
    // Whatever breaks the stream also breaks the answer, which reports it.
    if (events) this.#report(events).catch(() => {});
    return runs.answer(this.#run, this.#call.onStop).finally(() => events?.close());
  }

  async #report(events: EventStream): Promise<void> {
    const view = viewFor(this.#engine.host, this.#call.caller);
    for (let batch = await events.next(); batch; batch = await events.next()) {
      this.#lastEventId = batch.at(-1)?.id ?? this.#lastEventId;
      for (const event of view.events(batch)) {
        if (event.type === "tool.started") this.#call.progress(`Calling ${event.name}`);
        if (event.type === "tool.progress") this.#call.progress(event.message);
      }
    }
  }

  /** Asks about what the caller may decide, and resolves to whether anything was settled. */
  async #settleAny(pending: PendingApproval[]): Promise<boolean> {
    const { host, runs } = this.#engine;
    const call = this.#call;
    let isSettled = false;
    for (const approval of pending) {
      const { id, tool, kind, question, arguments: args, parsedArguments = args } = approval;
      const stored = await host.store.approvals.get(id);
      if (!stored?.isPending || !mayDecide(call.caller, stored.deciders) || (kind && kind !== "question")) continue;
      const asked = { subject: id, place: { runId: this.#run.id, lastEventId: this.#lastEventId } satisfies Place };
      const verdict = kind ? undefined : await askApproval(call, tool, parsedArguments, asked, question);
      const decision = kind ? await askQuestion(call, approval, asked) : verdict && { decision: verdict };
      if (!decision) return false;
      await decide(host, runs, call.caller, id, decision).catch((error: unknown) => {
        if (!isAgentfoldError(error) || !/^(already-decided|invalid-request)$/.test(error.code)) throw error;
        if (error.code === "invalid-request")
          throw invalidRequest(`${error.message} The run ${this.#run.id} still waits.`);
      });
      isSettled = true;
    }
    return isSettled;
  }
}

/** Resolves when the run ends, or waits for what this call cannot bring about. A call that `ownsRun` cancels it too. */
export async function followRun(engine: Engine, call: Call, run: RunRecord, ownsRun: boolean): Promise<RunResult> {
  try {
    return await new FollowedRun(engine, call, run).finish();
  } finally {
    // A server that stops takes the run up again.
    if (call.isCancelled() && ownsRun) await engine.runs.cancel(run);
  }
}

/** Goes after "It waits". */
export function describeNeeds({ approvals, waits = [] }: RunResult): string {
  const needs = approvals.map(({ id, tool, kind, url }) => {
    if (kind === "sign-in") return `a sign-in at ${url} (if that ends with a code, give it as signInCode)`;
    return `${kind ? "an answer to" : "approval of"} ${tool} (${id})`;
  });
  return needs.length
    ? `for ${needs.join(" and ")}`
    : describeWaits(waits.filter(isUnattended)) || "for an earlier message of this session";
}

export async function attachmentsOf(
  { host }: Engine,
  run: RunRecord,
  { files }: RunResult,
): Promise<CallToolResult["content"]> {
  const { store, secrets } = await personalHost(host, run.caller);
  const content: CallToolResult["content"] = [];
  for (const file of files) {
    const data = await store.files.data(file.id);
    if (data) content.push(contentOf({ ...file, data }, secrets.mask));
  }
  return content;
}

export async function giveSignInCode(
  { host, runs }: Engine,
  { caller }: Call,
  run: RunRecord,
  answer: string,
): Promise<void> {
  const wait = (await runs.result(run)).approvals.find(({ kind }) => kind === "sign-in");
  if (wait) await decide(host, runs, caller, wait.id, { decision: "approve", answer });
}

export function asRefusal(error: unknown): CallToolResult {
  if (!isAgentfoldError(error)) throw error;
  return failed(error.message);
}
