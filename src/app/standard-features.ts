import type { AgentDefinition } from "../core/config/definition.ts";
import { STANDARD_FEATURES } from "../features/list.ts";

/** Adds the features that every agent has, unless its build lists them with a config. */
export function withStandardFeatures(definition: AgentDefinition): AgentDefinition {
  const added = STANDARD_FEATURES.filter(({ name }) => !definition.features.some((own) => own.name === name));
  const features = added.map(({ name, module }) => ({ name, load: async () => module, config: undefined }));
  return { ...definition, features: [...definition.features, ...features] };
}
