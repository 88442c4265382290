import type { Effort, ModelFacts } from "../core/config/model-table.ts";
import type { ModelChoice } from "../core/config/providers.ts";
import type { ModelParams } from "../core/config/settings.ts";
import type { Model } from "../runtime/model/model.ts";

/** One model at one provider, with its settings resolved. */
export interface Endpoint extends ModelChoice {
  apiKey?: string;
  /** Where the key comes from, for error messages. */
  keyVariable?: string;
  params: Omit<ModelParams, "reasoning"> & { reasoning?: Effort };
  /** Set once the provider has refused to summarise the model's reasoning. */
  omitsSummary?: boolean;
  facts: ModelFacts;
  contextWindow?: number;
  timeoutMs: number;
  /** The exports of the provider package or module that the project brings. */
  installed?: Record<string, unknown>;
  /** Those of its package for credentials. */
  credentials?: Record<string, unknown>;
}

/** What each wire module exports. */
export interface Wire {
  createModel(endpoint: Endpoint): Model;
}

/** Azure's and OpenAI's own chat endpoints, which are stricter than the servers that imitate them. */
export const isOpenAi = ({ baseUrl }: Endpoint): boolean =>
  !!baseUrl && /(^|\.)openai\.(azure\.)?com$/.test(new URL(baseUrl).hostname);

/** Before Gemini 3, functions go neither with a schema for the answer nor with Google's own tools. */
export const isEarlyGemini = (model: string): boolean => /gemini-[12]\b|gemma/.test(model);

export const jsonHeaders = ({ apiKey, settings }: Endpoint): Record<string, string> => ({
  "content-type": "application/json",
  ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  ...settings.headers,
});

/** Keeps a query, such as an API version, that the base URL carries. */
export function urlOf({ baseUrl = "" }: Endpoint, route: string): URL {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/\/+$/, "") + route;
  return url;
}

export const CLAUDE_BEFORE_4_5 = /claude-(instant|v?[23]|[a-z]+-4(-[01]\b|[-@]\d{8}|$))/;
