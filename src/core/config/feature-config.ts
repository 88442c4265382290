// What the compiler's half of each convention hands to its half in the runtime.
import type { AIToolOptions } from "../api/annotation.ts";

export interface Skill {
  name: string;
  description: string;
  /** SKILL.md, less its front matter. */
  body: string;
  /** From the root of the built app. */
  folder: string;
  /** From the skill's folder. Nothing else can be read or run. */
  files: string[];
  /** No model is offered it. A person starts it as a command. */
  isForPeople?: boolean;
}

export type BuiltInOptions = Pick<AIToolOptions, "approvers" | "roles"> & { approval?: boolean; timeout?: string };

export interface FetchOptions extends BuiltInOptions {
  /** What may be fetched with no approval, and although it is not public. */
  allow?: string[];
  maxBytes?: number;
  maxRedirects?: number;
}

export interface RunCodeOptions extends BuiltInOptions {
  /** Patterns for the names of the tools that programs may call. */
  tools?: string[];
  memoryBytes?: number;
  maxCalls?: number;
}

/** With the options of the tools for files, which also hold in programs. */
export type RunCodeConfig = { run_code?: RunCodeOptions } & Record<string, BuiltInOptions | undefined>;

export interface SkillsConfig {
  skills: Skill[];
}

/** One file of `mcp/`. */
export interface McpServerConfig {
  name: string;
  instructions?: string;
  tools: string[];
  /** The tool that stands for the whole agent. */
  agent?: { name: string; description?: string };
  skills: Omit<Skill, "body">[];
}

export interface McpHostingConfig {
  hosted: McpServerConfig[];
}

export interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  scopes?: string[];
  anyBrowser?: boolean;
}

/** What an MCP server and an API have in common. */
export interface RemoteSettings extends Pick<BuiltInOptions, "approvers" | "roles" | "timeout"> {
  name: string;
  headers?: Record<string, string>;
  token?: string;
  /** The name of a secret that is sent as the token, so that each user can have their own. */
  credential?: string;
  oauth?: boolean | OAuthSettings;
  allow?: string[];
  deny?: string[];
  approval?: boolean | "writes" | string[];
}

/** One entry of `mcpServers`. It has either a `command` or a `url`. */
export interface McpServerSettings extends RemoteSettings {
  command?: string[];
  cwd?: string;
  env?: Record<string, string | number | boolean>;
  url?: string;
  connectTimeout?: string;
}

export interface McpClientConfig {
  /** The agent's folder, from the project's. */
  base: string;
}

/** What the names of a server's or an API's tools start with. */
export const prefixOf = (server: { name: string }): string => `${server.name}__`;

export interface ToolSearchConfig {
  pinned: string[];
  /** Set if some tools are loaded only when a run needs them. */
  threshold?: number;
}

/** The most that providers take in one request. */
export const MOST_TOOLS = 128;
/** The most that are offered after one search: `search_tools`, the pinned tools and those found. */
export const TOOLS_AFTER_SEARCH = 15;

export interface ProviderToolSettings {
  id: string;
  args?: Record<string, unknown>;
  roles?: string[];
  hidden?: boolean;
}
