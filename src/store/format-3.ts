// The migration to format 3. The rules at `MIGRATIONS` apply. Each part of the product keeps its lines together.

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
