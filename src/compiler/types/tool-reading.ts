import type { ToolDefinition } from "../../core/config/definition.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";

/** `checks` is source code. */
export type ReadTool = ToolDefinition & { checks: string };

export interface ToolFile {
  tools: ReadTool[];
  diagnostics: Diagnostic[];
  isToolFile: boolean;
}

/** What the checker found. A build keeps it, so that the next one reads only the files that changed. */
export interface ToolReading {
  /** By path from the project root. */
  files: Record<string, ToolFile>;
  /** The real path of each file that the tools folders held, by name. */
  listed?: Record<string, string>;
  /** Every file that the types came from. */
  inputs: string[];
  /** The files that others import, and that can therefore change their schemas. */
  shared: string[];
  diagnostics: Diagnostic[];
}
