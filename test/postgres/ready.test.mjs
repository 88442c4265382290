import { expect, test } from "vitest";
import { startPostgres } from "../support/postgres.mjs";
import { build, until } from "../support/process.mjs";
import { cleanUp, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

test("a node is not ready while its database is down, and is again afterwards", async () => {
  const database = await startPostgres();
  cleanUp(database.remove);
  // With no token, each other request first asks the database whether the server is still open.
  const server = await serve(await build(project()), { AGENTFOLD_DATABASE_URL: database.url });
  const status = async (route) => (await server.api(route)).status;
  await until("readiness", async () => (await status("/ready")) === 200);
  await database.crash();
  expect([await status("/ready"), await status("/health")]).toEqual([503, 200]);
  await database.start();
  await until("readiness", async () => (await status("/ready")) === 200);
});
