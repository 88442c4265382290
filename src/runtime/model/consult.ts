// A hook's `generate`: one request with the retries, pacing and fallbacks of a step, but outside any conversation.

import type { GenerateOptions } from "../../core/api/interceptor.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { CallScope } from "../calls/tools/context.ts";
import { type Logged, textOf } from "../log/entries.ts";
import type { Journal } from "../log/journal.ts";
import { RunState } from "../log/run-state.ts";
import type { RunRecord } from "../store/store.ts";
import { askModels } from "./ask-models.ts";
import { overBudget } from "./budget.ts";
import { Conversation } from "./conversation.ts";
import type { ModelHost, ModelRun } from "./model-run.ts";
import { openProfile } from "./profiles.ts";

const INSTRUCTIONS = "Do what the message asks. A program reads your answer, so give only the result.";

/** Nothing of the exchange is stored, since it may hold just what the hook is about to remove. */
function unstoredJournal(): Journal {
  const entries: Logged[] = [];
  return {
    entries,
    state: new RunState(),
    isAbandoned: false,
    record: (entry) => void entries.push({ position: entries.length + 1, at: Date.now(), entry }),
    commit: async () => {},
    commitSoon() {},
    history: () => entries,
  };
}

const sideRun = (host: ModelHost, { runId, sessionId, budgetOf }: CallScope, stopping: AbortSignal): ModelRun => ({
  host,
  run: { id: runId, sessionId, caller: budgetOf } as RunRecord,
  journal: unstoredJournal(),
  conversation: new Conversation(0),
  epoch: 0,
  feed: { attempt: undefined, beginAttempt() {}, stream() {} },
  isBackground: false,
  isUnscreened: true,
  stopping,
  hasMail: () => false,
  renewTools: async () => {},
});

export async function consult(
  host: ModelHost,
  text: string,
  { instructions = INSTRUCTIONS, profile }: GenerateOptions,
  scope: CallScope,
  signal: AbortSignal,
): Promise<string> {
  if ([text, instructions].some((given) => typeof given !== "string" || !given.trim()))
    throw new AgentfoldError("invalid-request", "generate() needs a prompt, and any instructions, as text.");
  const active = sideRun(host, scope, signal);
  const limit = scope.budgetOf && (await overBudget(active));
  if (limit) throw new AgentfoldError(limit.code as ErrorCode, limit.message);
  active.setup = profile === undefined ? host : await openProfile(host, profile);
  const request = { instructions, tools: [], messages: [{ role: "user" as const, text: text.toWellFormed() }] };
  const asked = await askModels(active, request, false, signal, () => false);
  if (!asked || signal.aborted) throw new AgentfoldError("cancelled", "The hook ended before the model had answered.");
  if ("error" in asked) {
    // A provider's own words may quote the prompt.
    host.log.debug(asked.error.message);
    throw new AgentfoldError(asked.error.code as ErrorCode, `The model gave no answer (${asked.error.code}).`);
  }
  const { provider, model, usage, cost, took, parts, stoppedBy } = asked.step;
  scope.onConsulted?.({ type: "consulted", provider, model, usage, cost, took });
  const answer = textOf(parts).trim();
  if (answer && !stoppedBy) return answer;
  throw new AgentfoldError("bad-reply", `The model's answer was ${stoppedBy ? "cut off or filtered" : "empty"}.`);
}
