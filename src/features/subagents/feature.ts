import { type Delegate, delegationToolOf } from "../../core/config/definition.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { runTool } from "../../loading/run-tool.ts";
import { delegate } from "./delegation.ts";

const TASK = "What to do, with every fact that it takes: the subagent sees nothing of this conversation.";

export const createFeature: CreateFeature<Delegate[]> = (subagents, { log }) => ({
  tools: subagents.map((subagent) =>
    runTool({
      name: delegationToolOf(subagent.name),
      description: subagent.description,
      inputSchema: takes({ task: { type: "string", minLength: 1, description: TASK } }),
      // Called again, it rejoins the child run. The child's own limits bound it.
      idempotent: true,
      timeout: Infinity,
      runsChild: true,
      subagent: subagent.id,
      execute({ task }, _context, site) {
        if (site) return delegate(subagent, task, site, log);
        throw new Error(`A subagent works only in a run. Try: agentfold invoke --agent ${subagent.id} "…"`);
      },
    }),
  ),
});
