import path from "node:path";
import type { Agent, AgentOptions, MountOptions } from "../core/api/agent.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { dataFolderOf } from "../core/system/env-file.ts";
import { toAgent } from "../engine/agent.ts";
import { checkEnvironment } from "./check-environment.ts";
import { type EngineOptions, type OpenEngine, openEngine } from "./open-engine.ts";

/** Checks the options at once, and loads the server's code with the first request. */
function mounter(engine: OpenEngine, kind: "fetchHandler" | "nodeHandler") {
  return (options: MountOptions<never>) => {
    if (typeof options?.authenticate !== "function") {
      const message = "Mounting the agent needs authenticate(request), which returns the user, or null for 401.";
      throw new AgentfoldError("invalid-setting", message);
    }
    const basePath = options.basePath?.replace(/\/+$/, "").replace(/^(?=[^/])/, "/");
    const load = async () => (await import("../server/mount.ts"))[kind](engine, { ...options, basePath } as never);
    let loading: ReturnType<typeof load> | undefined;
    return async (request: unknown, second?: unknown) =>
      (await (loading ??= load()))(request as never, second as never) as never;
  };
}

export { markAsBlocking } from "./guard/mark-as-blocking.ts";
export { consultingAlone } from "./hook-models.ts";
export { openEngine };

/** What `createAgent` in a built app calls. `loadAgent` and the command line also pass `overrides`. */
export async function createAgent(
  definition: AgentDefinition,
  { services, data }: AgentOptions = {},
  overrides: Partial<EngineOptions> = {},
): Promise<Agent> {
  const { env } = process;
  // Those that pass their own have built for the environment that was chosen.
  if (!overrides.env) checkEnvironment(definition, env);
  const dataFolder = data === undefined ? dataFolderOf(process.cwd(), env) : path.resolve(data);
  const engine = await openEngine(definition, {
    env,
    dataFolder,
    services,
    scope: "all",
    logLevel: "warn",
    ...overrides,
  });
  return {
    ...toAgent(engine, engine.close),
    handler: mounter(engine, "fetchHandler"),
    middleware: mounter(engine, "nodeHandler"),
  };
}
