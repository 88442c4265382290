// The code that a project brings for a provider.
import type { AgentDefinition } from "../core/config/definition.ts";
import { CLAUDE_ON_VERTEX, isClaudeOnVertex, type ModelChoice } from "../core/config/providers.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { whileLoading } from "../loading/load-tools.ts";
import type { Endpoint } from "./endpoint.ts";

export type Loaders = Pick<AgentDefinition, "wires" | "modules">;

export async function loadPackages(
  choice: ModelChoice,
  { wires, modules }: Loaders,
): Promise<Pick<Endpoint, "installed" | "credentials">> {
  const { provider, module, package: name, credentialPackage, needsCredentialPackage } = choice;
  if (module) return { installed: await whileLoading(module, async () => modules[module]?.()) };
  if (!name) return {};
  const load = async (wanted: string, entry = wanted): Promise<Endpoint["installed"]> => {
    try {
      return await wires[entry]?.();
    } catch (error) {
      const message = `The provider "${provider}" needs ${wanted}: run "npm install ${wanted}". ${messageOf(error)}`;
      throw new AgentfoldError("missing-package", message);
    }
  };
  const installed = await load(name, isClaudeOnVertex(choice) ? CLAUDE_ON_VERTEX : name);
  if (!credentialPackage) return { installed };
  // A build whose model a variable names cannot tell whether the project has the package.
  const credentials = needsCredentialPackage ? load(credentialPackage) : load(credentialPackage).catch(() => undefined);
  return { installed, credentials: await credentials };
}
