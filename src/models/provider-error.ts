import { isRecord } from "../core/json/json-schema.ts";
import { ModelError } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";

type ResponseHeaders = Record<string, string | string[] | undefined>;

const OUT_OF_CREDIT =
  /insufficient[_ ](quota|balance|credit)|credit balance is too low|billing_hard_limit|specified API usage limits|all available credits|have any credits|Key limit exceeded/i;
const DAILY_LIMIT = /per[ _-]?day/i;
// Gemini and xAI answer a wrong key with 400.
const WRONG_KEY = /API_KEY_INVALID|API key not valid|Incorrect API key/i;
const REFUSED_IN_STREAM = /invalid_request|context_length_exceeded|invalid_prompt/i;
/** No status or code is common to the providers, so their words decide. A compaction answers all of these. */
const TOO_LONG = new RegExp(
  [
    "context[_ ](length|window)[_ ]exceed",
    "maximum (context|prompt|allowed input) length",
    "(prompt|input) (is )?too long",
    "(exceeds?|exceeded|longer than|greater than) (the )?(available |model's )?context",
    "(input|prompt) token count.{0,40}exceeds",
    "exceeded model token limit",
    "range of input length",
    "reduce the length of the messages",
    "request payload size exceeds",
    "too (many|much) (images|media|total text bytes)",
  ].join("|"),
  "i",
);
// OpenAI's 429 for one request with more tokens than a minute allows, which no wait helps.
const OVER_A_MINUTE = /Request too large for/;
// llama.cpp and Ollama answer these with 500. Left in the session, the message would fail every later turn.
const UNREADABLE =
  /input is not supported|missing data required for image input|failed to (load|process) (image|inputs)/i;
// OpenRouter answers a moderated prompt with 403, which says nothing about the key.
const MODERATED = /flagged_input|requires moderation/i;
// Groq blames the request when it was the model that wrote a bad call. Another try usually works.
const BAD_GENERATION = /tool_use_failed|output_parse_failed/;
/** Timeout, conflict, Bedrock's model error and Groq's lack of capacity. */
const PASSING_STATUSES = new Set([408, 409, 424, 498]);

function messageIn(payload: unknown): string {
  if (Array.isArray(payload)) return messageIn(payload[0]);
  if (isRecord(payload)) {
    // OpenRouter's own message is only "Provider returned error", and OpenAI wraps a failure in its response.
    const upstream = isRecord(payload.metadata) ? payload.metadata.raw : undefined;
    const inner = upstream ?? payload.error ?? payload.message ?? payload.detail ?? payload.response;
    return inner === undefined ? JSON.stringify(payload) : messageIn(inner);
  }
  try {
    const parsed: unknown = JSON.parse(String(payload));
    if (typeof parsed === "object" && parsed !== null) return messageIn(parsed);
  } catch {}
  return String(payload);
}

function retryAfter(headers: ResponseHeaders, body: string): number | undefined {
  const header = String(headers["retry-after"] || undefined);
  const inBody = /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  return [
    Number(headers["retry-after-ms"]),
    Number(header) * 1000,
    Date.parse(header) - Date.now(),
    Number(inBody) * 1000,
  ]
    .filter((delay) => !Number.isNaN(delay))
    .map((delay) => Math.max(delay, 0))[0];
}

const quotaError = (said: string): ModelError =>
  new ModelError("model-quota", `The quota or credit is used up: ${said}`);

function tooLong(said: string, endpoint?: Endpoint): ModelError {
  const message = endpoint?.type === "ollama" ? `${said}. Raise contextWindow in Agent.yaml.` : said;
  return Object.assign(new ModelError("model-rejected", message), { isTooLong: true });
}

/** An answer that stopped for lack of room is asked for again after a compaction, and not passed on as it is. */
export const windowFilled = (endpoint?: Endpoint): ModelError =>
  tooLong("The context window filled up during the answer", endpoint);

const isQuota = (status: number, body: string): boolean =>
  status === 402 || (status < 500 && OUT_OF_CREDIT.test(body)) || (status === 429 && DAILY_LIMIT.test(body));

export function fromResponse(endpoint: Endpoint, status: number, headers: ResponseHeaders, body: string): ModelError {
  const said = `${messageIn(body).trim().slice(0, 600) || "No reason was given."} (HTTP ${status})`;
  if (isQuota(status, body)) return quotaError(said);
  if (status === 401 || (status === 403 && !MODERATED.test(body)) || (status === 400 && WRONG_KEY.test(body))) {
    const { keyVariable, provider } = endpoint;
    const remedy = keyVariable
      ? `Check ${keyVariable}.`
      : `Check its credentials, or set providers.${provider}.apiKeyEnv.`;
    return new ModelError("model-auth", `The provider refused access: ${said}. ${remedy}`);
  }
  if (status === 404 || status < 400) {
    return new ModelError("model-not-found", `${said}. Check the model's name and the provider's baseUrl.`);
  }
  if (status === 413 || (status === 429 ? OVER_A_MINUTE : TOO_LONG).test(body)) return tooLong(said, endpoint);
  if (UNREADABLE.test(body)) return new ModelError("model-rejected", said);
  if (status === 429) return new ModelError("model-rate-limited", said, retryAfter(headers, body));
  const mayPass = status >= 500 || PASSING_STATUSES.has(status) || BAD_GENERATION.test(body);
  return new ModelError(mayPass ? "model-unavailable" : "model-rejected", said, retryAfter(headers, body));
}

/** An error that came inside a stream, after HTTP 200. Gateways put the status that they were given into `code`. */
export function fromStream(payload: unknown): ModelError {
  const text = `${messageIn(payload)} ${JSON.stringify(payload)}`;
  const said = messageIn(payload).slice(0, 600);
  const status = (isRecord(payload) && typeof payload.code !== "object" && Number(payload.code)) || 200;
  if (isQuota(status, text)) return quotaError(said);
  if (OVER_A_MINUTE.test(text)) return tooLong(said);
  if (status === 429) return new ModelError("model-rate-limited", said);
  if (TOO_LONG.test(text)) return tooLong(said);
  const isRefused =
    (status === 400 || REFUSED_IN_STREAM.test(text) || UNREADABLE.test(text)) && !BAD_GENERATION.test(text);
  return new ModelError(isRefused ? "model-rejected" : "model-unavailable", said);
}
