import type { ScheduleContext } from "agentfold";

export const cron = "*/5 * * * * *";
export const overlap = "allow";

// A due time that fired twice would show in the ledger.
export default ({ agent, dueAt }: ScheduleContext) => agent.run(`Task charge rent${dueAt.getTime()}`);
