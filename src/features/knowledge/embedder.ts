import { fillIn } from "../../core/config/resolve-settings.ts";
import { messageOf } from "../../core/errors/error.ts";
import { chooseEmbedding, EMBEDDING_SETTING } from "../../core/knowledge/embedding-model.ts";
import type { FeatureSetting } from "../../loading/feature.ts";

export interface Embedder {
  /** Vectors can be compared only if this is the same. */
  identity: string;
  embed(texts: string[], signal: AbortSignal, timeoutMs: number): Promise<Int8Array[]>;
}

const LONGEST_REASON = 600;
/** Each provider has its own limit on a request, such as Mistral's 16,384 tokens, and only its tokenizer could tell. */
const MAY_BE_TOO_LARGE = [400, 413, 422];

interface Reply {
  data?: { index?: number; embedding?: number[] }[];
}

/** Only a vector's direction counts, and a byte a dimension keeps that. */
function quantise(vector: number[]): Int8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return Int8Array.from(vector, (value) => Math.round((value / largest) * 127));
}

function vectorsIn({ data }: Reply, count: number): Int8Array[] {
  const items = Array.isArray(data) ? data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)) : [];
  const vectors = items.map(({ embedding }) => (Array.isArray(embedding) ? embedding : []));
  if (vectors.length === count && vectors.every(({ length }) => length && length === vectors[0]?.length))
    return vectors.map(quantise);
  throw new Error("The provider did not answer with one vector for each text.");
}

async function post(
  url: URL,
  request: RequestInit,
  cancelled: AbortSignal,
  timeoutMs: number,
): Promise<{ status: number; text: string }> {
  // Node 20 can collect an AbortSignal.timeout that only AbortSignal.any refers to.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error(`No answer in ${timeoutMs / 1000} s`)), timeoutMs);
  try {
    const signal = AbortSignal.any([cancelled, late.signal]);
    const response = await fetch(url, { ...request, method: "POST", redirect: "manual", signal });
    return { status: response.status, text: await response.text() };
  } catch (error) {
    throw new Error(`The connection to ${url.host} failed: ${messageOf((error as Error).cause ?? error)}.`);
  } finally {
    clearTimeout(timer);
  }
}

export function openEmbedder(reference: string, { settings, env, secrets }: FeatureSetting): Embedder {
  const choice = chooseEmbedding(fillIn(reference, env, EMBEDDING_SETTING), settings.providers);
  const own = fillIn(choice.settings, env, `providers.${choice.provider}`);
  secrets.rememberProvider(choice.settings);
  const variables = own.apiKeyEnv ? [own.apiKeyEnv] : (choice.keyVariables ?? []);
  const keyVariable = variables.find((name) => secrets.find(name)) ?? variables[0];
  const headers = {
    "content-type": "application/json",
    ...(keyVariable && { authorization: `Bearer ${secrets.get(keyVariable)}` }),
    ...own.headers,
  };
  const url = new URL(own.baseUrl ?? choice.baseUrl ?? "");
  url.pathname = url.pathname.replace(choice.type === "ollama" ? /(\/api|\/v1)?\/*$/ : /\/*$/, "") + choice.route;
  const embed: Embedder["embed"] = async (input, cancelled, timeoutMs) => {
    const body = JSON.stringify({ model: choice.model, input });
    const { status, text } = await post(url, { headers, body }, cancelled, timeoutMs);
    if (status === 200) return vectorsIn(JSON.parse(text) ?? {}, input.length);
    if (input.length > 1 && MAY_BE_TOO_LARGE.includes(status)) {
      const middle = Math.ceil(input.length / 2);
      const first = await embed(input.slice(0, middle), cancelled, timeoutMs);
      return [...first, ...(await embed(input.slice(middle), cancelled, timeoutMs))];
    }
    const remedy = status === 401 && keyVariable ? ` Check ${keyVariable}.` : "";
    throw new Error(`${url.host} answered HTTP ${status}: ${secrets.mask(text).slice(0, LONGEST_REASON)}${remedy}`);
  };
  return { identity: `${choice.provider}/${choice.model}`, embed };
}
