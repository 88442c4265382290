import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/server";
import { type Decision, hasEnded, type PendingApproval, type RunResult } from "../../core/api/run.ts";
import type { McpServerConfig } from "../../core/config/feature-config.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { decide } from "../../engine/approvals.ts";
import type { Engine } from "../../engine/engine.ts";
import { viewFor } from "../../engine/guest-view.ts";
import { mayDecide } from "../../runtime/access/rules.ts";
import type { EventStream } from "../../runtime/runs/events/run-watch.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { askApproval } from "./approval-form.ts";
import type { Asked } from "./asked-forms.ts";
import { contentOf, failed, text } from "./content.ts";
import type { Offer } from "./offered-tool.ts";
import type { Call } from "./open-calls.ts";

const TEXT = { type: "string" };

const INPUT = {
  message: { ...TEXT, description: "What to tell or ask the agent." },
  sessionId: { ...TEXT, description: "From an earlier answer, to go on with that conversation." },
  runId: { ...TEXT, description: "In place of a message: from an answer that was not ready, to ask for it again." },
  signInCode: { ...TEXT, description: "With runId: the code that the user was shown after a sign-in." },
};

const OUTPUT: JsonSchema = {
  type: "object",
  properties: { output: TEXT, status: TEXT, sessionId: TEXT, runId: TEXT },
  required: ["output", "status", "sessionId", "runId"],
};

async function askQuestion(call: Call, args: unknown, asked: Asked): Promise<Decision | undefined> {
  const { question, options } = args as { question: string; options?: string[] };
  const description = options?.length ? `For example: ${options.join(", ")}` : undefined;
  const { action, content } = await call.ask(
    {
      message: question,
      requestedSchema: {
        type: "object",
        properties: { answer: { type: "string", title: "Answer", description } },
        required: ["answer"],
      },
    },
    asked,
  );
  if (action === "decline") return { decision: "reject" };
  const answer = content?.answer;
  return action === "accept" && typeof answer === "string" ? { decision: "approve", answer } : undefined;
}

function describeWait({ approvals }: RunResult): string {
  const needs = approvals.map(({ id, tool, kind, url }) => {
    if (kind === "sign-in") return `a sign-in at ${url} (if that ends with a code, give it as signInCode)`;
    return `${kind ? "an answer to" : "approval of"} ${tool} (${id})`;
  });
  return `The agent waits for ${needs.join(" and ") || "an earlier message of this session"}. Once that is settled, call this tool with the runId.`;
}

/** Where a call had got to when it asked. */
interface Place {
  runId: string;
  lastEventId?: string;
}

/** One call of the agent's tool, which is an ordinary run. */
class AgentCall {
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

  async finish(): Promise<CallToolResult> {
    let result = await this.#answer();
    while (result.status === "waiting" && (await this.#settleAny(result.approvals))) result = await this.#answer();
    return this.#present(viewFor(this.#engine.host, this.#call.caller).result(result));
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
    for (const { id, tool, kind, arguments: args, parsedArguments = args } of pending) {
      const stored = await host.store.approvals.get(id);
      if (!stored?.isPending || !mayDecide(call.caller, stored.deciders) || (kind && kind !== "question")) continue;
      const asked = { subject: id, place: { runId: this.#run.id, lastEventId: this.#lastEventId } satisfies Place };
      const verdict = kind ? undefined : await askApproval(call, tool, parsedArguments, asked);
      const decision = kind ? await askQuestion(call, args, asked) : verdict && { decision: verdict };
      if (!decision) return false;
      await decide(host, runs, call.caller, id, decision).catch((error: unknown) => {
        if (!isAgentfoldError(error) || error.code !== "already-decided") throw error;
      });
      isSettled = true;
    }
    return isSettled;
  }

  async #present(result: RunResult): Promise<CallToolResult> {
    const { store, secrets } = await personalHost(this.#engine.host, this.#run.caller);
    const { status, sessionId, runId, error } = result;
    const ids = text(JSON.stringify({ status, sessionId, runId }));
    if (status === "failed" || status === "cancelled")
      return { content: [text(error?.message ?? "The run was cancelled."), ids], isError: true };
    const output = [result.output, hasEnded(status) ? error?.message : describeWait(result)]
      .filter(Boolean)
      .join("\n\n");
    const content = [text(output), ids];
    for (const file of result.files) {
      const data = await store.files.data(file.id);
      if (data) content.push(contentOf({ ...file, data }, secrets.mask));
    }
    return { content, structuredContent: { output, status, sessionId, runId } };
  }
}

async function giveSignInCode({ host, runs }: Engine, { caller }: Call, run: RunRecord, answer: string): Promise<void> {
  const wait = (await runs.result(run)).approvals.find(({ kind }) => kind === "sign-in");
  if (wait) await decide(host, runs, caller, wait.id, { decision: "approve", answer });
}

async function callAgent(engine: Engine, given: unknown, call: Call): Promise<CallToolResult> {
  const { runs } = engine;
  const fields = Object.entries(given as object).filter(([, value]) => value !== null && value !== "");
  const { message, sessionId, runId, signInCode } = Object.fromEntries(fields) as Record<string, string | undefined>;
  const wrong = fields.find(([name, value]) => !Object.hasOwn(INPUT, name) || typeof value !== "string");
  if (wrong || (message === undefined) === (runId === undefined))
    throw invalidRequest('Give as text either "message", with "sessionId" if you have one, or "runId".');
  const started = runId ?? (call.place as Place | undefined)?.runId;
  const run = await (started
    ? runs.find(call.caller, started)
    : // The caller is a model, whose message may well start with a path.
      runs.submit(call.caller, { input: message ?? "", sessionId, commands: false }));
  if (runId && signInCode) await giveSignInCode(engine, call, run, signInCode);
  try {
    return await new AgentCall(engine, call, run).finish();
  } finally {
    // A call that only came back for the answer does not own the run, and a server that stops takes it up again.
    if (call.isCancelled() && !runId) await runs.cancel(run);
  }
}

/** The whole agent as one tool. */
export function agentOffer(engine: Engine, { name, description }: NonNullable<McpServerConfig["agent"]>): Offer {
  const { settings } = engine.host;
  const inputSchema = { type: "object", properties: INPUT, additionalProperties: false };
  const about = description ?? `Ask the agent "${settings.name}". ${settings.description ?? ""}`.trim();
  return {
    listing: { name, description: about, inputSchema, outputSchema: OUTPUT } as ToolListing,
    isFor: () => true,
    call: (given, call) =>
      callAgent(engine, given, call).catch((error: unknown) => {
        if (!isAgentfoldError(error)) throw error;
        return failed(error.message);
      }),
  };
}
