import { isRecord } from "../core/json-schema.ts";
import { ModelError } from "../runtime/model.ts";
import type { Endpoint } from "./endpoint.ts";

type ResponseHeaders = Record<string, string | string[] | undefined>;

const OUT_OF_CREDIT =
  /insufficient[_ ](quota|balance|credit)|credit balance is too low|billing_hard_limit|specified API usage limits|all available credits|have any credits|Key limit exceeded/i;
const DAILY_LIMIT = /per[ _-]?day/i;
// Gemini and xAI answer a wrong key with 400.
const WRONG_KEY = /API_KEY_INVALID|API key not valid|Incorrect API key/i;
const REFUSED_IN_STREAM = /invalid_request|context_length_exceeded|invalid_prompt/i;
const TOO_LONG =
  /context[_ ]length[_ ]exceeded|maximum (context|prompt) length|(prompt|input) is too long|exceeds? (the )?(available )?context|longer than the context|input token count.{0,40}exceeds|reduce the length of the messages/i;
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

const tooLong = (said: string): ModelError =>
  Object.assign(new ModelError("model-rejected", said), { isTooLong: true });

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
  if (status !== 429 && (status === 413 || TOO_LONG.test(body))) {
    return tooLong(endpoint.type === "ollama" ? `${said}. Raise contextWindow in Agent.yaml.` : said);
  }
  if (status === 429) return new ModelError("model-rate-limited", said, retryAfter(headers, body));
  const mayPass = status >= 500 || PASSING_STATUSES.has(status) || BAD_GENERATION.test(body);
  return new ModelError(mayPass ? "model-unavailable" : "model-rejected", said, retryAfter(headers, body));
}

/** An error that came inside a stream, after HTTP 200. Gateways put the status that they were given into `code`. */
export function fromStream(payload: unknown): ModelError {
  const text = `${messageIn(payload)} ${JSON.stringify(payload)}`;
  const said = messageIn(payload).slice(0, 600);
  const status = (isRecord(payload) && Number(payload.code)) || 200;
  if (isQuota(status, text)) return quotaError(said);
  if (status === 429) return new ModelError("model-rate-limited", said);
  if (TOO_LONG.test(text)) return tooLong(said);
  const isRefused = (status === 400 || REFUSED_IN_STREAM.test(text)) && !BAD_GENERATION.test(text);
  return new ModelError(isRefused ? "model-rejected" : "model-unavailable", said);
}
