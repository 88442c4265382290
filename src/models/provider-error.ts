import { isRecord } from "../core/json/json-schema.ts";
import { type ResponseHeaders, retryAfter } from "../core/time/retry-after.ts";
import { ModelError } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";

const OUT_OF_CREDIT =
  /insufficient[_ ](quota|balance|credit)|credit balance is too low|billing_hard_limit|specified API usage limits|all available credits|have any credits|Key limit exceeded/i;
const DAILY_LIMIT = /per[ _-]?day/i;
// Gemini and xAI answer a wrong key with 400.
const WRONG_KEY = /API_KEY_INVALID|API key not valid|Incorrect API key/i;
/** Many answer an unknown, retired or forbidden model with 400 or 403. */
const UNKNOWN_MODEL = new RegExp(
  [
    "model_?(not_?(found|available|supported)|decommissioned|deprecated)|DeploymentNotFound",
    "\\b(invalid|unknown|unsupported|unavailable|no such)[_ ]model\\b(?! (input|param|request|option|config))",
    "not a valid model|model (identifier|id|name) is invalid|access to (the |this )?model",
    "\\bmodel:? (\\S+ )?(is |was |does |has been )?(not (found|exist)|decommissioned|deprecated|retired|no longer)",
    '\\bmodel (\\S+ )?(is )?not (supported|available)(\\.|"|$)',
    "model version has reached the end|with on-demand throughput isn.t supported|supported (API )?model names are",
  ].join("|"),
  "i",
);
const RATE_LIMITED = /rate[_ ]?limit|too[_ ]many[_ ]requests|RESOURCE_EXHAUSTED|throttling/i;
const REFUSED_IN_STREAM = /invalid_request|context_length_exceeded/i;
/** No status or code is common to the providers, so their words decide. A compaction answers all of these. */
const TOO_LONG = new RegExp(
  [
    "context[_ ](length|window|size)[_ ](has been |is |was )?exceed|exceed_context_size",
    "context (the )?overflow|loaded with context length of only",
    "(prompt|input|messages?)( length| tokens?)? exceed(s|ed) (the )?(max|limit)",
    "too many (input )?tokens(?!,? (please wait|per))|input tokens exceeded|number of input tokens exceeds",
    "maximum (context|prompt|allowed input) length",
    "(prompt|input|messages) (is |are )?too long",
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
const MODERATED =
  /flagged_input|requires moderation|content[_ ](filter"|policy|management policy)|invalid_prompt|data_?inspection_?failed|Content Exists Risk/i;
// Groq blames the request, and others themselves, when it was the model that wrote a bad call. Another try usually works.
const BAD_GENERATION =
  /tool_use_failed|output_parse_failed|error parsing tool call|invalid sequence as part of ToolUse/;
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

export const badGeneration = (said: string): ModelError =>
  Object.assign(new ModelError("model-unavailable", said), { isBadGeneration: true });

const filtered = (said: string): ModelError =>
  Object.assign(new ModelError("model-rejected", said), { isFiltered: true });

/** Whether the same question might get through with other settings. */
export const isRefusedForm = (error: unknown): error is ModelError =>
  error instanceof ModelError && error.code === "model-rejected" && !error.isTooLong && !error.isFiltered;

const notFound = (said: string): ModelError =>
  new ModelError("model-not-found", `${said}. Check the model's name and the provider's baseUrl.`);

export function fromResponse(endpoint: Endpoint, status: number, headers: ResponseHeaders, body: string): ModelError {
  const said = `${messageIn(body).trim().slice(0, 600) || "No reason was given."} (HTTP ${status})`;
  if (isQuota(status, body)) return quotaError(said);
  if (status === 407) return new ModelError("model-auth", `The proxy refused access: ${said}. Check HTTPS_PROXY.`);
  const isAboutRequest = status < 500 && status !== 401 && status !== 429;
  if (status === 404 || status === 410 || status < 400 || (isAboutRequest && UNKNOWN_MODEL.test(body)))
    return notFound(said);
  if (isAboutRequest && MODERATED.test(body)) return filtered(said);
  if (status === 401 || status === 403 || (status === 400 && WRONG_KEY.test(body))) {
    const { keyVariable, provider } = endpoint;
    const remedy = keyVariable
      ? `Check ${keyVariable}.`
      : `Check its credentials, or set providers.${provider}.apiKeyEnv.`;
    return new ModelError("model-auth", `The provider refused access: ${said}. ${remedy}`);
  }
  if (status === 413 || (status === 429 ? OVER_A_MINUTE : TOO_LONG).test(body)) return tooLong(said, endpoint);
  if (UNREADABLE.test(body)) return new ModelError("model-rejected", said);
  if (status === 429) return new ModelError("model-rate-limited", said, retryAfter(headers, body));
  if (BAD_GENERATION.test(body)) return badGeneration(said);
  const isTemporary = status >= 500 || PASSING_STATUSES.has(status);
  return new ModelError(isTemporary ? "model-unavailable" : "model-rejected", said, retryAfter(headers, body));
}

/** An error that came inside a stream, after HTTP 200. Gateways put the status that they were given into `code`. */
export function fromStream(payload: unknown): ModelError {
  const whole = typeof payload === "string" ? payload : JSON.stringify(payload);
  const text = `${messageIn(payload)} ${whole}`;
  const said = messageIn(payload).trim().slice(0, 600) || "The provider sent an error and no reason.";
  const status = Number(/"(?:status_)?code":\s*"?([45]\d\d)\b/.exec(whole)?.[1] ?? 200);
  if (isQuota(status, text)) return quotaError(said);
  if (OVER_A_MINUTE.test(text)) return tooLong(said);
  if (status === 429 || RATE_LIMITED.test(text))
    return new ModelError("model-rate-limited", said, retryAfter({}, text));
  if (TOO_LONG.test(text)) return tooLong(said);
  if (BAD_GENERATION.test(text)) return badGeneration(said);
  if (status === 404 || (status < 500 && UNKNOWN_MODEL.test(text))) return notFound(said);
  if (MODERATED.test(text)) return filtered(said);
  const isRefused = status === 400 || REFUSED_IN_STREAM.test(text) || UNREADABLE.test(text);
  return new ModelError(isRefused ? "model-rejected" : "model-unavailable", said, retryAfter({}, text));
}
