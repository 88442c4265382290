import type { RoutineSettings } from "../api/schedule.ts";
import type { UiSettings } from "../api/ui.ts";
import type { WidgetSettings } from "../api/widget.ts";
import type { ApiSettings } from "./api-config.ts";
import type {
  BuiltInOptions,
  FetchOptions,
  McpServerSettings,
  ProviderToolSettings,
  RunCodeOptions,
} from "./feature-config.ts";
import type { ModelTable } from "./model-table.ts";
import type { Price } from "./prices.ts";
import type { SandboxSettings } from "./sandbox-config.ts";

export const DEFAULT_COUNTS = {
  steps: 25,
  retries: 3,
  parallelCalls: 32,
  workflowSteps: 25_000,
  resultCharacters: 100_000,
  messageBytes: 8 * 1024 * 1024,
  requestBytes: 32 * 1024 * 1024,
  uploadBytes: 256 * 1024 * 1024,
  fileBytes: 20 * 1024 ** 3,
  guestFileBytes: 1024 ** 3,
  nesting: 64,
  resultBytes: 16 * 1024 * 1024,
  resultBytesPerRun: 64 * 1024 * 1024,
  concurrentRuns: 10_000,
  backgroundRuns: 100,
  queuedRuns: 1_000_000,
  queuedMessages: 1_000,
  openStreams: 20_000,
  guestStreams: 200,
  requestsPerMinute: 120_000,
  guestRequestsPerMinute: 1_200,
  tokensPerRun: 20_000_000,
  tokensPerDay: 10_000_000_000,
  userTokensPerDay: Infinity,
  costPerRun: Infinity,
  costPerDay: Infinity,
};

const MINUTE = 60_000;

export const DEFAULT_DURATIONS = {
  toolTimeout: 5 * MINUTE,
  modelTimeout: 10 * MINUTE,
  outageWait: 24 * 60 * MINUTE,
  approvalWait: 7 * 24 * 60 * MINUTE,
  blockTimeout: MINUTE,
  shutdownGrace: 20_000,
  retention: Infinity,
};

/** Durations are in milliseconds. */
export type Limits = typeof DEFAULT_COUNTS & typeof DEFAULT_DURATIONS;

export interface ProviderSettings {
  type?: string;
  /** In place of a type: an AI SDK provider package, or a file that exports a model or a provider. */
  package?: string;
  module?: string;
  /** For the function that creates the provider, in a package that the project installs. */
  settings?: Record<string, unknown>;
  awsProfile?: string;
  entra?: boolean;
  baseUrl?: string;
  apiKeyEnv?: string;
  headers?: Record<string, string>;
  /** Request fields that only this provider knows. */
  options?: Record<string, unknown>;
}

export interface ModelParams {
  temperature?: number;
  topP?: number;
  topK?: number;
  maxOutputTokens?: number;
  presencePenalty?: number;
  frequencyPenalty?: number;
  seed?: number;
  stopSequences?: string[];
  reasoning?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh";
}

/** A name alone takes the first model's `params`, as far as it accepts them. */
export type Fallback = string | { model: string; params?: ModelParams };

export const modelOf = (fallback: Fallback): string => (typeof fallback === "string" ? fallback : fallback.model);

/** The model, then its fallbacks. */
export const modelsOf = ({ model = "mock", fallback = [] }: Pick<Settings, "model" | "fallback">): string[] => [
  model,
  ...fallback.map(modelOf),
];

export interface ProfileSettings extends Pick<Settings, "description" | "fallback" | "params" | "contextWindow"> {
  model: string;
  /** Who may choose it. Without roles, members may. */
  roles?: string[];
}

/** Stands for the model that an agent starts with. */
export const DEFAULT_PROFILE = "default";

export interface AuthSettings {
  issuer: string;
  audience: string;
  jwksUrl?: string;
  /** With it, the web app signs users in at the issuer. */
  clientId?: string;
  clientSecret?: string;
  scopes?: string[];
  claims?: { id?: string; tenant?: string; name?: string; roles?: string; attributes?: string[] };
}

/** `timeout` is how long a user waits for staff. */
export interface HandOverOptions extends BuiltInOptions {
  /** The roles of staff. */
  to?: string[];
}

/** `Agent.yaml` for one environment. Any value but the instructions may still hold `${env.NAME}`. */
export interface Settings {
  name: string;
  description?: string;
  instructions?: string;
  model?: string;
  fallback?: Fallback[];
  params?: ModelParams;
  contextWindow?: number;
  profiles?: Record<string, ProfileSettings>;
  /** The build has put its settings in the place of the four above. */
  profile?: string;
  defaultProfile?: string;
  /** Set by the build on a subagent that names no model, and so switches with the agent above it. */
  followsParent?: boolean;
  providers?: Record<string, ProviderSettings>;
  /** For a million tokens, by model. */
  prices?: Record<string, Price>;
  /** Set by the build: what the bundled table says of the models that the settings can lead to. */
  modelTable?: ModelTable;
  limits?: Partial<Record<keyof Limits, number | string>>;
  /** The built-in tools that are turned on. */
  tools?: string[];
  toolOptions?: {
    search_tools?: { threshold?: number; pinned?: string[] };
    run_command?: BuiltInOptions;
    run_skill_script?: BuiltInOptions;
    fetch_page?: FetchOptions;
    read_file?: BuiltInOptions;
    write_file?: BuiltInOptions;
    search_files?: BuiltInOptions;
    current_time?: BuiltInOptions;
    ask_user?: BuiltInOptions;
    search_sessions?: BuiltInOptions;
    hand_over?: HandOverOptions;
    run_code?: RunCodeOptions;
    search_knowledge?: { embedding?: string };
  };
  sandbox?: SandboxSettings;
  providerTools?: Record<string, ProviderToolSettings>;
  /** The names of packages. */
  extensions?: string[];
  subAgents?: string[];
  approvers?: string[];
  knowledge?: true | { access?: Record<string, string[]> };
  notes?: boolean;
  routines?: boolean | Partial<RoutineSettings>;
  mcpServers?: McpServerSettings[];
  apis?: ApiSettings[];
  userSecrets?: string[];
  expose?: string[];
  auth?: AuthSettings;
  cors?: string[];
  ui?: UiSettings | false;
  widget?: WidgetSettings;
}

export const needsSignIn = ({ mcpServers = [], apis = [] }: Settings): boolean =>
  [...mcpServers, ...apis].some(({ oauth }) => oauth);

/** Every project has these, listed or not. */
export const STANDARD_ENVIRONMENTS = ["development", "test", "production"];

export const ENV_REFERENCE = /\$\{env\.([A-Za-z_]\w*)(?::((?:(?!\$\{)[^}])*))?\}/g;

/** The text as it is when no variable is set. */
export const withDefaults = (text: string): string => text.replace(ENV_REFERENCE, "$2");

export const hasEnvReference = (text: string): boolean => text.search(ENV_REFERENCE) >= 0;
