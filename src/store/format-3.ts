// The migration to format 3. The rules at `MIGRATIONS` apply. Each part of the product keeps its lines together.

const COUNT_DELETION = "UPDATE counters SET deletions = deletions + 1";

/** For both databases, in SQLite's words. A backup holds every table that is created here. */
export const SHARED = `
  -- Owners of work

  -- Identity

  -- Limits

  -- Deletion

  -- Waits and models
`;

/** Runs after the shared part. */
export const SQLITE = `
  -- Owners of work

  -- Identity

  -- Deletion
  ALTER TABLE counters ADD nudges INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE counters ADD deletions INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE counters ADD erased INTEGER NOT NULL DEFAULT 0;
  -- What was deleted under an earlier format may have left pieces.
  UPDATE counters SET deletions = (SELECT user_version > 0 FROM pragma_user_version);
  ${["sessions", "files", "notes", "credentials", "timers"]
    .map((table) => `CREATE TRIGGER ${table}_erasure AFTER DELETE ON ${table} BEGIN ${COUNT_DELETION}; END;`)
    .join("")}
`;

/** Runs after the shared part. */
export const POSTGRES = `
  -- Owners of work

  -- Identity

  -- Deletion

  -- Connections
  ALTER TABLE nodes ADD is_pooled BOOLEAN NOT NULL DEFAULT FALSE;
  CREATE UNLOGGED TABLE node_messages (
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    node TEXT NOT NULL,
    payloads VARCHAR[] NOT NULL
  );
  CREATE INDEX node_messages_by_node ON node_messages (node);
`;
