// A handover ends in two steps. Its row says so first, and then a turn does, after all that were stored before it. Whoever
// finds either step overdue takes it, so a handover also ends where no server runs.
import { hasEnded } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import type { Engine } from "../../engine/engine.ts";
import { retryLater } from "../../engine/job-worker.ts";
import type { Job, JobOutcome } from "../../engine/store/jobs.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { HandoverStore, StoredHandover } from "./store.ts";
import { storeTurn } from "./turns.ts";

export interface Parts {
  engine: Engine;
  handovers: HandoverStore;
}

export const isOverdue = ({ dueAt }: StoredHandover): boolean => dueAt !== undefined && dueAt <= Date.now();

/** The session's handover, if the model is to be silent in it. */
export async function handoverOf(
  { engine, handovers }: Parts,
  session: SessionKey,
): Promise<StoredHandover | undefined> {
  let found = await handovers.of(session);
  if (found && isOverdue(found)) found = await handovers.end(found, "expired", isOverdue);
  if (!found?.end) return found;
  const { outcome, runId: id } = found.end;
  const closing =
    (await engine.host.store.runs.record(id)) ??
    (await storeTurn(engine, found, { id, brief: { is: "end", outcome }, idempotencyKey: id }).catch((error) => {
      // The queue may be full, or the process may be stopping. A job tries again.
      if (!isAgentfoldError(error)) throw error;
    }));
  if (!closing || !hasEnded(closing.status)) return found;
  // It was cancelled before it could do this itself.
  await handovers.forget(found);
  return undefined;
}

/** The user ends it, so that staff do not answer somebody who has gone. Does nothing if there is none. */
export async function leave(parts: Parts, session: SessionKey): Promise<void> {
  const found = await parts.handovers.of(session);
  if (found) await parts.handovers.end(found, "left", () => true);
  await handoverOf(parts, session);
}

/** Each wait has such a job, and so has each end. */
export async function watchHandover(parts: Parts, job: Job<SessionKey>): Promise<JobOutcome> {
  const found = await handoverOf(parts, job.payload);
  if (found?.end)
    return (await parts.engine.host.store.runs.record(found.end.runId)) ? { is: "done" } : retryLater(job);
  return found?.dueAt ? { is: "due", at: found.dueAt } : { is: "done" };
}
