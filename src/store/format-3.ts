// The migration to format 3. The rules at `MIGRATIONS` apply. Each part of the product keeps its lines together.

import { erasureOf, erasureWhere } from "../engine/store/tables.ts";
import { FEATURE_TABLES } from "../features/list.ts";

const ofFeatures = (part: "shared" | "sqlite" | "postgres"): string =>
  FEATURE_TABLES.map(({ migrations }) => migrations?.[3]?.[part] ?? "").join("");

const COUNT_DELETION = "UPDATE counters SET deletions = deletions + 1";

// Running nodes of format 2 insert by position into `waits`, `spending`, `schedulers` and others, so those get no column.

/** These describe running processes, so a backup leaves them out. */
const ROSTER = `
  CREATE TABLE workers (
    holder TEXT PRIMARY KEY,
    deployment TEXT NOT NULL,
    format INTEGER NOT NULL,
    abilities TEXT NOT NULL,
    place INTEGER NOT NULL,
    has_left INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE abilities (digest TEXT PRIMARY KEY, names TEXT NOT NULL);`;

// A node of format 2 finds due sessions by `is_background` being 0 or 1, so a newer session has 2 added to it.
const NEEDS_HIDING = "new.format > 2 AND new.wake_at IS NOT NULL AND new.is_background < 2";
// It looks for sessions with five crashes apart from those, so this is added to a newer session's count.
export const CRASHES_OFFSET = 1_000_000;
const SUSPECT_NEEDS_HIDING = "new.format > 2 AND new.crashes = 5";
// It also takes an idle session when it gets a message for it, and gives itself away by not counting its lease.
const TAKEN_BY_OLDER_NODE = "new.format > 2 AND new.holder IS NOT NULL AND new.leases = old.leases";
const REFUSAL = "A newer agentfold has worked on this session. Send the message to one of its nodes.";
// A node of format 2 that deletes a user knows only `usage`, and would leave their name in `usage_parts`.
const DELETE_PARTS = `DELETE FROM usage_parts WHERE grain = old.grain AND kind = old.kind AND start = old.start
  AND name = old.name AND tenant = old.tenant AND bucket = old.bucket`;

// As a trigger, so that it also holds for what such a node deletes.
const LOOSEN_PARTS = "INSERT INTO loose_files SELECT file, '', 0, 0 FROM file_parts WHERE file = old.id AND part = 0";

/** For both databases, in SQLite's words. A backup holds every table that is created here. */
export const SHARED = `
  -- Owners of work
  CREATE TABLE deployments (
    agent TEXT NOT NULL,
    environment TEXT NOT NULL,
    key TEXT NOT NULL,
    is_named INTEGER NOT NULL,
    instructions TEXT NOT NULL,
    address TEXT NOT NULL,
    is_at_home INTEGER NOT NULL,
    was_served INTEGER NOT NULL,
    served_build TEXT,
    was_closed INTEGER NOT NULL DEFAULT 0,
    has_inherited INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (agent, environment)
  );
  ALTER TABLE runs ADD COLUMN deployment TEXT NOT NULL DEFAULT '';
  ALTER TABLE runs ADD COLUMN environment TEXT;
  ALTER TABLE runs ADD COLUMN build TEXT;
  ALTER TABLE runs ADD COLUMN abilities TEXT NOT NULL DEFAULT '';
  ALTER TABLE runs ADD COLUMN is_immediate INTEGER NOT NULL DEFAULT 0;
  -- A session has the deployment and abilities of its open run, or else of its next.
  ALTER TABLE sessions ADD COLUMN deployment TEXT NOT NULL DEFAULT '';
  ALTER TABLE sessions ADD COLUMN abilities TEXT NOT NULL DEFAULT '';
  ALTER TABLE sessions ADD COLUMN format INTEGER NOT NULL DEFAULT 2;
  ALTER TABLE sessions ADD COLUMN leases INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX sessions_to_claim ON sessions (deployment, (is_background % 2), wake_at, format) WHERE wake_at IS NOT NULL;
  ALTER TABLE gateway_jobs ADD COLUMN deployment TEXT NOT NULL DEFAULT '';
  ALTER TABLE gateway_jobs ADD COLUMN run_status TEXT;
  ALTER TABLE gateway_jobs ADD COLUMN failed_run TEXT;
  CREATE INDEX gateway_jobs_set_aside ON gateway_jobs (failed_run) WHERE failed_run IS NOT NULL;

  -- The names of the workflows that a run has started, each between spaces
  ALTER TABLE runs ADD COLUMN workflows TEXT NOT NULL DEFAULT ' ';

  -- Finding runs. A run that simply completes enters none of these in its own commits.
  CREATE TABLE run_labels (run TEXT NOT NULL, label TEXT NOT NULL, PRIMARY KEY (run, label)) WITHOUT ROWID;
  CREATE INDEX runs_by_label ON run_labels (label, run);
  CREATE INDEX runs_waiting ON runs (id) WHERE status = 'waiting';
  CREATE INDEX runs_cancelled ON runs (id) WHERE status = 'cancelled';

  -- Identity
  CREATE TABLE deletions (kind TEXT NOT NULL, id TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (kind, id)) WITHOUT ROWID;

  -- Deletion
  CREATE TABLE deleted_sessions (
    session INTEGER NOT NULL,
    is_cleared INTEGER NOT NULL,
    watched_until INTEGER,
    PRIMARY KEY (session)
  );
  CREATE INDEX deleted_sessions_uncleared ON deleted_sessions (session) WHERE is_cleared = 0;
  CREATE INDEX deleted_sessions_watched ON deleted_sessions (watched_until);
  CREATE TABLE deleted_users (owner TEXT PRIMARY KEY, keeps_spending INTEGER NOT NULL);

  -- Large files
  CREATE TABLE file_parts (file TEXT NOT NULL, part INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (file, part));
  CREATE TABLE loose_files (file TEXT PRIMARY KEY, owner TEXT NOT NULL, size INTEGER NOT NULL, expires_at INTEGER NOT NULL);
  CREATE TABLE workspace_uploads (
    session INTEGER NOT NULL,
    path TEXT NOT NULL,
    file TEXT NOT NULL,
    size INTEGER NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (session, path)
  );

  -- Cached and reasoning tokens
  CREATE TABLE usage_parts (
    grain INTEGER NOT NULL,
    kind TEXT NOT NULL,
    start INTEGER NOT NULL,
    name TEXT NOT NULL,
    tenant TEXT NOT NULL,
    bucket INTEGER NOT NULL,
    cache_read_tokens REAL NOT NULL,
    cache_write_tokens REAL NOT NULL,
    reasoning_tokens REAL NOT NULL,
    PRIMARY KEY (grain, kind, start, name, tenant, bucket)
  ) WITHOUT ROWID;
  ${ofFeatures("shared")}
`;

