import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import { type SandboxConfig, sandboxConfigIn } from "../../core/config/sandbox-config.ts";
import { createLog } from "../../core/system/logger.ts";
import { loadAbilities } from "../../loading/feature.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { doubtful, type Finding, faulty, fine } from "./finding.ts";

function describe({ type, file }: SandboxConfig, { sandbox }: AgentDefinition["settings"]): Finding {
  if (type === "none")
    return doubtful(
      "sandbox",
      "Commands run on this machine with the server's rights, and can read .env and every session.",
      'Remove "type: none" from the sandbox\'s settings.',
    );
  if (type === "custom") return fine("sandbox", `Commands run in the sandbox of ${file}.`);
  const where = type === "container" ? `a container of ${sandbox?.image}` : type;
  if (!sandbox?.network) return fine("sandbox", `Commands run in ${where}, with no network.`);
  return doubtful(
    "sandbox",
    `Commands run in ${where}, and can reach this machine's own services and its private network.`,
    'Remove "network: true", unless a firewall keeps them from those.',
  );
}

/** Opens the sandbox as the agent would when it starts. */
export async function checkSandbox(
  { env, dataFolder }: ProjectSetup,
  agent: AgentDefinition,
  secrets: Secrets,
): Promise<Finding[]> {
  const config = sandboxConfigIn(agent.features);
  if (!config) return [];
  const alone = { ...agent, tools: [], features: agent.features.filter((feature) => feature.config === config) };
  const log = createLog("warn", secrets.mask, () => {});
  try {
    await (await loadAbilities(alone, { env, secrets, dataFolder, log })).close();
    return [describe(config, agent.settings)];
  } catch (error) {
    return [faulty("sandbox", error, `Mend ${config.file ?? "the sandbox's settings"}.`)];
  }
}
