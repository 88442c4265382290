import path from "node:path";
import type { Agent, AgentOptions } from "../core/agent.ts";
import type { AgentDefinition } from "../core/definition.ts";
import { dataFolderOf } from "../core/env-file.ts";
import { toAgent } from "../runtime/agent.ts";
import { type EngineOptions, openEngine } from "./open-engine.ts";

/** What `createAgent` in a built app calls. `loadAgent` and the command line also pass `overrides`. */
export async function createAgent(
  definition: AgentDefinition,
  { services, data }: AgentOptions = {},
  overrides: Partial<EngineOptions> = {},
): Promise<Agent> {
  const { env } = process;
  const dataFolder = data === undefined ? dataFolderOf(process.cwd(), env) : path.resolve(data);
  const engine = await openEngine(definition, {
    env,
    dataFolder,
    services,
    scope: "all",
    logLevel: "warn",
    ...overrides,
  });
  return toAgent(engine, engine.close);
}
