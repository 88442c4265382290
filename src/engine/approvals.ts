import type { Decision } from "../core/api/run.ts";
import type { ApprovalDetails, ApprovalInfo, ApprovalPage } from "../core/api/session.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { invalidRequest, notFound } from "../core/errors/refusals.ts";
import type { Arguments } from "../core/json/argument-reader.ts";
import { toJson } from "../core/json/to-json.ts";
import { type Caller, keysOf, mayDecide } from "../runtime/access/rules.ts";
import { readAhead } from "../runtime/calls/parse-arguments.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { pendingOf, type WaitResolved } from "../runtime/log/entries.ts";
import { hostOf } from "../runtime/runs/host.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import { alreadyDecided, messageBehind } from "./approval-story.ts";
import type { FeatureWaitRules, Host } from "./host.ts";
import { checkLimit } from "./pages.ts";
import { checkMessageSize } from "./runs/message-size.ts";
import type { Runs } from "./runs/runs.ts";
import type { ApprovalHead, ApprovalStore, StoredApproval } from "./store/store.ts";

const PAGE_BYTES = 4 * 1024 * 1024;

function describe(approval: StoredApproval): ApprovalInfo {
  const { run, requestedAt, expiresAt } = approval;
  const { user } = run.caller;
  return {
    ...pendingOf(approval),
    runId: run.id,
    sessionId: run.sessionId,
    owner: run.caller.owner,
    requester: { id: user.id, name: user.name, tenant: user.tenant },
    requestedAt: new Date(requestedAt).toISOString(),
    expiresAt: new Date(expiresAt).toISOString(),
  };
}

/** The pending approvals that the caller may decide, oldest first. */
export async function pendingApprovals(
  store: ApprovalStore,
  caller: Caller,
  { limit = 200, cursor }: { limit?: number; cursor?: string } = {},
): Promise<ApprovalPage> {
  checkLimit(limit);
  const filter = { keys: keysOf(caller), owner: caller.owner, after: cursor, limit: limit + 1, mostBytes: PAGE_BYTES };
  const page = (await store.pending(filter)).slice(0, limit);
  const last = page.at(-1);
  return { approvals: page.map(describe), ...(last?.hasNext && { next: last.id }) };
}

async function toolOf(host: Host, approval: StoredApproval): Promise<Tool | undefined> {
  const { caller } = approval.run;
  const request = { caller, secrets: await host.vault.secretsOf(caller.owner, host.secrets), wanted: [approval.tool] };
  return (await hostOf(host, approval.agent)?.toolbox.completed(request))?.get(approval.tool);
}

async function checkEdits(host: Host, approval: StoredApproval, edited: Arguments): Promise<Arguments> {
  const tool = await toolOf(host, approval);
  if (!tool) throw invalidRequest(`The tool ${approval.tool} no longer exists, so its arguments cannot be edited.`);
  const read = await readAhead(await tool.reader(), toJson(edited));
  if (read.problem === undefined) return read.arguments;
  throw new AgentfoldError("invalid-arguments", `Invalid arguments for ${approval.tool}: ${read.problem}.`);
}

/** Without rules, this build lacks the kind of wait, and leaves the answer to a node that has it. */
async function checkAnswer(approval: StoredApproval, decision: Decision, rules?: FeatureWaitRules): Promise<unknown> {
  const [{ kind, question }, { answer, arguments: args }] = [approval, decision];
  if (question && args) throw invalidRequest("A workflow's request takes no edits. Approve it as it is, or reject it.");
  const takesAnswer = kind && !rules ? answer !== undefined : rules?.takesAnswer;
  if (kind && args) throw invalidRequest("Only the arguments of a call that waits for approval can be edited.");
  if (takesAnswer && answer === undefined)
    throw invalidRequest('This call waits for an "answer". Give one, or reject.');
  if (!takesAnswer && answer !== undefined) throw invalidRequest('This call takes no "answer". Approve or reject it.');
  if (!takesAnswer) return undefined;
  const json = toJson(answer);
  const problem = await rules?.problemWith?.(approval, json);
  if (problem) throw invalidRequest(`The answer does not fit the question: ${problem}.`);
  return json;
}

const settled = (): AgentfoldError =>
  new AgentfoldError("already-decided", "This approval has been decided, has expired or was cancelled.");

