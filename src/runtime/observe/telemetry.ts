import { isAgentfoldError } from "../../core/errors/error.ts";
import type { Tool } from "../calls/tools/tool.ts";
import type { Turn } from "../calls/turn.ts";
import type { ToolOutcome, TraceCarrier } from "../log/entries.ts";
import { costOf, type Model, ModelError, type ModelReply, type ModelRequest } from "../model/model.ts";
import { Tally } from "./tally.ts";

export type Work<Value> = () => Promise<Value>;

export interface ObservedCall {
  tool: Tool;
  callId: string;
  arguments: unknown;
  mask(text: string): string;
}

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
  run<Value>(turn: Turn, work: Work<Value>): Promise<Value>;
  model(turn: Turn, model: Model, request: ModelRequest): Promise<ModelReply>;
  tool<Value>(call: ObservedCall, work: Work<Value>, outcomeOf: OutcomeOf<Value>): Promise<Value>;
  /** The active span, for another process to continue from. */
  carrier(): TraceCarrier | undefined;
  /** Continues from the span that a peer's fields name, if they do. It makes no span of its own. */
  continuing<Value>(fields: Record<string, unknown>, work: () => Value): Value;
  flush(): Promise<void>;
}

/** Undefined for a call that waits. */
export type OutcomeOf<Value> = (value: Value) => ToolOutcome | undefined;

/** A code and never a message, which may quote what a user wrote. */
export const errorTypeOf = (error: unknown): string =>
  error instanceof ModelError || isAgentfoldError(error) ? error.code : "error";

export const modelFailureOf = (error: unknown, { signal }: ModelRequest): string =>
  signal.aborted ? "cancelled" : errorTypeOf(error);

/** How a stretch of work on a run has ended. `closed` is what its loop resolved to. */
export const runStatusOf = ({ journal }: Turn, closed: unknown): string =>
  journal.state.ended?.status ?? (closed ? "waiting" : "interrupted");

export const secondsSince = (start: number): number => (performance.now() - start) / 1000;

/** Counts what this process does, for `/metrics`, and hands it to `tracing` if that is switched on. */
export class Telemetry {
  tracing: Tracing | undefined;
  activeRuns = 0;
  readonly requests = new Tally();
  readonly runs = new Tally();
  readonly modelCalls = new Tally();
  readonly toolCalls = new Tally();
  readonly tokens = new Tally();
  readonly cost = new Tally();

  readonly flush = async (): Promise<void> => this.tracing?.flush();

  async request<Reply extends { status?: number }>(request: ObservedRequest, work: Work<Reply>): Promise<Reply> {
    const start = performance.now();
    const reply = await (this.tracing?.request(request, work) ?? work());
    this.requests.add(
      { method: request.method, route: request.path, status: `${reply.status ?? 200}` },
      secondsSince(start),
    );
    return reply;
  }

  async run<Value>(turn: Turn, work: Work<Value>): Promise<Value> {
    const start = performance.now();
    let closed: Value | undefined;
    if (!turn.parent) this.activeRuns++;
    try {
      return (closed = await (this.tracing?.run(turn, work) ?? work()));
    } finally {
      if (!turn.parent) this.activeRuns--;
      this.runs.add({ agent: turn.host.settings.name, status: runStatusOf(turn, closed) }, secondsSince(start));
    }
  }

  async generate(turn: Turn, model: Model, request: ModelRequest): Promise<ModelReply> {
    const start = performance.now();
    const labels = { provider: model.provider, model: model.name };
    let status = "ok";
    try {
      const reply = await (this.tracing?.model(turn, model, request) ?? model.generate(request));
      this.tokens.add({ ...labels, direction: "input" }, reply.usage.inputTokens);
      this.tokens.add({ ...labels, direction: "output" }, reply.usage.outputTokens);
      const cost = costOf(model, reply.usage);
      if (cost !== undefined) this.cost.add(labels, cost);
      return reply;
    } catch (error) {
      status = modelFailureOf(error, request);
      throw error;
    } finally {
      this.modelCalls.add({ ...labels, status }, secondsSince(start));
    }
  }

  async tool<Value>(call: ObservedCall, work: Work<Value>, outcomeOf: OutcomeOf<Value>): Promise<Value> {
    const start = performance.now();
    let status = "error";
    try {
      const value = await (this.tracing?.tool(call, work, outcomeOf) ?? work());
      status = outcomeOf(value)?.status ?? "waiting";
      return value;
    } finally {
      this.toolCalls.add({ tool: call.tool.info.name, status }, secondsSince(start));
    }
  }
}
