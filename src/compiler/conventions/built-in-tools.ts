import type { Settings } from "../../core/config/settings.ts";
import type { CompiledFeature, FeatureDiagnostic } from "./convention.ts";

const FEATURES = {
  "fetch-page": ["fetch_page"],
  "workspace-files": ["read_file", "write_file", "search_files"],
  "current-time": ["current_time"],
  "ask-user": ["ask_user"],
  "session-search": ["search_sessions"],
  "hand-over": ["hand_over"],
  "run-code": ["run_code"],
} as const;

/** The tools that `tools:` and `providerTools:` turn on, and that need no folder. Each feature's config holds their options by name. */
export function compileBuiltInTools(
  { tools = [], toolOptions = {}, providerTools }: Settings,
  file = "Agent.yaml",
  isSubagent = false,
): CompiledFeature[] {
  const ours = Object.entries(FEATURES).map(([name, all]): CompiledFeature => {
    const chosen = all.filter((tool) => tools.includes(tool));
    const diagnostics = all
      .filter((tool) => toolOptions[tool] && !tools.includes(tool))
      .filter(() => name !== "workspace-files" || !tools.includes("run_code"))
      .map((tool): FeatureDiagnostic => {
        const message = `${tool} has options, but is off. Name it under "tools" to turn it on.`;
        return { severity: "warning", code: "unknown-tool", message, file, line: 1, key: ["toolOptions", tool] };
      });
    if (name === "hand-over" && isSubagent && chosen.length) {
      const message =
        "A subagent has no session of its own to hand over. Name hand_over in the top agent's Agent.yaml.";
      diagnostics.push({ severity: "error", code: "invalid-setting", message, file, line: 1, key: ["tools"] });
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
