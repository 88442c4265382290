import type { PendingApproval } from "./run.ts";

export const MOST_DECIDED_AT_ONCE = 1000;

type Request = Pick<PendingApproval, "tool" | "kind" | "question">;

/** Whether one decision can serve both: they are approvals of one tool, or one question of a workflow. */
export const areAlike = (one: Request, other: Request): boolean =>
  !one.kind && !other.kind && one.tool === other.tool && one.question === other.question;

/** The approval and those that can be decided with it. */
export const alikeOf = <Each extends Request>(approval: Each, all: Each[]): Each[] =>
  [approval, ...all.filter((other) => other !== approval && areAlike(approval, other))].slice(0, MOST_DECIDED_AT_ONCE);
