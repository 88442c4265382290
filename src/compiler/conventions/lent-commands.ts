import type { CommandsConfig } from "../../core/api/command.ts";
import type { CompiledFeature } from "./convention.ts";

/** Adds the commands that other conventions bring to those of commands/, which keep their names. */
export function withLentCommands(features: CompiledFeature[]): CompiledFeature[] {
  const lent = features.flatMap(({ commands = [] }) => commands);
  if (!lent.length) return features;
  const own = features.find(({ name }) => name === "commands");
  const { prompts = [], functions = [] } = (own?.config ?? {}) as Partial<CommandsConfig>;
  const taken = new Set([...prompts, ...functions].map(({ name }) => name));
  const config: CommandsConfig = { functions, prompts: [...prompts, ...lent.filter(({ name }) => !taken.has(name))] };
  return [...features.filter((feature) => feature !== own), { ...own, name: "commands", config }];
}
