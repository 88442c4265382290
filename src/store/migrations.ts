import { AgentfoldError } from "../core/errors/error.ts";
import * as format3 from "./format-3.ts";

/**
 * Entry N takes a store from format N to N + 1. A released entry never changes: add another, and only add to the
 * tables, because nodes of the release before go on using them. PostgreSQL gets these with its own names for the types.
 */
export const MIGRATIONS: string[] = [
  `
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    owner TEXT NOT NULL,
    tenant TEXT,
    title TEXT NOT NULL,
    is_title_indexed INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    open_run TEXT,
    holder TEXT,
    epoch INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    wake_at INTEGER,
    is_background INTEGER NOT NULL DEFAULT 0,
    UNIQUE (id, owner)
  );
  CREATE INDEX sessions_by_use ON sessions (updated_at);
  CREATE INDEX sessions_by_owner ON sessions (owner, updated_at);
  CREATE INDEX sessions_by_tenant ON sessions (tenant, updated_at) WHERE tenant IS NOT NULL;
  CREATE INDEX sessions_held ON sessions (holder) WHERE holder IS NOT NULL;
  CREATE INDEX sessions_due ON sessions (is_background, wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX sessions_crashed ON sessions (crashes) WHERE crashes > 0;

  CREATE TABLE runs (
    id TEXT NOT NULL UNIQUE,
    session INTEGER NOT NULL,
    agent TEXT NOT NULL,
    parent TEXT,
    owner TEXT NOT NULL,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    request TEXT,
    idempotency_key TEXT,
    is_background INTEGER NOT NULL,
    start_at INTEGER NOT NULL,
    first_position INTEGER,
    last_position INTEGER
  );
  CREATE INDEX runs_by_session ON runs (session);
  CREATE INDEX runs_queued ON runs (session, start_at) WHERE request IS NOT NULL;
  CREATE UNIQUE INDEX runs_by_key ON runs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;

  CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    position INTEGER NOT NULL,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (session, position)
  );

  CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, entry TEXT NOT NULL);
  CREATE INDEX inbox_by_session ON inbox (session);

  CREATE TABLE waits (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    session INTEGER NOT NULL,
    run TEXT NOT NULL,
    is_pending INTEGER NOT NULL,
    deciders TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    details TEXT NOT NULL
  );
  CREATE INDEX waits_by_session ON waits (session, is_pending);
  CREATE INDEX waits_pending ON waits (id) WHERE is_pending = 1;

  CREATE TABLE files (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    tenant TEXT,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    data BLOB NOT NULL
  );
  CREATE TABLE session_files (session INTEGER NOT NULL, file TEXT NOT NULL, PRIMARY KEY (session, file)) WITHOUT ROWID;
  CREATE INDEX session_files_by_file ON session_files (file);
  CREATE TABLE unused_uploads (file TEXT PRIMARY KEY, created_at INTEGER NOT NULL) WITHOUT ROWID;

  CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    roles TEXT NOT NULL,
    tenant TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
  );

  CREATE TABLE notes (id TEXT NOT NULL UNIQUE, owner TEXT NOT NULL, text TEXT NOT NULL, created_at TEXT NOT NULL);
  CREATE INDEX notes_by_owner ON notes (owner);

  CREATE TABLE spending (
    day INTEGER NOT NULL,
    owner TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    PRIMARY KEY (day, owner)
  ) WITHOUT ROWID;

  CREATE TABLE counters (queued INTEGER NOT NULL, indexed INTEGER NOT NULL, removals INTEGER NOT NULL);
  INSERT INTO counters VALUES (0, 0, 0);
  `,
  `
  -- Finds a session's latest run.
  DROP INDEX runs_by_session;
  CREATE INDEX runs_by_session ON runs (session, id);

  CREATE TABLE workspace_files (
    session INTEGER NOT NULL,
    path TEXT NOT NULL,
    part INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (session, path, part)
  );

  CREATE TABLE credentials (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    expires_at INTEGER,
    concerns TEXT,
    PRIMARY KEY (owner, name)
  );
  CREATE INDEX credentials_expiring ON credentials (expires_at) WHERE expires_at IS NOT NULL;

  CREATE INDEX files_by_owner ON files (owner);
  CREATE TABLE file_totals (owner TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
  INSERT INTO file_totals SELECT owner, sum(size + 1024) FROM files GROUP BY owner;

  ALTER TABLE sessions ADD COLUMN pinned_at INTEGER;
  CREATE INDEX sessions_pinned ON sessions (owner, updated_at) WHERE pinned_at IS NOT NULL;

  CREATE INDEX runs_failed ON runs (id) WHERE status = 'failed';
  CREATE TABLE new_usage (id INTEGER PRIMARY KEY, ended TEXT NOT NULL);
  CREATE TABLE usage (
    grain INTEGER NOT NULL,
    kind TEXT NOT NULL,
    start INTEGER NOT NULL,
    name TEXT NOT NULL,
    tenant TEXT NOT NULL,
    bucket INTEGER NOT NULL,
    count INTEGER NOT NULL,
    time REAL NOT NULL,
    errors INTEGER NOT NULL,
    input_tokens REAL NOT NULL,
    output_tokens REAL NOT NULL,
    cost REAL NOT NULL,
    unpriced INTEGER NOT NULL,
    PRIMARY KEY (grain, kind, start, name, tenant, bucket)
  ) WITHOUT ROWID;
  CREATE TABLE allowances (
    ends_at INTEGER NOT NULL,
    name TEXT NOT NULL,
    used INTEGER NOT NULL,
    PRIMARY KEY (ends_at, name)
  ) WITHOUT ROWID;
  CREATE TABLE guest_addresses (
    day INTEGER NOT NULL,
    owner TEXT NOT NULL,
    address TEXT NOT NULL,
    PRIMARY KEY (day, owner)
  ) WITHOUT ROWID;
  CREATE INDEX guests_by_address ON guest_addresses (day, address);

  CREATE TABLE sign_ins (hash TEXT PRIMARY KEY, owner TEXT NOT NULL, proof TEXT NOT NULL, expires_at INTEGER NOT NULL);
  CREATE INDEX sign_ins_expiring ON sign_ins (expires_at);

  CREATE TABLE tickets (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires_at INTEGER NOT NULL, owner TEXT);

  CREATE TABLE gateway_jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT NOT NULL,
    lane TEXT NOT NULL,
    due_at INTEGER,
    holder TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    run TEXT,
    epoch INTEGER,
    owner TEXT,
    payload TEXT NOT NULL
  );
  CREATE INDEX gateway_jobs_by_owner ON gateway_jobs (owner) WHERE owner IS NOT NULL;
  CREATE INDEX gateway_jobs_by_lane ON gateway_jobs (lane, id);
  CREATE INDEX gateway_jobs_due ON gateway_jobs (queue, due_at, id) WHERE due_at IS NOT NULL;
  CREATE INDEX gateway_jobs_held ON gateway_jobs (holder) WHERE holder IS NOT NULL;
  CREATE INDEX gateway_jobs_parked ON gateway_jobs (run, epoch) WHERE run IS NOT NULL;
  CREATE TABLE gateway_values (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires_at INTEGER NOT NULL, owner TEXT);
  CREATE INDEX gateway_values_by_owner ON gateway_values (owner) WHERE owner IS NOT NULL;
  CREATE INDEX gateway_values_expiring ON gateway_values (expires_at);

  CREATE INDEX tokens_by_name ON tokens (name);
  CREATE TABLE timers (
    id TEXT PRIMARY KEY,
    owner TEXT,
    tenant TEXT,
    cron TEXT,
    timezone TEXT NOT NULL,
    next_at INTEGER,
    paused_for TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    routine TEXT
  );
  CREATE INDEX timers_due ON timers (next_at) WHERE next_at IS NOT NULL;
  CREATE INDEX timers_by_owner ON timers (owner, id);
  CREATE INDEX timers_by_tenant ON timers (tenant, id) WHERE tenant IS NOT NULL;
  CREATE TABLE firings (
    id TEXT PRIMARY KEY,
    timer TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    is_manual INTEGER NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    look_at INTEGER,
    holder TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    run TEXT
  );
  CREATE INDEX firings_by_timer ON firings (timer, id);
  CREATE INDEX firings_open ON firings (look_at) WHERE look_at IS NOT NULL;
  CREATE TABLE schedulers (holder TEXT PRIMARY KEY, place INTEGER NOT NULL, is_leading INTEGER NOT NULL);
  `,
  format3.SHARED,
];

/** The scripts that a store of this format still needs. `additions` are a database's own, by format. */
export function migrationsFrom(format: number, additions: string[], store: string): string[] {
  // Set for a release that takes over again from a failed one, which had migrated the store.
  const accepted = Number(process.env.AGENTFOLD_ACCEPT_FORMAT);
  if (format <= MIGRATIONS.length || format <= accepted)
    return MIGRATIONS.map((shared, index) => shared + (additions[index] ?? "")).slice(format);
  throw tooNew(store, format);
}

export function tooNew(store: string, format: number): AgentfoldError {
  const message = `${store} has format ${format}, and this agentfold reads up to ${MIGRATIONS.length}. Upgrade agentfold. The store is untouched.`;
  return new AgentfoldError("storage-too-new", message);
}
