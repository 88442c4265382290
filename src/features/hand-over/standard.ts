import { AgentfoldError } from "../../core/errors/error.ts";
import type { CreateFeature } from "../../loading/feature.ts";

async function refuse(): Promise<never> {
  throw new AgentfoldError("not-found", 'This agent hands nothing over. Name hand_over under "tools" in Agent.yaml.');
}

/** For an agent without `hand_over`. */
export const createFeature: CreateFeature<undefined> = () => ({
  fallbacks: { handovers: { list: refuse, read: refuse, reply: refuse, release: refuse } },
});
