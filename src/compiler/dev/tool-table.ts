// The tools' definitions under `dev`. Most are the same after an edit, and are not written or parsed again.
import { asExpression } from "../code/as-expression.ts";
import type { ReadTool } from "../types/tool-reading.ts";
import { type ReusableModule, reusableModule } from "./reusable-module.ts";

export interface ToolTable {
  module: ReusableModule;
  /** A tool stays the same object for as long as its file is not read again. */
  rows: Map<ReadTool, number>;
}

/** Validators are most of the code. A worker generates each when its tool is first called. */
const withoutChecks = ({ checks, ...tool }: ReadTool): object => tool;

export function tableFor(tools: ReadTool[], earlier: ToolTable | undefined, takenNames: Set<string>): ToolTable {
  if (earlier && tools.filter((tool) => earlier.rows.has(tool)).length >= tools.length / 2) return earlier;
  return {
    module: reusableModule(takenNames, `export default ${asExpression(tools.map(withoutChecks))};\n`, true),
    rows: new Map(tools.map((tool, index) => [tool, index])),
  };
}

export const importOfTable = ({ module }: ToolTable): string => `import __table from "./${module.name}";\n`;

/** An expression for a list of the tools. */
export const listFromTable = (tools: ReadTool[], { rows }: ToolTable): string =>
  `${asExpression(tools.map((tool) => rows.get(tool) ?? withoutChecks(tool)))}.map((tool) => tool.name ? tool : __table[tool])`;
