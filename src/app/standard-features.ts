import type { AgentDefinition } from "../core/config/definition.ts";
import * as commands from "../features/commands/feature.ts";

/** What every agent has, by name. A build lists one of these only to give it a config. */
const STANDARD = { commands };

export function withStandardFeatures(definition: AgentDefinition): AgentDefinition {
  const missing = Object.entries(STANDARD).filter(([name]) => !definition.features.some((own) => own.name === name));
  const added = missing.map(([name, module]) => ({ name, load: async () => module, config: undefined }));
  return { ...definition, features: [...definition.features, ...added] };
}
