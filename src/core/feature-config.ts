// What the compiler's half of each convention hands to its half in the runtime.
import type { AIToolOptions } from "./annotation.ts";

export interface Skill {
  name: string;
  description: string;
  /** SKILL.md, less its front matter. */
  body: string;
  /** From the root of the built app. */
  folder: string;
  /** From the skill's folder. Nothing else can be read or run. */
  files: string[];
}

export type BuiltInOptions = Pick<AIToolOptions, "approvers" | "roles"> & { approval?: boolean; timeout?: string };

export interface FetchOptions extends BuiltInOptions {
  /** What may be fetched although it is not public. */
  allow?: string[];
  maxBytes?: number;
  maxRedirects?: number;
}

export interface SkillsConfig {
  skills: Skill[];
  /** Set only if the settings turn scripts on. */
  scripts?: BuiltInOptions;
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

export interface ToolSearchConfig {
  pinned: string[];
}

/** The most that providers take in one request. */
export const MOST_TOOLS = 128;
/** The most that are offered after one search: `search_tools`, the pinned tools and those found. */
export const TOOLS_AFTER_SEARCH = 15;
