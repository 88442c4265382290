import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Log } from "../core/api/run.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import type { Telemetry } from "../engine/telemetry.ts";
import { useServices } from "../loading/load-tools.ts";
import { startServices } from "../loading/services.ts";
import type { Toolbox } from "../runtime/calls/tools/toolbox.ts";
import { startTelemetry } from "../telemetry/open-tracing.ts";

interface ToolServices {
  services: unknown;
  telemetry: Telemetry;
  stop(): Promise<void>;
}

/** Starts what tools need in a verb that calls them with no run. */
export async function startToolServices(
  definition: AgentDefinition,
  { env, dataFolder }: ProjectSetup,
  toolbox: Toolbox,
  log: Log,
): Promise<ToolServices> {
  const { value: services, dispose } = await startServices(definition, { dataFolder, env, log });
  try {
    const telemetry = await startTelemetry(definition.settings.name, log);
    await useServices(toolbox.all(), services);
    return { services, telemetry, stop: () => telemetry.flush().finally(dispose) };
  } catch (error) {
    await dispose();
    throw error;
  }
}
