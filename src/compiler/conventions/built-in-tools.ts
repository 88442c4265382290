import type { AgentInput, CompiledFeature } from "./convention.ts";

const FEATURES = {
  "fetch-page": ["fetch_page"],
  "workspace-files": ["read_file", "write_file", "search_files"],
  "current-time": ["current_time"],
  "ask-user": ["ask_user"],
  "session-search": ["search_sessions"],
  "hand-over": ["hand_over"],
  "run-code": ["run_code"],
} as const;

export const hasOptionsButIsOff = (tool: string): string =>
  `${tool} has options, but is off. Name it under "tools" to turn it on.`;

/** The tools that `tools:` and `providerTools:` turn on, and that need no folder. Each feature's config holds their options by name. */
export function compileBuiltInTools({ project, settings, problem, warning }: AgentInput): CompiledFeature[] {
  const { tools = [], toolOptions = {}, providerTools } = settings;
  const ours = Object.entries(FEATURES).map(([name, all]): CompiledFeature => {
    const chosen = all.filter((tool) => tools.includes(tool));
    const diagnostics = all
      .filter((tool) => toolOptions[tool] && !tools.includes(tool))
      .filter(() => name !== "workspace-files" || !tools.includes("run_code"))
      .map((tool) => warning("unknown-tool", hasOptionsButIsOff(tool), "toolOptions", tool));
    if (name === "hand-over" && project.id && chosen.length) {
      const message =
        "A subagent has no session of its own to hand over. Name hand_over in the top agent's Agent.yaml.";
      diagnostics.push(problem("invalid-setting", message, "tools"));
    }
    // A program's `files` go by the options of the tools for files.
    const optioned = name === "run-code" ? [...chosen, ...FEATURES["workspace-files"]] : chosen;
    const options = Object.fromEntries(optioned.map((tool) => [tool, toolOptions[tool] ?? {}]));
    return {
      name,
      config: chosen.length ? options : undefined,
      tools: chosen,
      diagnostics,
      isSearched: name !== "run-code" && name !== "hand-over",
    };
  });
  return [
    ...ours,
    { name: "provider-tools", config: providerTools, tools: Object.keys(providerTools ?? {}), isSearched: true },
  ];
}
