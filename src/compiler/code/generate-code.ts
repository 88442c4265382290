import type { ReadTool } from "../types/tool-reading.ts";
import { asExpression } from "./as-expression.ts";
import type { Bundle, BundleJob } from "./bundle.ts";

export type GeneratedFile = [name: string, content: { text: string; hash: string }];

interface GeneratedCode extends Bundle {
  /** An expression for a list of these tools' definitions, which may follow `code`. */
  listOf(tools: ReadTool[]): string;
  /** The files that `code` imports, which go beside it. */
  imported?: GeneratedFile[];
}

/**
 * Turns the user's modules and all tools' definitions into code.
 * `changed` names the inputs that differ from the earlier build's, if there is one to go by.
 */
export type CodeGenerator = (job: BundleJob, tools: ReadTool[], changed?: string[]) => Promise<GeneratedCode>;

export const NO_MODULES: Bundle = { code: "const __modules = {};\n", map: "", sources: [], diagnostics: [] };

/** An expression for a definition whose `checks` are source code. */
export const withChecks = ({ checks, ...data }: { checks: string }): string =>
  `{ ...${asExpression(data)}, checks: ${checks} }`;

const listOf = (tools: ReadTool[]): string => `[\n${tools.map((tool) => `${withChecks(tool)},\n`).join("")}]`;

export const generateOneBundle: CodeGenerator = async (job) => ({
  ...(job.modules.length ? await (await import("./bundle.ts")).bundle(job) : NO_MODULES),
  listOf,
});
