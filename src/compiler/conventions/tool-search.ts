import { MOST_TOOLS, type ToolSearchConfig } from "../../core/config/feature-config.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { AgentInput, CompiledFeature } from "./convention.ts";
import { hiddenFrom } from "./hidden-tools.ts";
import { mayBeMcpTool } from "./mcp-client.ts";

/** Comes last, because it depends on how many tools all the rest make. Those that features add are always offered. */
export function compileToolSearch(
  own: string[],
  added: string[],
  hidden: string[],
  { settings, warning }: AgentInput,
): CompiledFeature {
  const { threshold = MOST_TOOLS, pinned = [] } = settings.toolOptions?.search_tools ?? {};
  const isSearchable = (name: string): boolean => own.includes(name) || mayBeMcpTool(name, settings);
  const diagnostics = pinned
    .filter((name) => hidden.includes(name) || (!isSearchable(name) && !added.includes(name)))
    .map((name) => {
      const [code, problem]: [ErrorCode, string] = hidden.includes(name)
        ? ["hidden-tool", hiddenFrom("the model")]
        : ["unknown-tool", `which is no tool.${didYouMean(name, own)}`];
      const key = ["toolOptions", "search_tools", "pinned", pinned.indexOf(name)];
      return warning(code, `"pinned" names ${name}, ${problem}`, ...key);
    });
  const isUnbounded = !!settings.mcpServers?.length;
  const isLate = isUnbounded || !!settings.apis?.length;
  if (!isUnbounded && own.length + added.length <= threshold) return { name: "tool-search", diagnostics };
  const config: ToolSearchConfig = {
    pinned: [...new Set([...added, ...pinned.filter(isSearchable)])],
    ...(isLate && { threshold }),
  };
  return { name: "tool-search", config, tools: ["search_tools"], diagnostics };
}
