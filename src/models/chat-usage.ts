import type { Usage } from "../core/api/run.ts";
import { toUsage } from "./usage.ts";

export interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  completion_tokens_details?: { reasoning_tokens?: number } | null;
  /** DeepSeek. */
  prompt_cache_hit_tokens?: number;
  /** Mistral. */
  num_cached_tokens?: number;
  /** Moonshot and Together. */
  cached_tokens?: number;
  /** Gateways in front of Claude. */
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  /** SGLang. */
  reasoning_tokens?: number;
}

export function fromChatUsage(usage: ChatUsage): Usage {
  const { prompt_tokens: input = 0, completion_tokens: said = 0, prompt_tokens_details: cache } = usage;
  // Gemini and xAI bill reasoning as output, but count it only in the total.
  const uncounted = (input && Math.max((usage.total_tokens ?? 0) - input - said, 0)) || 0;
  return toUsage({
    inputTokens: input,
    outputTokens: Number(said) + uncounted,
    cacheReadTokens:
      cache?.cached_tokens ||
      usage.prompt_cache_hit_tokens ||
      usage.num_cached_tokens ||
      usage.cached_tokens ||
      usage.cache_read_input_tokens,
    cacheWriteTokens: cache?.cache_write_tokens || usage.cache_creation_input_tokens,
    reasoningTokens: usage.completion_tokens_details?.reasoning_tokens || usage.reasoning_tokens || uncounted,
  });
}