/** Runs after the shared part. */
export const SQLITE = `
  -- Owners of work
  ${ROSTER}
  CREATE TRIGGER hide_newer_session AFTER UPDATE OF format, wake_at, is_background ON sessions WHEN ${NEEDS_HIDING}
    BEGIN UPDATE sessions SET is_background = is_background + 2 WHERE key = new.key; END;
  CREATE TRIGGER hide_newer_suspect AFTER UPDATE OF format, crashes ON sessions WHEN ${SUSPECT_NEEDS_HIDING}
    BEGIN UPDATE sessions SET crashes = crashes + ${CRASHES_OFFSET} WHERE key = new.key; END;
  CREATE TRIGGER refuse_older_node BEFORE UPDATE OF holder ON sessions WHEN ${TAKEN_BY_OLDER_NODE}
    BEGIN SELECT RAISE(ABORT, '${REFUSAL}'); END;

  -- Limits
  CREATE INDEX runs_queued_starts ON runs (id, start_at) WHERE request IS NOT NULL;

  -- Deletion
  CREATE TRIGGER delete_usage_parts AFTER DELETE ON usage WHEN old.kind = 'user' BEGIN ${DELETE_PARTS}; END;
  ALTER TABLE counters ADD nudges INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE counters ADD deletions INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE counters ADD erased INTEGER NOT NULL DEFAULT 0;
  -- What was deleted under an earlier format may have left pieces.
  UPDATE counters SET deletions = (SELECT user_version > 0 FROM pragma_user_version);
  ${["sessions", "files", "credentials", "deleted_users"].map(erasureOf).join("")}
  CREATE TRIGGER clearing_erasure AFTER UPDATE ON deleted_sessions BEGIN ${COUNT_DELETION}; END;

  -- Large files
  CREATE TRIGGER loosen_parts AFTER DELETE ON files BEGIN ${LOOSEN_PARTS}; END;
  ${erasureWhere("loose_files", "WHEN old.expires_at = 0")}
  ${ofFeatures("sqlite")}
`;

/** Runs after the shared part. */
export const POSTGRES = `
  -- Owners of work
  ${ROSTER}
  CREATE FUNCTION hide_newer_session() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN new.is_background = new.is_background + 2; RETURN new; END';
  CREATE TRIGGER hide_newer_session BEFORE UPDATE OF format, wake_at, is_background ON sessions
    FOR EACH ROW WHEN (${NEEDS_HIDING}) EXECUTE FUNCTION hide_newer_session();
  CREATE FUNCTION hide_newer_suspect() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN new.crashes = new.crashes + ${CRASHES_OFFSET}; RETURN new; END';
  CREATE TRIGGER hide_newer_suspect BEFORE UPDATE OF format, crashes ON sessions
    FOR EACH ROW WHEN (${SUSPECT_NEEDS_HIDING}) EXECUTE FUNCTION hide_newer_suspect();
  -- The older node answers this code with 503, so its client tries again.
  CREATE FUNCTION refuse_older_node() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN RAISE ''${REFUSAL}'' USING ERRCODE = ''57P03''; END';
  CREATE TRIGGER refuse_older_node BEFORE UPDATE OF holder ON sessions
    FOR EACH ROW WHEN (${TAKEN_BY_OLDER_NODE}) EXECUTE FUNCTION refuse_older_node();

  -- Deletion
  CREATE FUNCTION delete_usage_parts() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN ${DELETE_PARTS}; RETURN NULL; END';
  CREATE TRIGGER delete_usage_parts AFTER DELETE ON usage
    FOR EACH ROW WHEN (old.kind = 'user') EXECUTE FUNCTION delete_usage_parts();

  -- Large files
  CREATE FUNCTION loosen_parts() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN ${LOOSEN_PARTS}; RETURN NULL; END$$;
  CREATE TRIGGER loosen_parts AFTER DELETE ON files FOR EACH ROW EXECUTE FUNCTION loosen_parts();
  -- Compressing a part takes longer than writing it.
  ALTER TABLE file_parts ALTER data SET STORAGE EXTERNAL;

  -- Finding runs. Titles, and what format 2 has written, have no place in the log.
  ALTER TABLE search ADD position INTEGER;

  -- Connections
  ALTER TABLE nodes ADD is_pooled BOOLEAN NOT NULL DEFAULT FALSE;
  CREATE UNLOGGED TABLE node_messages (
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    node TEXT NOT NULL,
    payloads VARCHAR[] NOT NULL
  );
  CREATE INDEX node_messages_by_node ON node_messages (node);
  ${ofFeatures("postgres")}
`;
