import type { AgentDefinition } from "../core/config/definition.ts";
import { LISTED_FEATURES } from "../features/list.ts";

/** Adds the features that every agent has, unless its build lists them with a config. */
export function withStandardFeatures(definition: AgentDefinition): AgentDefinition {
  const added = Object.entries(LISTED_FEATURES)
    .filter(([name, { createFeature }]) => createFeature && !definition.features.some((own) => own.name === name))
    .map(([name, { createFeature }]) => ({ name, load: async () => ({ createFeature }), config: undefined }));
  return { ...definition, features: [...definition.features, ...added] };
}
