import type { Session } from "../core/api/session.ts";

/** The turns after `runId` that no message of the user's has started. All of them, if that turn is not in this part. */
export function unaskedTurnsAfter({ runs, messages }: Session, runId: string | undefined): Session["runs"] {
  const asked = new Set(messages.flatMap((message) => (message.role === "user" ? message.runId : [])));
  return runs
    .slice(runs.findIndex((run) => run.runId === runId) + 1)
    .filter((run) => !asked.has(run.runId) && !run.queued?.text);
}
