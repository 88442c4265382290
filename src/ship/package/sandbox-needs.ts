import type { CompiledAgent } from "../../compiler/agents/agents.ts";
import { CONTAINER_ENGINES, sandboxConfigIn } from "../../core/config/sandbox-config.ts";
import type { Machine } from "../../core/system/machine.ts";

const BUBBLEWRAP =
  "bubblewrap 0.8 or later, bash, util-linux and the programs that commands use. Its user must be allowed to make user namespaces, which a container is not by default.";

export const usesBubblewrap = ({ features }: CompiledAgent): boolean =>
  sandboxConfigIn(features)?.type === "bubblewrap";

/** What no archive can hold. Each goes on from "The target needs". */
export function sandboxNeedsOf(agent: CompiledAgent, { os }: Machine): string[] {
  const { engine, image, folders = [] } = agent.settings.sandbox ?? {};
  if (sandboxConfigIn(agent.features)?.type === "container")
    return [`${engine ?? CONTAINER_ENGINES.join(" or ")}, with the image ${image} pulled.`];
  if (!usesBubblewrap(agent)) return [];
  if (os !== "linux") return ['Linux, for bubblewrap. For this platform, set sandbox.type to "container".'];
  return [BUBBLEWRAP, ...folders.map((folder) => `the folder ${folder}.`)];
}
