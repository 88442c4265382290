import type { Usage } from "../core/api/run.ts";
import { USAGE_PARTS } from "../core/api/usage.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { type Labels, Tally } from "../core/system/tally.ts";
import type { ObservedCall, OutcomeOf } from "../runtime/calls/call-host.ts";
import type { TraceCarrier } from "../runtime/log/entries.ts";
import { costOf, type Model, ModelError, type ModelReply, type ModelRequest } from "../runtime/model/model.ts";
import type { Generate, ModelRun } from "../runtime/model/model-run.ts";
import type { RunObserver } from "../runtime/runs/host.ts";
import { measuresOf } from "./observe/measures.ts";

const PARTS = { cacheReadTokens: "cache_read", cacheWriteTokens: "cache_write", reasoningTokens: "reasoning" };

export type Work<Value> = () => Promise<Value>;

export interface ObservedRequest {
  method: string;
  /** The route's pattern. */
  path: string;
  header(name: string): string | undefined;
}

/** What `telemetry/` makes of OpenTelemetry. Each method does its work within a span. */
export interface Tracing {
  request<Reply extends { status?: number }>(request: ObservedRequest, work: Work<Reply>): Promise<Reply>;
  submit<Value>(runId: string, work: (trace: TraceCarrier | undefined) => Promise<Value>): Promise<Value>;
  run<Value>(active: ModelRun, work: Work<Value>): Promise<Value>;
  model(active: ModelRun, model: Model, request: ModelRequest, generate: Generate): Promise<ModelReply>;
  tool<Value>(call: ObservedCall, work: Work<Value>, outcomeOf: OutcomeOf<Value>): Promise<Value>;
  /** The active span, for another process to continue from. */
  carrier(): TraceCarrier | undefined;
  /** Continues from the span that a peer's fields name, if they do. It makes no span of its own. */
  continuing<Value>(fields: Record<string, unknown>, work: () => Value): Value;
  flush(): Promise<void>;
}

/** A code and never a message, which may quote what a user wrote. */
export const errorTypeOf = (error: unknown): string =>
  error instanceof ModelError || isAgentfoldError(error) ? error.code : "error";

export const modelFailureOf = (error: unknown, { signal }: ModelRequest): string =>
  signal.aborted ? "cancelled" : errorTypeOf(error);

/** How a stretch of work on a run has ended. `closed` is what its loop resolved to. */
export const runStatusOf = ({ journal }: ModelRun, closed: unknown): string =>
  journal.state.ended?.status ?? (closed ? "waiting" : "interrupted");

export const secondsSince = (start: number): number => (performance.now() - start) / 1000;

/** Counts what this process does, for `/metrics`, and hands it to `tracing` if that is switched on. */
export class Telemetry implements RunObserver {
  readonly measuresOf = measuresOf;
  tracing: Tracing | undefined;
  activeRuns = 0;
  readonly requests = new Tally();
  readonly runs = new Tally();
  readonly modelCalls = new Tally();
  readonly toolCalls = new Tally();
  readonly tokens = new Tally();
  readonly tokenParts = new Tally();
  readonly cost = new Tally();

  readonly flush = async (): Promise<void> => this.tracing?.flush();

  carrier(): TraceCarrier | undefined {
    return this.tracing?.carrier();
  }

  async request<Reply extends { status?: number }>(request: ObservedRequest, work: Work<Reply>): Promise<Reply> {
    const start = performance.now();
    const reply = await (this.tracing?.request(request, work) ?? work());
    this.requests.add(
      { method: request.method, route: request.path, status: `${reply.status ?? 200}` },
      secondsSince(start),
    );
    return reply;
  }

  async run<Value>(active: ModelRun, work: Work<Value>): Promise<Value> {
    const start = performance.now();
    let closed: Value | undefined;
    if (!active.parent) this.activeRuns++;
    try {
      return (closed = await (this.tracing?.run(active, work) ?? work()));
    } finally {
      if (!active.parent) this.activeRuns--;
      // A workflow is counted as a call of its tool.
      if (!active.journal.state.request.replays)
        this.runs.add({ agent: active.host.settings.name, status: runStatusOf(active, closed) }, secondsSince(start));
    }
  }

  async model(active: ModelRun, model: Model, request: ModelRequest, generate: Generate): Promise<ModelReply> {
    const start = performance.now();
    const labels = { provider: model.provider, model: model.name };
    let status = "ok";
    try {
      const reply = await (this.tracing?.model(active, model, request, generate) ?? generate(request));
      this.#count(labels, model, reply.usage);
      return reply;
    } catch (error) {
      status = modelFailureOf(error, request);
      if (error instanceof ModelError && error.usage) this.#count(labels, model, error.usage);
      throw error;
    } finally {
      this.modelCalls.add({ ...labels, status }, secondsSince(start));
    }
  }

  #count(labels: Labels, model: Model, usage: Usage): void {
    this.tokens.add({ ...labels, direction: "input" }, usage.inputTokens);
    this.tokens.add({ ...labels, direction: "output" }, usage.outputTokens);
    for (const key of USAGE_PARTS) if (usage[key]) this.tokenParts.add({ ...labels, part: PARTS[key] }, usage[key]);
    const cost = costOf(model, usage);
    if (cost !== undefined) this.cost.add(labels, cost);
  }

  async tool<Value>(call: ObservedCall, work: Work<Value>, outcomeOf: OutcomeOf<Value>): Promise<Value> {
    const start = performance.now();
    let status = "error";
    try {
      const value = await (this.tracing?.tool(call, work, outcomeOf) ?? work());
      status = outcomeOf(value)?.status ?? "waiting";
      return value;
    } finally {
      // The name of a step can hold any id, and a label must have few values.
      if (!call.tool.isInternal) this.toolCalls.add({ tool: call.tool.info.name, status }, secondsSince(start));
    }
  }
}
