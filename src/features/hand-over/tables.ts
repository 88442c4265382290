// A session has a row from when it is handed over until its log says that the handover has ended. What is said meanwhile
// is only in the log. An empty `tenant` stands for none, and `run` is the latest in which the user has written.
import { erasureOf, type FeatureTables } from "../../engine/store/tables.ts";

// Whoever has taken a session has a row of their own, so that deleting them puts the session back in the queue.
const TABLES = `
  CREATE TABLE handovers (
    id TEXT PRIMARY KEY,
    session INTEGER NOT NULL UNIQUE,
    run TEXT NOT NULL,
    deployment TEXT NOT NULL,
    owner TEXT NOT NULL,
    tenant TEXT NOT NULL,
    details TEXT NOT NULL,
    handed_at INTEGER NOT NULL,
    waiting_since INTEGER,
    due_at INTEGER,
    is_unanswered INTEGER NOT NULL,
    outcome TEXT,
    closing_run TEXT
  );
  CREATE INDEX handovers_in_order ON handovers (deployment, handed_at, id);
  CREATE INDEX handovers_by_run ON handovers (run);
  CREATE TABLE handover_takers (handover TEXT PRIMARY KEY, run TEXT NOT NULL, owner TEXT NOT NULL, name TEXT NOT NULL);
  CREATE INDEX handover_takers_by_run ON handover_takers (run);`;

export const tables: FeatureTables = {
  migrations: { 3: { shared: TABLES, sqlite: erasureOf("handovers") + erasureOf("handover_takers") } },
  namesUsers: ["handover_takers"],
  ofUser: ["handovers WHERE owner = ?1", "handover_takers WHERE owner = ?1"],
  ofRuns: ["handovers", "handover_takers"],
  // Staff may have dealt with these since the backup, so their users must not be told that nobody came.
  async giveUp(tx, now) {
    const dropped = await tx.all("DELETE FROM handovers WHERE outcome IS NOT NULL OR due_at <= ? RETURNING 1", now);
    tx.run("DELETE FROM handover_takers WHERE handover NOT IN (SELECT id FROM handovers)");
    return { handovers: dropped.length };
  },
};
