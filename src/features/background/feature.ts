import type { Engine } from "../../engine/engine.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { OUTCOME, QUEUE, WORK } from "./brief.ts";
import { outcomeDriver, workDriver } from "./drivers.ts";
import { watchWork } from "./report.ts";
import { startWork } from "./start.ts";

const WATCHED_AT_ONCE = 32;

export const createFeature: CreateFeature<true> = (_config, { toolbox }) => {
  let engine: Engine;
  // It passes the tool's own validation, hooks and approval, and then only stores a run.
  const starterOf = ({ info, approval, approvers, roles, computedDefaults, reader }: Tool): Tool => ({
    ...{ info, approval, approvers, roles, computedDefaults, reader },
    idempotent: true,
    timeoutMs: Infinity,
    givesReceipt: true,
    execute: (_args, context, site) => site && startWork(engine, site, context),
  });
  for (const tool of toolbox.all()) if (tool.background) tool.inBackground = starterOf(tool);
  return {
    drivers: { [WORK]: (active) => workDriver(engine, active), [OUTCOME]: outcomeDriver },
    promises: ["background calls"],
    start(started, isServing) {
      engine = started;
      if (isServing) engine.jobs.serve({ name: QUEUE, limit: WATCHED_AT_ONCE, work: (job) => watchWork(engine, job) });
    },
  };
};
