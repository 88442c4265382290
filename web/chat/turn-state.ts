import type { PendingApproval, SessionMessage, SessionRun } from "agentfold/client";

export interface Turn extends SessionRun {
  messages: SessionMessage[];
}

export const isOver = ({ status }: Pick<SessionRun, "status">): boolean =>
  !["queued", "running", "waiting"].includes(status);

/** Whether a turn need not be read again. The last one must be if it has failed, since an admin may retry it. */
export const isSettled = (run: SessionRun, index: number, all: SessionRun[]): boolean =>
  isOver(run) && (run.status !== "failed" || index < all.length - 1);

/** A question with a form is answered there. */
export const takesText = ({ kind, answerSchema }: PendingApproval): boolean => kind === "question" && !answerSchema;

export const choosesProfile = ({ command }: Turn): boolean => command === "model";

/** Whether the user has something to read in it: an answer, a question or a failure. */
export const hasReply = ({ status, messages }: Turn): boolean =>
  status === "completed" ? messages.some(({ role }) => role !== "user") : status === "waiting" || status === "failed";
