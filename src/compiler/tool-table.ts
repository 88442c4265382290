// The tools' definitions under `dev`. Most are the same after an edit, and are not written or parsed again.
import { asExpression } from "./as-expression.ts";
import { type LastingModule, lastingModule } from "./lasting-module.ts";
import type { ReadTool } from "./tool-reading.ts";
import type { Warmth } from "./warm.ts";

export interface ToolTable {
  module: LastingModule;
  /** A tool stays the same object for as long as its file is not read again. */
  rows: Map<ReadTool, number>;
}

/** Validators are most of the code. A worker generates each when its tool is first called. */
const withoutChecks = ({ checks, ...tool }: ReadTool): object => tool;

export function tableFor(tools: ReadTool[], { last, takenNames }: Warmth): ToolTable {
  const earlier = last?.table;
  if (earlier && tools.filter((tool) => earlier.rows.has(tool)).length >= tools.length / 2) return earlier;
  return {
    module: lastingModule(takenNames, `export default ${asExpression(tools.map(withoutChecks))};\n`, true),
    rows: new Map(tools.map((tool, index) => [tool, index])),
  };
}

export const importOfTable = ({ module }: ToolTable): string => `import __table from "./${module.name}";\n`;

/** An expression for a list of the tools. */
export const listFromTable = (tools: ReadTool[], { rows }: ToolTable): string =>
  `${asExpression(tools.map((tool) => rows.get(tool) ?? withoutChecks(tool)))}.map((tool) => tool.name ? tool : __table[tool])`;
