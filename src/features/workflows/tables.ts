import { erasureOf, type FeatureTables } from "../../engine/store/tables.ts";

/** How long a signal is kept, and how long a wait that has timed out keeps its key from being kept. */
export const KEPT_MS = 7 * 24 * 60 * 60_000;

// A tenant of '' is none. A signal's `run` is the one that it is for, or that has taken it.
const TABLES = `
  CREATE TABLE signals (
    id TEXT PRIMARY KEY,
    deployment TEXT NOT NULL,
    tenant TEXT NOT NULL,
    key TEXT NOT NULL,
    run TEXT,
    is_for_one_run INTEGER NOT NULL,
    taken_by TEXT,
    sent_as TEXT,
    receipt TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    value TEXT NOT NULL
  );
  CREATE INDEX signals_kept ON signals (tenant, key, id) WHERE taken_by IS NULL;
  CREATE INDEX signals_by_run ON signals (run, taken_by) WHERE run IS NOT NULL;
  CREATE INDEX signals_by_expiry ON signals (expires_at);
  CREATE UNIQUE INDEX signals_sent_as ON signals (sent_as) WHERE sent_as IS NOT NULL;
  CREATE TABLE receivers (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    call_id TEXT NOT NULL,
    tenant TEXT NOT NULL,
    type TEXT,
    until INTEGER NOT NULL,
    is_latest INTEGER NOT NULL,
    PRIMARY KEY (run, key)
  );
  CREATE INDEX receivers_by_key ON receivers (tenant, key, until) WHERE is_latest = 1;
  CREATE INDEX receivers_by_end ON receivers (until);
  CREATE TABLE callbacks (digest TEXT PRIMARY KEY, run TEXT NOT NULL, key TEXT NOT NULL);
  CREATE INDEX callbacks_by_run ON callbacks (run);`;

// A run that stands still, also one that has failed, may not have logged the signal that it has taken.
const IS_DONE_WITH =
  "NOT EXISTS (SELECT 1 FROM runs WHERE id = signals.run AND status NOT IN ('completed', 'cancelled'))";

export const tables: FeatureTables = {
  migrations: { 3: { shared: TABLES, sqlite: erasureOf("signals") } },
  ofRuns: ["signals", "receivers", "callbacks"],
  expired: [
    `signals WHERE expires_at <= ?1 AND (taken_by IS NULL OR ${IS_DONE_WITH})`,
    `receivers WHERE until <= CAST(?1 AS BIGINT) - ${KEPT_MS}`,
  ],
};
