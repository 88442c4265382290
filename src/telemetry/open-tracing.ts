import type { ContextManager, MeterProvider, TracerProvider } from "@opentelemetry/api";
import type { Log } from "../core/api/run.ts";
import { Telemetry, type Tracing } from "../engine/telemetry.ts";

export interface Providers {
  trace?: TracerProvider;
  metrics?: MeterProvider;
  context?: ContextManager;
}

export type Signal = "TRACES" | "METRICS";

/** Read directly, because a copy of the API sees nothing of what an older copy has registered. */
const registered = (): Providers | undefined => Reflect.get(globalThis, Symbol.for("opentelemetry.js.api.1"));

/** The SDK reads `process.env` itself, so no other environment can apply. */
export const otelSetting = (name: string): string | undefined => process.env[`OTEL_${name}`]?.trim() || undefined;

function isExported(signal: Signal, log: Log): boolean {
  const exporters = otelSetting(`${signal}_EXPORTER`)
    ?.toLowerCase()
    .split(/\s*,\s*/);
  if (!exporters) return !!(otelSetting(`EXPORTER_OTLP_${signal}_ENDPOINT`) ?? otelSetting("EXPORTER_OTLP_ENDPOINT"));
  for (const name of exporters.filter((each) => each !== "otlp" && each !== "none"))
    log.warn(`OTEL_${signal}_EXPORTER names "${name}", which is left out. It can be otlp or none.`);
  return exporters.includes("otlp");
}

/** Loads nothing unless the process has a provider or the environment asks for export. */
async function openTracing(serviceName: string, log: Log): Promise<Tracing | undefined> {
  if (otelSetting("SDK_DISABLED")?.toLowerCase() === "true") return undefined;
  const hasProvider = (): boolean => !!(registered()?.trace ?? registered()?.metrics);
  const signals = hasProvider() ? [] : (["TRACES", "METRICS"] as const).filter((signal) => isExported(signal, log));
  if (!signals.length && !hasProvider()) return undefined;
  const { apiOfTools, startSdk, OtelTracing } = await import("./sdk.ts");
  const api = await apiOfTools();
  // Another agent in this process may have started it in the meantime.
  const providers = hasProvider() ? (registered() as Providers) : startSdk(api, signals, serviceName, log);
  return new OtelTracing(providers, log);
}

/** Call it once the services have started, because they may register a provider of their own. */
export async function startTelemetry(serviceName: string, log: Log, telemetry = new Telemetry()): Promise<Telemetry> {
  telemetry.tracing = await openTracing(serviceName, log);
  return telemetry;
}
