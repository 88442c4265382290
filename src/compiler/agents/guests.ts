// Checks the settings that name tools for guests. Those may be the tools of any agent, since guests also meet subagents.
import { hasEnvReference } from "../../core/config/settings.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { hiddenFrom, hiddenToolsOf } from "../conventions/hidden-tools.ts";
import { mayBeMcpTool } from "../conventions/mcp-client.ts";
import type { CompiledAgent } from "./agents.ts";

export function checkWidget(agents: CompiledAgent[]): Diagnostic[] {
  const { settings, problem, warning } = agents[0] as CompiledAgent;
  if (!settings.widget) return [];
  if (settings.ui === false)
    return [problem("invalid-setting", 'The widget is part of the web app. Remove "widget" or "ui: false".', "widget")];
  const known = agents.flatMap(({ toolNames }) => toolNames);
  const offered = agents.flatMap((agent) => {
    const hidden = hiddenToolsOf(agent.code.tools, agent.settings);
    return agent.toolNames.filter((name) => !hidden.includes(name));
  });
  return (settings.widget.guests?.tools ?? []).flatMap((name, index) => {
    if (offered.includes(name) || hasEnvReference(name) || agents.some((agent) => mayBeMcpTool(name, agent.settings)))
      return [];
    const [code, reason]: [ErrorCode, string] = known.includes(name)
      ? ["hidden-tool", hiddenFrom("their model")]
      : ["unknown-tool", `which is no tool.${didYouMean(name, offered)}`];
    const message = `Guests are given ${name}, ${reason}`;
    return [warning(code, message, "widget", "guests", "tools", index)];
  });
}

export function checkExposed(agents: CompiledAgent[]): Diagnostic[] {
  const { settings, warning } = agents[0] as CompiledAgent;
  return (settings.expose ?? []).flatMap((name, index) =>
    agents.some((agent) => agent.toolNames.includes(name) || mayBeMcpTool(name, agent.settings))
      ? []
      : warning("unknown-tool", `"expose" names ${name}, which is no tool.`, "expose", index),
  );
}
