import { AgentfoldError } from "../errors/error.ts";
import { didYouMean } from "../errors/suggest.ts";
import type { ProviderSettings } from "./settings.ts";
import { SUGGESTED_MODELS } from "./suggested-models.ts";

export interface ProviderType {
  /** The runtime module that speaks the provider's format. */
  wire: string;
  baseUrl?: string;
  /** The first one that is set holds the key. */
  keyVariables?: string[];
  /** Whether the provider's package finds cloud credentials by itself when there is no key. */
  isKeyOptional?: boolean;
  /** A package that the project has to install. */
  package?: string;
  /** One that finds the cloud's credentials. It is used if the project has it. */
  credentialPackage?: string;
  /** A file of the project's that exports the model or its provider. */
  module?: string;
}

/** Claude has its own part of the package for Vertex. */
export const CLAUDE_ON_VERTEX = "@ai-sdk/google-vertex/anthropic";

export const PROVIDER_TYPES: Record<string, ProviderType> = {
  openai: { wire: "openai", baseUrl: "https://api.openai.com/v1", keyVariables: ["OPENAI_API_KEY"] },
  anthropic: { wire: "anthropic", baseUrl: "https://api.anthropic.com/v1", keyVariables: ["ANTHROPIC_API_KEY"] },
  google: {
    wire: "google",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
  },
  xai: { wire: "xai", baseUrl: "https://api.x.ai/v1", keyVariables: ["XAI_API_KEY"] },
  ollama: { wire: "ollama", baseUrl: "http://127.0.0.1:11434" },
  deepseek: { wire: "chat", baseUrl: "https://api.deepseek.com", keyVariables: ["DEEPSEEK_API_KEY"] },
  groq: { wire: "chat", baseUrl: "https://api.groq.com/openai/v1", keyVariables: ["GROQ_API_KEY"] },
  mistral: { wire: "chat", baseUrl: "https://api.mistral.ai/v1", keyVariables: ["MISTRAL_API_KEY"] },
  openrouter: { wire: "chat", baseUrl: "https://openrouter.ai/api/v1", keyVariables: ["OPENROUTER_API_KEY"] },
  "openai-compatible": { wire: "chat" },
  azure: {
    wire: "installed",
    package: "@ai-sdk/azure",
    credentialPackage: "@azure/identity",
    keyVariables: ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"],
  },
  bedrock: {
    wire: "installed",
    package: "@ai-sdk/amazon-bedrock",
    credentialPackage: "@aws-sdk/credential-providers",
    keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
    isKeyOptional: true,
  },
  vertex: {
    wire: "installed",
    package: "@ai-sdk/google-vertex",
    keyVariables: ["GOOGLE_VERTEX_API_KEY"],
    isKeyOptional: true,
  },
  mock: { wire: "mock" },
};

const ALIASES = new Map([
  ["claude", "anthropic"],
  ["gemini", "google"],
]);

export const PROVIDER_NAMES: string[] = [...Object.keys(PROVIDER_TYPES), ...ALIASES.keys()];

export interface ModelChoice extends ProviderType {
  provider: string;
  type: string;
  model: string;
  settings: ProviderSettings;
  needsCredentialPackage?: boolean;
}

export const isClaudeOnVertex = ({ type, model }: Pick<ModelChoice, "type" | "model">): boolean =>
  type === "vertex" && model.startsWith("claude");

/** Undefined unless the project brings the provider's code. */
const broughtProvider = ({ package: name, module }: ProviderSettings): ProviderType | undefined =>
  name || module ? { wire: "installed", package: name, module: module?.replace(/^\.\//, "") } : undefined;

/** All that a model can be of that is chosen after the build. */
export const everyProvider = (providers: Record<string, ProviderSettings> = {}): ProviderType[] => [
  ...Object.values(PROVIDER_TYPES),
  ...Object.values(providers).flatMap((settings) => broughtProvider(settings) ?? []),
];

/** Settings that name another way to sign in win over a key in the environment. */
function withSignIn(choice: ModelChoice): ModelChoice {
  const { type, settings } = choice;
  if ((type === "azure" && settings.entra) || (type === "bedrock" && settings.awsProfile))
    return { ...choice, keyVariables: [], needsCredentialPackage: true };
  if (type === "azure") return { ...choice, credentialPackage: undefined };
  // Vertex takes a key only for Google's own models.
  return isClaudeOnVertex(choice) ? { ...choice, keyVariables: [] } : choice;
}

/** Reads `provider/model`. */
export function chooseModel(reference: string, providers: Record<string, ProviderSettings> = {}): ModelChoice {
  const [named = "", ...rest] = reference.split("/");
  const configured = new Map(Object.entries(providers));
  const canonical = (name: string): string => ALIASES.get(name) ?? name;
  const provider = configured.has(named)
    ? named
    : ([...configured.keys()].find((name) => canonical(name) === canonical(named)) ?? canonical(named));
  const settings = configured.get(provider) ?? {};
  const type = canonical(settings.type ?? provider);
  const model = rest.join("/");
  const fail = (problem: string): never => {
    throw new AgentfoldError("unknown-model", `The model "${reference}" ${problem}`);
  };
  const brought = broughtProvider(settings);
  // A module may export one model, which then needs no name.
  if (brought && (model || brought.module))
    return { ...brought, provider, type: "custom", model: model || "default", settings };
  if (!model && type !== "mock") fail(`is not of the form provider/model, such as "${SUGGESTED_MODELS.openai}".`);
  if (!Object.hasOwn(PROVIDER_TYPES, type)) {
    const hint = didYouMean(named, [...PROVIDER_NAMES, ...configured.keys()]);
    fail(
      `names an unknown provider.${hint} Use one of ${PROVIDER_NAMES.join(", ")}, or give it a type, package or module under "providers".`,
    );
  }
  if (type === "openai-compatible" && !settings.baseUrl) fail(`needs providers.${provider}.baseUrl in Agent.yaml.`);
  return withSignIn({ ...(PROVIDER_TYPES[type] as ProviderType), provider, type, model, settings });
}
