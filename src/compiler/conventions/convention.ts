import type { PromptCommand } from "../../core/api/command.ts";
import type { ToolDefinition } from "../../core/config/definition.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import type { ProjectFile } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import type { Project } from "../project/project.ts";
import type { CompiledSettings } from "../settings/compiled-settings.ts";

/** The compiler's half of a feature. Its other half is `features/<name>/feature.ts`. */
export interface CompiledFeature {
  name: string;
  /** Undefined if the project does not use the feature. The build then holds nothing of it. */
  config?: unknown;
  /** The user's code, which is bundled. */
  modules?: ProjectFile[];
  /** Packages of the project's that the feature loads, through `wires`. */
  packages?: string[];
  /** Copied into the app, by their path from the agent's folder there. */
  copies?: Map<string, string>;
  /** The names of the tools that it adds. */
  tools?: string[];
  /** Whether the model finds those tools by a search when there are many. Otherwise they are always offered. */
  isSearched?: boolean;
  /** Slash commands that it adds. */
  commands?: PromptCommand[];
  /** For `inspect`. */
  skills?: { name: string; description: string }[];
  diagnostics?: Diagnostic[];
  /** For what depends on the names of the agent's own tools, and of those that features add. Its diagnostics are added. */
  finish?(own: string[], added: string[], tools: ToolDefinition[]): Pick<CompiledFeature, "config" | "diagnostics">;
}

/** One agent, as far as it is known before its tools have been read. */
export interface AgentInput extends Pick<CompiledSettings, "settings" | "problem" | "warning"> {
  project: Project;
  inputs: Inputs;
}

/** Gets the files of the folder that has the convention's name, if there is one. */
export type Convention = (files: ProjectFile[], agent: AgentInput) => Promise<CompiledFeature> | CompiledFeature;
