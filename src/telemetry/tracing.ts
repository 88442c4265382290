import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  type Histogram,
  ProxyTracerProvider,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { callWithTimeout, TimeoutError, W3CTraceContextPropagator } from "@opentelemetry/core";
import type { Log, Usage } from "../core/api/run.ts";
import { sumUsage, USAGE_PARTS } from "../core/api/usage.ts";
import { VERSION } from "../core/system/version.ts";
import {
  errorTypeOf,
  modelFailureOf,
  type ObservedRequest,
  runStatusOf,
  secondsSince,
  type Tracing,
  type Work,
} from "../engine/telemetry.ts";
import type { ObservedCall, OutcomeOf } from "../runtime/calls/call-host.ts";
import type { TraceCarrier } from "../runtime/log/entries.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest } from "../runtime/model/model.ts";
import type { Generate, ModelRun } from "../runtime/model/model-run.ts";
import { finishReasonOf, inputOf, outputOf, promptOf, valueText } from "./content.ts";
import { type Instruments, instrumentsOf, PROVIDER_NAMES } from "./instruments.ts";
import { otelSetting, type Providers } from "./open-tracing.ts";

const FLUSH_MS = 2000;
const W3C = new W3CTraceContextPropagator();

interface Operation {
  name: string;
  kind?: SpanKind;
  parent?: Context;
  /** On the span and the metric, so each has few values. */
  labels?: Attributes;
  details?: Attributes;
  duration?: Histogram;
  failureOf?(error: unknown): string;
}

interface Flushable {
  getDelegate?(): Flushable;
  forceFlush?(): Promise<void>;
}

const usageOf = (usage: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": usage.inputTokens,
  "gen_ai.usage.output_tokens": usage.outputTokens,
  "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
  // The conventions have renamed this one, and backends know one name or the other.
  "gen_ai.usage.cache_write.input_tokens": usage.cacheWriteTokens,
  "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
  "gen_ai.usage.reasoning.output_tokens": usage.reasoningTokens,
});

const placeOf = ({ run }: ModelRun): Attributes => ({
  "gen_ai.conversation.id": run.sessionId,
  "agentfold.run.id": run.id,
});

/** Only the trace's identity crosses over. Baggage is a caller's own text, and would reach every MCP server. */
const extract = (from: Context, { traceparent, tracestate }: Partial<Record<keyof TraceCarrier, unknown>>): Context =>
  typeof traceparent === "string"
    ? W3C.extract(from, { traceparent, ...(typeof tracestate === "string" && { tracestate }) }, defaultTextMapGetter)
    : from;

