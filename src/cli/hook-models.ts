import { builtFileUrl } from "../compiler/build/import-build.ts";
import { outputOf } from "../compiler/build/options.ts";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Log } from "../core/api/run.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import type { Secrets } from "../runtime/access/secrets.ts";
import type { Consult } from "../runtime/calls/hooks/hook-context.ts";

/** Gives hooks their `generate`. It is the build's own code, which knows the errors of the build's providers. */
export function hookModels(definition: AgentDefinition, setup: ProjectSetup, secrets: Secrets, log: Log): Consult {
  const load = async (): Promise<Consult> => {
    const built: typeof import("../app/agent.ts") = await import(
      builtFileUrl(setup.root, "runtime/agent.mjs", outputOf(setup))
    );
    return built.consultingAlone(definition, { env: setup.env, secrets, log });
  };
  let loading: Promise<Consult> | undefined;
  return async (...given) => (await (loading ??= load()))(...given);
}
