import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Agent, RunOptions } from "../core/api/agent.ts";
import type { RunResult, ToolRun } from "../core/api/run.ts";
import { tell } from "./output.ts";
import { withAgent } from "./project.ts";
import { describeStart } from "./report.ts";
import { askUntilSettled, cancelOnInterrupt } from "./turn.ts";

/** Tells of each step, also after the run has waited, for as long as the agent is open. */
async function showSteps(agent: Agent, runId: string): Promise<void> {
  for (let after: string | undefined; ; ) {
    for await (const event of agent.events(runId, { after })) {
      after = event.id;
      if (event.type === "tool.started" && event.parentCallId) tell(describeStart(event));
      else if (event.type === "tool.progress") tell(event.message);
      else if (event.type === "run.finished") return;
    }
  }
}

/** A workflow is always a stored run. This follows it until it ends, or waits for long or for someone who is not here. */
export const callWorkflow = (setup: ProjectSetup, call: ToolRun, files: RunOptions["files"]): Promise<RunResult> =>
  withAgent(setup, async (agent) => {
    const onStored = (runId: string): void => {
      cancelOnInterrupt(agent, runId);
      // Whatever breaks the stream also breaks the result, which reports it.
      showSteps(agent, runId).catch(() => {});
    };
    return askUntilSettled(agent, await agent.run(call, { onStored, files }));
  });
