import { isRecord } from "../core/json-schema.ts";
import { ModelError } from "../runtime/model.ts";
import type { Endpoint } from "./endpoint.ts";

type ResponseHeaders = Record<string, string | string[] | undefined>;

const OUT_OF_CREDIT = /insufficient[_ ](quota|balance|credit)|credit balance is too low|billing_hard_limit|PerDay/i;
// Gemini and xAI answer a wrong key with 400.
const WRONG_KEY = /API_KEY_INVALID|API key not valid|Incorrect API key/i;
const REFUSED_IN_STREAM = /invalid_request|context_length_exceeded|invalid_prompt/i;

function messageIn(payload: unknown): string {
  if (Array.isArray(payload)) return messageIn(payload[0]);
  if (isRecord(payload)) {
    const inner = payload.error ?? payload.message ?? payload.detail;
    return inner === undefined ? JSON.stringify(payload) : messageIn(inner);
  }
  try {
    const parsed: unknown = JSON.parse(String(payload));
    if (typeof parsed === "object" && parsed !== null) return messageIn(parsed);
  } catch {}
  return String(payload);
}

function retryAfter(headers: ResponseHeaders, body: string): number | undefined {
  const header = String(headers["retry-after"]);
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

export function fromResponse(endpoint: Endpoint, status: number, headers: ResponseHeaders, body: string): ModelError {
  const said = `${messageIn(body).trim().slice(0, 600) || "No reason was given."} (HTTP ${status})`;
  if (status === 401 || status === 403 || (status === 400 && WRONG_KEY.test(body))) {
    const { keyVariable, provider } = endpoint;
    const remedy = keyVariable
      ? `Check ${keyVariable}.`
      : `Check its credentials, or set providers.${provider}.apiKeyEnv.`;
    return new ModelError("model-auth", `The provider refused access: ${said}. ${remedy}`);
  }
  if (status === 402 || (status < 500 && OUT_OF_CREDIT.test(body))) {
    return new ModelError("model-quota", `The quota or credit is used up: ${said}`);
  }
  if (status === 404 || status < 400) {
    return new ModelError("model-not-found", `${said}. Check the model's name and the provider's baseUrl.`);
  }
  if (status === 429) return new ModelError("model-rate-limited", said, retryAfter(headers, body));
  const mayPass = status >= 500 || status === 408 || status === 409;
  return new ModelError(mayPass ? "model-unavailable" : "model-rejected", said, retryAfter(headers, body));
}

/** An error that came inside a stream, after HTTP 200. */
export function fromStream(payload: unknown): ModelError {
  const text = `${messageIn(payload)} ${JSON.stringify(payload)}`;
  const said = messageIn(payload).slice(0, 600);
  if (OUT_OF_CREDIT.test(text)) return new ModelError("model-quota", `The quota or credit is used up: ${said}`);
  return new ModelError(REFUSED_IN_STREAM.test(text) ? "model-rejected" : "model-unavailable", said);
}
