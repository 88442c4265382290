// Schedules and routines are both timers. Each due time of a timer leaves a firing, which stays open until its work ends.
import { prefixOf } from "../../engine/store/roster.ts";
import { erasureOf, type FeatureTables } from "../../engine/store/tables.ts";

// Nodes of format 2 fire whatever has a time in `next_at`, so all deployments but theirs have a column of their own.
const COLUMNS = `
  ALTER TABLE timers ADD COLUMN deployment TEXT NOT NULL DEFAULT '';
  ALTER TABLE timers ADD COLUMN own_next_at INTEGER;
  CREATE INDEX own_timers_due ON timers (deployment, own_next_at) WHERE own_next_at IS NOT NULL;
  ALTER TABLE firings ADD COLUMN deployment TEXT NOT NULL DEFAULT '';`;

/** It describes running processes, so it is not among the shared tables, which a backup holds. */
const SCHEDULERS = `
  CREATE TABLE own_schedulers (
    holder TEXT PRIMARY KEY,
    place INTEGER NOT NULL,
    is_leading INTEGER NOT NULL,
    deployment TEXT NOT NULL
  );`;

const OLD_SCHEDULES = "SELECT id FROM timers WHERE deployment = '' AND owner IS NULL";

export const tables: FeatureTables = {
  migrations: { 3: { shared: COLUMNS, sqlite: SCHEDULERS + erasureOf("timers"), postgres: SCHEDULERS } },
  listsUsers: ["timers"],
  lock: "timers",
  ofUser: ["firings WHERE timer IN (SELECT id FROM timers WHERE owner = ?1)", "timers WHERE owner = ?1"],
  deletedIn: { routine: ["timers.id", "firings.timer"] },
  giveUp: async (tx, now) => ({ timers: await (await import("./overtaken.ts")).passOverTimers(tx, now) }),
  inherit(tx, deployment) {
    const prefix = prefixOf(deployment);
    tx.exclude("timers");
    tx.run(`UPDATE firings SET timer = ? || timer WHERE timer IN (${OLD_SCHEDULES})`, prefix);
    tx.run("UPDATE firings SET deployment = ? WHERE deployment = ''", deployment);
    tx.run(`DELETE FROM timers WHERE id IN (${OLD_SCHEDULES}) AND ? || id IN (SELECT id FROM timers)`, prefix);
    tx.run(`UPDATE timers SET id = ? || id WHERE id IN (${OLD_SCHEDULES})`, prefix);
    tx.run("UPDATE timers SET deployment = ?, own_next_at = next_at, next_at = NULL WHERE deployment = ''", deployment);
  },
};
