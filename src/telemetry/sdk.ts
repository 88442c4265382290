import { randomUUID } from "node:crypto";
import { context, metrics, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { type ExportResult, ExportResultCode, getNumberFromEnv } from "@opentelemetry/core";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { Log } from "../core/api/run.ts";
import { otelSetting, type Providers, type Signal } from "./open-tracing.ts";
import { type ProxyOptions, proxyOptions } from "./proxy.ts";

export { OtelTracing } from "./tracing.ts";

interface Exporter {
  export(items: never, done: (result: ExportResult) => void): void;
}

/** The exporter for the signal's protocol. It warns once for each outage. */
function exporterOf<Some extends Exporter>(
  signal: Signal,
  kinds: Record<string, new (options?: ProxyOptions) => Some>,
  log: Log,
) {
  const setting = (name: string): string | undefined =>
    otelSetting(`EXPORTER_OTLP_${signal}_${name}`) ?? otelSetting(`EXPORTER_OTLP_${name}`);
  const protocol = setting("PROTOCOL") ?? "http/protobuf";
  const Kind = Object.entries(kinds).find(([name]) => name === protocol.toLowerCase())?.[1];
  const what = signal.toLowerCase();
  if (!Kind) {
    const advice = "Use http/protobuf or http/json, which a collector takes on port 4318.";
    return void log.warn(`No ${what} are exported, because the OTLP protocol is "${protocol}". ${advice}`);
  }
  const exporter = new Kind(proxyOptions(setting));
  const send = exporter.export.bind(exporter);
  let isDown = false;
  exporter.export = (items, done) =>
    send(items, (result) => {
      const hasFailed = result.code !== ExportResultCode.SUCCESS;
      if (hasFailed && !isDown)
        log.warn(`The OTLP collector takes no ${what}. They are dropped until it does.`, {
          error: result.error?.message,
        });
      isDown = hasFailed;
      done(result);
    });
  return exporter;
}

const API = "@opentelemetry/api";
const BUNDLED_API = { context, metrics, trace };

/** A tracer that a tool took at its module's top comes alive only through the copy of the API that it came from. */
export const apiOfTools = (specifier = API): Promise<typeof BUNDLED_API> => import(specifier).catch(() => BUNDLED_API);

/** Starts the SDK for the rest of the process's life, and registers it so that tools find it. */
export function startSdk(api: typeof BUNDLED_API, signals: Signal[], serviceName: string, log: Log): Providers {
  // Without an instance id, the counts of several nodes would overwrite each other.
  const resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": serviceName, "service.instance.id": randomUUID() }))
    .merge(detectResources({ detectors: [envDetector] }));
  const providers: Providers = {};
  const spans =
    signals.includes("TRACES") &&
    exporterOf<ProtobufTraces | JsonTraces>(
      "TRACES",
      { "http/protobuf": ProtobufTraces, "http/json": JsonTraces },
      log,
    );
  if (spans) {
    providers.context = new AsyncLocalStorageContextManager().enable();
    providers.trace = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(spans)] });
    api.context.setGlobalContextManager(providers.context);
    api.trace.setGlobalTracerProvider(providers.trace);
  }
  const exporter =
    signals.includes("METRICS") &&
    exporterOf<ProtobufMetrics | JsonMetrics>(
      "METRICS",
      { "http/protobuf": ProtobufMetrics, "http/json": JsonMetrics },
      log,
    );
  if (exporter) {
    const milliseconds = (name: string, standard: number): number =>
      Math.max(getNumberFromEnv(`OTEL_METRIC_EXPORT_${name}`) ?? 0, 0) || standard;
    const exportIntervalMillis = milliseconds("INTERVAL", 60_000);
    const exportTimeoutMillis = Math.min(milliseconds("TIMEOUT", 30_000), exportIntervalMillis);
    const reader = new PeriodicExportingMetricReader({ exporter, exportIntervalMillis, exportTimeoutMillis });
    providers.metrics = new MeterProvider({ resource, readers: [reader] });
    api.metrics.setGlobalMeterProvider(providers.metrics);
  }
  return providers;
}
