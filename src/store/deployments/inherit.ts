// Format 2 recorded no environment. In a store that has no production, another deployment takes its work over.

import { FIRST_KEY, prefixOf } from "../../engine/store/roster.ts";
import { FEATURE_TABLES } from "../../features/list.ts";
import type { Transaction } from "../database.ts";

export async function inherit(tx: Transaction, deployment: string): Promise<void> {
  tx.exclude("deployments");
  tx.run("UPDATE deployments SET has_inherited = 1 WHERE key = ?", deployment);
  if (await tx.get("SELECT 1 FROM deployments WHERE key = ?", FIRST_KEY)) return;
  const prefix = prefixOf(deployment);
  for (const column of ["wake_at", "holder"])
    tx.run(`UPDATE sessions SET deployment = ? WHERE deployment = '' AND ${column} IS NOT NULL`, deployment);
  tx.run("UPDATE runs SET deployment = ? WHERE deployment = '' AND request IS NOT NULL", deployment);

  for (const tables of FEATURE_TABLES) tables.inherit?.(tx, deployment);
  const jobs = "UPDATE gateway_jobs SET deployment = ?1, queue = ?2 || queue, lane = ?2 || lane WHERE deployment = ''";
  tx.run(jobs, deployment, prefix);
}
