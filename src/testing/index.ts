import type { CrashedRun, Scenario, TestAgent, TestOptions } from "./api.ts";
import { crashAtEveryStep as crashEverywhere } from "./crash-at-every-step.ts";
import { openTestAgent } from "./test-agent.ts";

export type { CrashedRun, DecisionOptions, Scenario, StepStub, Stub, TestAgent, TestOptions, Turn } from "./api.ts";
export type { SeenCall } from "./expectations.ts";
export { call, crash, failure, type Reply, type ScriptStep, type SeenRequest } from "./steps.ts";

/** Opens the agent with no real model, on a store of its own. Close it, or declare it with `await using`. */
export const testAgent = <Services = unknown>(options: TestOptions = {}): Promise<TestAgent<Services>> =>
  openTestAgent(options) as Promise<TestAgent<Services>>;

/**
 * Runs the scenario on a new agent, and then again with a crash during and after each step. It throws if a crash changes
 * the outcome or repeats a step that is not idempotent.
 */
export const crashAtEveryStep = <Services = unknown>(
  options: TestOptions,
  scenario: Scenario<Services>,
): Promise<CrashedRun[]> => crashEverywhere(options, scenario as Scenario);
