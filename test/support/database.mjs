// The suites of runs and of the server run twice: on SQLite, and on PostgreSQL with a schema for each data folder.
import { createHash } from "node:crypto";
import path from "node:path";
import { inject, test } from "vitest";

const url = inject("postgresUrl");

export const isOnPostgres = process.env.TEST_DATABASE === "postgres";

/** In a file that runs on both databases, a test whose outcome neither can affect. It runs on SQLite alone. */
export const testOnce = test.skipIf(isOnPostgres);

export function databaseEnv(env, cwd = ".") {
  if (!isOnPostgres) return {};
  const folder = path.resolve(cwd, env.AGENTFOLD_DATA ?? ".data");
  const schema = `test_${createHash("sha1").update(folder).digest("hex")}`;
  return { AGENTFOLD_DATABASE_URL: `${url}?schema=${schema}&connections=4` };
}
