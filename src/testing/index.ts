import type { TestAgent, TestOptions } from "./api.ts";
import { openTestAgent } from "./test-agent.ts";

export type { DecisionOptions, Stub, TestAgent, TestOptions, Turn } from "./api.ts";
export type { SeenCall } from "./expectations.ts";
export { call, crash, failure, type Reply, type ScriptStep, type SeenRequest } from "./steps.ts";

/** Opens the agent with no real model, on a store of its own. Close it, or declare it with `await using`. */
export const testAgent = <Services = unknown>(options: TestOptions = {}): Promise<TestAgent<Services>> =>
  openTestAgent(options) as Promise<TestAgent<Services>>;
