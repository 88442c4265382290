import type { CompiledType, ToolDefinition } from "../../core/config/definition.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";

/** `checks` is source code. */
export type ReadTool = ToolDefinition & { checks: string };

export type ReadType = Omit<CompiledType, "checks"> & { checks: string };

/** Code that the bundle has at a position of a source file. */
export type Insertion = [at: number, code: string];

export interface ToolFile {
  tools: ReadTool[];
  diagnostics: Diagnostic[];
  isToolFile: boolean;
  /** With a workflow: the type arguments of its calls by id, and by file, what writes those ids into the calls. */
  valueTypes?: Record<string, ReadType>;
  insertions?: Record<string, Insertion[]>;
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
