import fs from "node:fs";
import type { Content, HookMessage, HookName } from "../../../core/api/interceptor.ts";
import type { RunError, RunResult } from "../../../core/api/run.ts";
import { messageMarksOf } from "../../../core/api/run.ts";
import type { ToolInfo } from "../../../core/config/definition.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../../core/errors/error.ts";
import { framesOf } from "../../../core/system/logger.ts";
import { type RunRequest, type Step, textOf } from "../../log/entries.ts";
import { workspaceOf } from "../../store/files.ts";
import type { RunRecord } from "../../store/store.ts";
import type { CallHost } from "../call-host.ts";
import type { RunPort } from "../run-port.ts";
import type { CallScope } from "../tools/context.ts";
import { Invocation } from "../tools/invoke.ts";
import type { Changes, Subject } from "./hooks.ts";
import { screenOf } from "./screen-content.ts";

export interface Prompt {
  instructions: string;
  tools: readonly ToolInfo[];
  /** Set if a hook answered in the model's place. */
  answer?: string;
}

function onlyInTools(): never {
  throw new AgentfoldError("no-call", "attach() and progress() work only in a tool and in its hooks.");
}

/** What the code of a run's tools and hooks finds around it. */
export function scopeOf({ services, secrets, log, store }: CallHost, run: RunRecord): CallScope {
  const workspace = (): string => {
    const folder = workspaceOf(store, run.session);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  };
  const place = { user: run.caller.user, sessionId: run.sessionId, runId: run.id, callId: "" };
  return { ...place, services, secrets, log, workspace, attach: onlyInTools, progress: onlyInTools };
}

type Payment = Pick<CallScope, "onConsulted" | "budgetOf">;

/** What the hooks ask a model counts towards the run. */
export const paidBy = ({ journal }: RunPort): Payment => ({
  onConsulted: (entry) => void (journal.isAbandoned || journal.record(entry)),
});

export const hooksOf = (active: RunPort & { host: CallHost }, signal: AbortSignal): RunHooks =>
  new RunHooks(active.host, active.run, signal, paidBy(active));

/** Logs a hook's failure, and gives the error that a run or a model is shown for it. */
export function reportHookFailure({ log, secrets }: CallHost, error: unknown): RunError {
  if (!isAgentfoldError(error)) throw error;
  if (error.code === "interceptor-failed") log.error("An interceptor failed.", { at: framesOf(error.cause) });
  log.debug(messageOf(error));
  return { code: error.code, message: secrets.mask(error.message).toWellFormed() };
}

/** Calls the hooks around a run and its steps. Each method throws as `Hooks.run` does. */
export class RunHooks {
  readonly #host: CallHost;
  readonly #run: RunRecord;
  readonly #signal: AbortSignal | undefined;
  readonly #payment: Payment | undefined;

  constructor(host: CallHost, run: RunRecord, signal?: AbortSignal, payment?: Payment) {
    this.#host = host;
    this.#run = run;
    this.#signal = signal;
    this.#payment = payment;
  }

  /** Resolves to the text that a model may read. */
  async beforeContent(content: Content): Promise<string> {
    const { hooks, limits } = this.#host;
    if (!hooks.has("beforeContent")) return content.text;
    return this.#invoke((invocation) => screenOf({ hooks, invocation, timeoutMs: limits.toolTimeout })(content));
  }

  async beforeRun(
    request: RunRequest,
    isSteering: boolean,
  ): Promise<{ input: string; context: string[]; answer?: string }> {
    const { text, files = [], outputSchema, clientTools } = request;
    const prepared: { input: string; context: string[]; answer?: string } = { input: text, context: [] };
    await this.#call(
      "beforeRun",
      () => ({
        input: prepared.input,
        ...structuredClone({ files, outputSchema, clientTools }),
        isSteering,
        ...messageMarksOf(request),
      }),
      ({ input, context, answer }) => {
        prepared.input = input?.toWellFormed() ?? prepared.input;
        if (context) prepared.context.push(context.toWellFormed());
        // An answer to a steering message is not used, so it must not let the message past later hooks.
        prepared.answer = isSteering ? undefined : answer;
        return prepared.answer !== undefined;
      },
    );
    return prepared;
  }

  async beforeModel(given: Prompt, history: () => HookMessage[]): Promise<Prompt> {
    const prompt = { ...given };
    const subject = (): Prompt & { messages: HookMessage[] } => ({
      instructions: prompt.instructions,
      tools: [...prompt.tools],
      get messages(): HookMessage[] {
        return history();
      },
    });
    await this.#call("beforeModel", subject, ({ instructions, tools, answer }) => {
      prompt.instructions = instructions?.toWellFormed() ?? prompt.instructions;
      if (tools) {
        const offered = new Map(prompt.tools.map((tool) => [tool.name, tool]));
        prompt.tools = [...new Set(tools.flatMap(({ name }) => offered.get(name) ?? []))];
      }
      prompt.answer = answer;
      return answer !== undefined;
    });
    return prompt;
  }

  async afterModel(step: Step): Promise<Step> {
    const said = textOf(step.parts);
    const calls = step.parts.filter((part) => part.type === "call");
    let text = said;
    const subject = (): { text: string; calls: { name: string; arguments: Record<string, unknown> }[] } => ({
      text,
      calls: calls.map((call) => ({ name: call.name, arguments: structuredClone(call.arguments) })),
    });
    await this.#call("afterModel", subject, (changes) => {
      text = changes.text?.toWellFormed() ?? text;
    });
    if (text === said) return step;
    return {
      ...step,
      parts: [...step.parts.filter(({ type }) => type === "reasoning"), { type: "text", text }, ...calls],
    };
  }

  afterRun(result: RunResult): Promise<void> {
    return this.#call("afterRun", () => structuredClone(result));
  }

  /** Never throws: there is nothing left to fail. */
  async onError(error: RunError & { tool?: string }): Promise<void> {
    await this.#call("onError", () => ({ ...error })).catch((failure: unknown) =>
      reportHookFailure(this.#host, failure),
    );
  }

  async #call<Name extends HookName>(
    name: Name,
    subject: () => Subject<Name>,
    apply?: (changes: Changes<Name>) => unknown,
  ): Promise<void> {
    const { hooks, limits } = this.#host;
    if (hooks.has(name))
      await this.#invoke((invocation) => hooks.run(name, invocation, limits.toolTimeout, subject, apply));
  }

  async #invoke<Value>(work: (invocation: Invocation) => Promise<Value>): Promise<Value> {
    const invocation = new Invocation({ ...scopeOf(this.#host, this.#run), ...this.#payment });
    const interrupt = (): void => invocation.interrupt("cancelled", "The run was stopped.");
    if (this.#signal?.aborted) interrupt();
    this.#signal?.addEventListener("abort", interrupt);
    try {
      return await work(invocation);
    } finally {
      this.#signal?.removeEventListener("abort", interrupt);
    }
  }
}
