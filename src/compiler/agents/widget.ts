import { hasEnvReference } from "../../core/config/settings.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { mayBeMcpTool } from "../conventions/mcp-client.ts";
import type { CompiledAgent } from "./agents.ts";

export function checkWidget(agents: CompiledAgent[]): Diagnostic[] {
  const { settings, problem } = agents[0] as CompiledAgent;
  if (!settings.widget) return [];
  if (settings.ui === false)
    return [problem("invalid-setting", 'The widget is part of the web app. Remove "widget" or "ui: false".', "widget")];
  const known = agents.flatMap(({ toolNames }) => toolNames);
  return (settings.widget.guests?.tools ?? []).flatMap((name, index) => {
    if (known.includes(name) || hasEnvReference(name) || agents.some((agent) => mayBeMcpTool(name, agent.settings)))
      return [];
    const message = `Guests are given ${name}, which is no tool.${didYouMean(name, known)}`;
    return [{ ...problem("unknown-tool", message, "widget", "guests", "tools", index), severity: "warning" }];
  });
}
