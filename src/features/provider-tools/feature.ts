import type { ProviderToolSettings } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { providerTool } from "../../loading/provider-tool.ts";

export const createFeature: CreateFeature<Record<string, ProviderToolSettings>> = (config, { env, secrets }) => {
  secrets.rememberFilled(Object.values(config).map(({ args }) => args));
  const written = Object.entries(fillIn(config, env, "providerTools"));
  return { tools: written.map(([name, { id, args = {}, ...options }]) => providerTool(name, { id, args }, options)) };
};
