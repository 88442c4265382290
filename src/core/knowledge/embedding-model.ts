import { chooseModel, type ModelChoice } from "../config/providers.ts";
import type { Settings } from "../config/settings.ts";
import { AgentfoldError } from "../errors/error.ts";

export const EMBEDDING_SETTING = "toolOptions.search_knowledge.embedding";

/** Where each type of provider takes OpenAI's embedding requests, from its base URL. */
const ROUTES: Record<string, string> = {
  openai: "/embeddings",
  mistral: "/embeddings",
  openrouter: "/embeddings",
  "openai-compatible": "/embeddings",
  google: "/openai/embeddings",
  ollama: "/v1/embeddings",
};

export function chooseEmbedding(reference: string, providers: Settings["providers"]): ModelChoice & { route: string } {
  const choice = chooseModel(reference, providers);
  const route = ROUTES[choice.type];
  if (route) return { ...choice, route };
  const message = `${EMBEDDING_SETTING} cannot be "${reference}". Use a provider of one of the types ${Object.keys(ROUTES).join(", ")}.`;
  throw new AgentfoldError("unknown-model", message);
}
