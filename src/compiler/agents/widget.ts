import { hasEnvReference } from "../../core/config/settings.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { hiddenFrom, hiddenToolsOf } from "../conventions/hidden-tools.ts";
import { mayBeMcpTool } from "../conventions/mcp-client.ts";
import type { CompiledAgent } from "./agents.ts";

export function checkWidget(agents: CompiledAgent[]): Diagnostic[] {
  const { settings, problem } = agents[0] as CompiledAgent;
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
    return [{ ...problem(code, message, "widget", "guests", "tools", index), severity: "warning" }];
  });
}
