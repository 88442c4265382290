import { AgentfoldError } from "../core/errors/error.ts";
import { notFound } from "../core/errors/refusals.ts";
import type { StoredRetry } from "../engine/store/store.ts";
import type { Transaction } from "./database.ts";
import { raiseFormat } from "./deployments/formats.ts";
import { wakeJobsOfRetried } from "./job-store.ts";
import { appendToLog, lockSessionOf, runRow } from "./rows.ts";
import { nextPosition } from "./submit.ts";

export async function retry(
  tx: Transaction,
  runId: string,
  { inBackground, force, openWaits }: StoredRetry,
): Promise<void> {
  lockSessionOf(tx, "runs", runId);
  const run = await runRow(tx, runId);
  if (!run) throw notFound("run");
  const { session, status, last_position } = run;
  if (status !== "failed")
    throw new AgentfoldError("run-not-failed", `Only a run that failed can be retried. This one is ${status}.`);
  const position = await nextPosition(tx, session);
  if (last_position !== position - 1)
    throw new AgentfoldError(
      "run-not-latest",
      "Its session has gone on since this run failed. Send the message again.",
    );
  raiseFormat(tx, session);
  wakeJobsOfRetried(tx, runId);
  appendToLog(tx, session, { position, at: Date.now(), entry: { type: "run.retried", force: force || undefined } });
  if (openWaits.length) tx.run("UPDATE waits SET is_pending = 1 WHERE id = ANY(?)", openWaits);
  tx.run("UPDATE runs SET status = 'running', last_position = NULL WHERE id = ?", runId);
  tx.run(
    `UPDATE sessions SET open_run = ?1, wake_at = ?2, updated_at = ?2, crashes = 0, is_background = ?3,
      (deployment, abilities) = (SELECT deployment, abilities FROM runs WHERE id = ?1) WHERE key = ?4`,
    ...[runId, Date.now(), Number(inBackground), session],
  );
}