async function find(store: ApprovalStore, caller: Caller, id: string): Promise<StoredApproval> {
  const approval = await store.get(id);
  if (!approval || !mayDecide(caller, approval.deciders)) {
    if (approval?.run.caller.owner !== caller.owner) throw notFound("approval");
    throw new AgentfoldError("forbidden", "Someone else has to decide on your request.");
  }
  return approval;
}

export async function findPending(store: ApprovalStore, caller: Caller, id: string): Promise<StoredApproval> {
  const approval = await find(store, caller, id);
  if (!approval.isPending) throw settled();
  return approval;
}

export async function approvalDetails(host: Host, caller: Caller, id: string): Promise<ApprovalDetails> {
  const approval = await find(host.store.approvals, caller, id);
  if (!approval.isPending) throw await alreadyDecided(host.store, approval);
  const { description, inputSchema } =
    (!approval.kind && !approval.question && (await toolOf(host, approval))?.info) || {};
  return { ...describe(approval), description, inputSchema, message: await messageBehind(host.store, approval) };
}

function resolutionOf(caller: Caller, id: string, checked: Decision): WaitResolved {
  return {
    type: "wait.resolved",
    id,
    outcome: checked.decision === "approve" ? "fulfilled" : "rejected",
    by: caller.user,
    at: Date.now(),
    arguments: checked.arguments,
    value: checked.answer,
    reason: checked.reason?.toWellFormed(),
  };
}

async function resolve(store: ApprovalStore, resolution: WaitResolved): Promise<void> {
  if (!(await store.resolve(resolution))) throw settled();
}

/** Whether only the agent can check the decision, or has hooks that must see its words. */
export function needsAgent(
  { kind, answerSchema, isForModel }: Pick<StoredApproval, "kind" | "answerSchema" | "isForModel">,
  { decision, reason, answer, arguments: edited }: Decision,
): boolean {
  if (isForModel && (reason || answer !== undefined)) return true;
  const isPlain = kind === (answer === undefined ? undefined : "question") && !edited && !answerSchema;
  return decision === "approve" && !isPlain;
}

/** For a decision that does not need the agent. */
export const decideAlone = (store: ApprovalStore, caller: Caller, id: string, given: Decision): Promise<void> =>
  resolve(store, resolutionOf(caller, id, { ...given, arguments: undefined }));

export function checkDecision(host: Host, { decision, reason, answer, arguments: edited }: Decision): void {
  if (decision !== "approve" && decision !== "reject") throw invalidRequest('decision must be "approve" or "reject".');
  checkMessageSize("The decision", host.limits, answer, edited, reason);
}

/** For a decision that has been checked against its approval. */
export async function storeDecision(
  host: Host,
  runs: Runs,
  caller: Caller,
  approval: ApprovalHead,
  checked: Decision,
): Promise<void> {
  const { id, run } = approval;
  let resolution = resolutionOf(caller, id, checked);
  const asker = approval.isForModel ? hostOf(host, approval.agent) : undefined;
  if (asker?.hooks.has("beforeContent"))
    resolution = await (await import("./screen-decision.ts")).screenDecision(asker, approval, resolution);
  await resolve(host.store.approvals, resolution);
  host.log.info("approval", { approvalId: id, runId: run.id, decision: checked.decision, by: caller.owner });
  runs.noticeInbox(run);
}

/** Resolves, with the run that now goes on, once the decision is on disk. */
export async function decide(host: Host, runs: Runs, caller: Caller, id: string, given: Decision): Promise<RunRecord> {
  const { decision, reason } = given;
  checkDecision(host, given);
  const approval = await findPending(host.store.approvals, caller, id);
  const rules = approval.kind && hostOf(host, approval.agent)?.waitRules[approval.kind];
  if (rules?.confirm && decision === "approve" && given.answer !== undefined) {
    await rules.confirm(approval, given.answer, { host, decide: (...decided) => decide(host, runs, ...decided) });
    return approval.run;
  }
  const answer = decision === "approve" ? await checkAnswer(approval, given, rules) : undefined;
  const edited =
    decision === "approve" && given.arguments ? await checkEdits(host, approval, given.arguments) : undefined;
  await storeDecision(host, runs, caller, approval, { decision, reason, answer, arguments: edited });
  return approval.run;
}
