// Format 2 recorded no environment. In a store that has no production, another deployment takes its work over.
import type { Transaction } from "../database.ts";
import { FIRST_KEY, prefixOf } from "./identity.ts";

const SCHEDULES = "SELECT id FROM timers WHERE deployment = '' AND owner IS NULL";

export async function inherit(tx: Transaction, deployment: string): Promise<void> {
  tx.exclude("deployments");
  tx.run("UPDATE deployments SET has_inherited = 1 WHERE key = ?", deployment);
  if (await tx.get("SELECT 1 FROM deployments WHERE key = ?", FIRST_KEY)) return;
  const prefix = prefixOf(deployment);
  for (const column of ["wake_at", "holder"])
    tx.run(`UPDATE sessions SET deployment = ? WHERE deployment = '' AND ${column} IS NOT NULL`, deployment);
  tx.run("UPDATE runs SET deployment = ? WHERE deployment = '' AND request IS NOT NULL", deployment);

  tx.exclude("timers");
  tx.run(`UPDATE firings SET timer = ? || timer WHERE timer IN (${SCHEDULES})`, prefix);
  tx.run("UPDATE firings SET deployment = ?, own_look_at = look_at, look_at = NULL WHERE deployment = ''", deployment);
  tx.run(`DELETE FROM timers WHERE id IN (${SCHEDULES}) AND ? || id IN (SELECT id FROM timers)`, prefix);
  tx.run(`UPDATE timers SET id = ? || id WHERE id IN (${SCHEDULES})`, prefix);
  tx.run("UPDATE timers SET deployment = ?, own_next_at = next_at, next_at = NULL WHERE deployment = ''", deployment);

  // Each server adds the job of listening for itself.
  tx.run("DELETE FROM gateway_jobs WHERE deployment = '' AND queue LIKE '% listen'");
  const jobs = "UPDATE gateway_jobs SET deployment = ?1, queue = ?2 || queue, lane = ?2 || lane WHERE deployment = ''";
  tx.run(jobs, deployment, prefix);
}
