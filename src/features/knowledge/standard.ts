import { AgentfoldError } from "../../core/errors/error.ts";
import type { CreateFeature } from "../../loading/feature.ts";

async function refuse(): Promise<never> {
  throw new AgentfoldError("not-found", 'This agent has no knowledge. Put "knowledge: true" in Agent.yaml.');
}

/** For an agent without knowledge. */
export const createFeature: CreateFeature<undefined> = () => ({
  fallbacks: { knowledge: { put: refuse, get: refuse, list: refuse, delete: refuse } },
});
