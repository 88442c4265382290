import { type Counter, createNoopMeter, type Histogram, type MeterProvider } from "@opentelemetry/api";
import type { Usage } from "../core/api/run.ts";
import { SECONDS } from "../core/system/tally.ts";
import { VERSION } from "../core/system/version.ts";

const TOKENS = Array.from({ length: 14 }, (_, index) => 4 ** index);

export interface Instruments extends Record<"model" | "firstChunk" | "tokens" | "tool" | "run", Histogram> {
  totals: Record<keyof Usage, Counter>;
}

export function instrumentsOf(provider: MeterProvider | undefined): Instruments {
  const meter = provider?.getMeter("agentfold", VERSION) ?? createNoopMeter();
  const histogram = (name: string, description: string, unit = "s", explicitBucketBoundaries = SECONDS): Histogram =>
    meter.createHistogram(name, { description, unit, advice: { explicitBucketBoundaries } });
  const total = (name: string, description: string): Counter =>
    meter.createCounter(`gen_ai.client.inference.usage.${name}`, { description, unit: "{token}" });
  return {
    totals: {
      inputTokens: total("input_tokens", "Input tokens, cached ones included."),
      outputTokens: total("output_tokens", "Output tokens, reasoning included."),
      cacheReadTokens: total("cache_read.input_tokens", "Input tokens read from a provider's cache."),
      cacheWriteTokens: total("cache_write.input_tokens", "Input tokens written to a provider's cache."),
      reasoningTokens: total("reasoning.output_tokens", "Output tokens spent on reasoning."),
    },
    model: histogram("gen_ai.client.operation.duration", "The time that a model call takes."),
    firstChunk: histogram("gen_ai.client.operation.time_to_first_chunk", "The time until a model's first text."),
    tokens: histogram("gen_ai.client.token.usage", "The tokens of a model call.", "{token}", TOKENS),
    tool: histogram("gen_ai.execute_tool.duration", "The time that a tool call takes."),
    run: histogram("gen_ai.invoke_agent.duration", "The time until a run ends or waits."),
  };
}

/** Providers that the conventions know by another name. */
export const PROVIDER_NAMES = new Map([
  ["claude", "anthropic"],
  ["google", "gcp.gemini"],
  ["gemini", "gcp.gemini"],
  ["vertex", "gcp.vertex_ai"],
  ["bedrock", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
]);