export class OtelTracing implements Tracing {
  readonly #providers: Providers;
  readonly #log: Log;
  readonly #tracer: Tracer;
  readonly #instruments: Instruments;
  readonly #capturesText = /^(true|span_only|span_and_event)$/i.test(
    otelSetting("INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") ?? "",
  );

  constructor(providers: Providers, log: Log) {
    this.#providers = providers;
    this.#log = log;
    this.#tracer = (providers.trace ?? new ProxyTracerProvider()).getTracer("agentfold", VERSION);
    this.#instruments = instrumentsOf(providers.metrics);
  }

  request<Reply extends { status?: number }>(request: ObservedRequest, work: Work<Reply>): Promise<Reply> {
    const { method, path } = request;
    const fields = { traceparent: request.header("traceparent"), tracestate: request.header("tracestate") };
    // A host app's own span for the request has read the headers already.
    const isInner = !!trace.getSpan(this.#active);
    const operation = {
      name: `${method} ${path}`,
      kind: isInner ? SpanKind.INTERNAL : SpanKind.SERVER,
      parent: isInner ? this.#active : extract(this.#active, fields),
      details: { "http.request.method": method, "http.route": path },
    };
    return this.#observe(operation, async (span, fail) => {
      const reply = await work();
      const { status = 200 } = reply;
      span.setAttribute("http.response.status_code", status);
      if (status >= 500) fail(`${status}`);
      return reply;
    });
  }

  submit<Value>(runId: string, work: (trace: TraceCarrier | undefined) => Promise<Value>): Promise<Value> {
    const operation = { name: "submit_run", kind: SpanKind.PRODUCER, details: { "agentfold.run.id": runId } };
    return this.#observe(operation, () => work(this.carrier()));
  }

  run<Value>(active: ModelRun, work: Work<Value>): Promise<Value> {
    const { settings, hooks, secrets } = active.host;
    const { state } = active.journal;
    const before = state.usage;
    const operation = {
      name: `invoke_agent ${settings.name}`,
      // What is active here belongs to whichever request made the dispatcher look for work.
      parent: active.parent ? this.#active : extract(ROOT_CONTEXT, state.request.trace ?? {}),
      labels: { "gen_ai.agent.name": settings.name },
      details: { "gen_ai.operation.name": "invoke_agent", ...placeOf(active) },
      duration: this.#instruments.run,
      ...(state.request.replays && {
        name: `invoke_workflow ${state.request.text}`,
        labels: { "gen_ai.workflow.name": state.request.text },
        details: { "gen_ai.operation.name": "invoke_workflow", ...placeOf(active) },
        duration: undefined,
      }),
    };
    return this.#observe(operation, async (span, fail) => {
      const closed = await work();
      const { ended, lastStep, request } = state;
      span.setAttributes({
        ...usageOf(sumUsage([state.usage], before)),
        "agentfold.run.status": runStatusOf(active, closed),
      });
      if (ended?.status === "failed") fail(ended.error?.code ?? "error");
      if (!this.#wantsText(span) || request.replays) return closed;
      // What an interceptor takes out of a message must not leave by this way.
      const mayBeRefused = hooks.has("beforeModel") && ended?.status === "failed";
      const isUnscreened = hooks.has("beforeContent") && !request.isScreened;
      if (!hooks.has("beforeRun") && !mayBeRefused && !isUnscreened)
        span.setAttributes(inputOf([{ role: "user", text: request.text }], secrets.mask));
      if (ended && lastStep) span.setAttributes(outputOf(lastStep, secrets.mask));
      return closed;
    });
  }

  model(active: ModelRun, model: Model, request: ModelRequest, generate: Generate): Promise<ModelReply> {
    const { hooks, secrets } = active.host;
    const { firstChunk, model: duration } = this.#instruments;
    const labels = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": PROVIDER_NAMES.get(model.provider) ?? model.provider,
      "gen_ai.request.model": model.name,
    };
    const failureOf = (error: unknown): string => modelFailureOf(error, request);
    const operation = { name: `chat ${model.name}`, kind: SpanKind.CLIENT, details: placeOf(active) };
    return this.#observe({ ...operation, labels, duration, failureOf }, async (span) => {
      const wantsText = this.#wantsText(span) && !active.isUnscreened;
      if (wantsText) span.setAttributes(promptOf(request, secrets.mask));
      const start = performance.now();
      let waited: number | undefined;
      const onDelta: ModelRequest["onDelta"] = (type, text) => {
        waited ??= secondsSince(start);
        request.onDelta(type, text);
      };
      const reply = await generate({ ...request, onDelta }).catch((error: unknown) => {
        if (error instanceof ModelError && error.usage) this.#count(span, labels, error.usage);
        throw error;
      });
      this.#count(span, labels, reply.usage);
      span.setAttributes({
        "gen_ai.response.finish_reasons": [finishReasonOf(reply)],
        "gen_ai.response.time_to_first_chunk": waited,
      });
      if (waited !== undefined) firstChunk.record(waited, labels);
      const mayChange = hooks.has("afterModel") || (request.isSummary && hooks.has("beforeContent"));
      if (wantsText && !mayChange) span.setAttributes(outputOf(reply, secrets.mask));
      return reply;
    });
  }

  tool<Value>(call: ObservedCall, work: Work<Value>, outcomeOf: OutcomeOf<Value>): Promise<Value> {
    const { name } = call.tool.info;
    const operation = {
      name: `execute_tool ${name}`,
      labels: { "gen_ai.tool.name": name, "gen_ai.tool.type": "function" },
      details: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": call.callId },
      duration: this.#instruments.tool,
      // The name of a step can hold any id, so it makes no metric.
      ...(call.tool.isInternal && {
        name: `step ${name}`,
        labels: undefined,
        details: { "agentfold.step.name": name, "gen_ai.tool.call.id": call.callId },
        duration: undefined,
      }),
    };
    return this.#observe(operation, async (span, fail) => {
      const wantsText = this.#wantsText(span);
      if (wantsText) span.setAttribute("gen_ai.tool.call.arguments", valueText(call.arguments, call.mask));
      const value = await work();
      const outcome = outcomeOf(value);
      span.setAttribute("agentfold.call.status", outcome?.status ?? "waiting");
      if (outcome && outcome.status !== "ok") fail(outcome.status);
      if (outcome && wantsText) span.setAttribute("gen_ai.tool.call.result", valueText(outcome.result, call.mask));
      return value;
    });
  }

  carrier(): TraceCarrier | undefined {
    const carrier: Partial<TraceCarrier> = {};
    W3C.inject(this.#active, carrier, defaultTextMapSetter);
    return carrier.traceparent ? (carrier as TraceCarrier) : undefined;
  }

  continuing<Value>(fields: Record<string, unknown>, work: () => Value): Value {
    return this.#within(extract(this.#active, fields), work);
  }

  async flush(): Promise<void> {
    const providers = [this.#providers.trace, this.#providers.metrics] as (Flushable | undefined)[];
    // A refusal has been warned of by its exporter.
    const flushed = Promise.allSettled(providers.map((each) => (each?.getDelegate?.() ?? each)?.forceFlush?.()));
    await callWithTimeout(flushed, FLUSH_MS).catch((error: unknown) => {
      if (!(error instanceof TimeoutError)) throw error;
      this.#log.warn(`The OTLP collector has not taken the last telemetry within ${FLUSH_MS} ms.`);
    });
  }

  get #active(): Context {
    return this.#providers.context?.active() ?? ROOT_CONTEXT;
  }

  #within<Value>(context: Context, work: () => Value): Value {
    return this.#providers.context ? this.#providers.context.with(context, work) : work();
  }

  #count(span: Span, labels: Attributes, usage: Usage): void {
    const { tokens, totals } = this.#instruments;
    span.setAttributes(usageOf(usage));
    tokens.record(usage.inputTokens, { ...labels, "gen_ai.token.type": "input" });
    tokens.record(usage.outputTokens, { ...labels, "gen_ai.token.type": "output" });
    for (const key of ["inputTokens", "outputTokens", ...USAGE_PARTS] as const)
      if (usage[key]) totals[key].add(usage[key], { ...labels, "gen_ai.token.modality": "unknown" });
  }

  #wantsText(span: Span): boolean {
    return this.#capturesText && span.isRecording();
  }

  async #observe<Value>(
    { name, kind, parent = this.#active, labels, details, duration, failureOf = errorTypeOf }: Operation,
    work: (span: Span, fail: (type: string) => void) => Promise<Value>,
  ): Promise<Value> {
    const start = performance.now();
    const span = this.#tracer.startSpan(name, { kind, attributes: { ...labels, ...details } }, parent);
    let failure: Attributes | undefined;
    const fail = (type: string): void => {
      failure = { "error.type": type };
      span.setAttributes(failure).setStatus({ code: SpanStatusCode.ERROR });
    };
    try {
      return await this.#within(trace.setSpan(parent, span), () => work(span, fail));
    } catch (error) {
      fail(failureOf(error));
      throw error;
    } finally {
      span.end();
      duration?.record(secondsSince(start), { ...labels, ...failure });
    }
  }
}
