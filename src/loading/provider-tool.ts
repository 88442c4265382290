import type { AIToolOptions } from "../core/api/annotation.ts";
import { NO_PROVIDER_APPROVAL, type ProviderRun } from "../core/config/definition.ts";
import { argumentProblems } from "../core/config/provider-tool-args.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { handmade } from "../runtime/calls/tools/toolbox.ts";

/** It is offered like any tool, and its provider runs it within a reply. Only a stray call gets here. */
export function providerTool(name: string, provider: ProviderRun, options: AIToolOptions): Tool {
  if (options.approval || options.approvers)
    throw new AgentfoldError("invalid-tool", `The tool "${name}" ${NO_PROVIDER_APPROVAL}.`);
  const problems = argumentProblems(provider.id, provider.args).map(({ path, rule }) => `"${path.join(".")}" ${rule}`);
  if (problems.length) throw new AgentfoldError("invalid-tool", `In the tool "${name}", ${problems.join(" ")}`);
  const tool = handmade({
    name,
    description: options.description || `The provider runs ${provider.id}.`,
    roles: options.roles,
    hidden: options.hidden,
    idempotent: true,
    execute() {
      throw new Error(`${name} works only within a reply of its own provider's model.`);
    },
  });
  return { ...tool, info: { ...tool.info, provider } };
}
