import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/store/migrations.ts";
import { OWN_TABLES } from "../../src/store/sqlite/connection.ts";
import { build } from "../support/process.mjs";
import { project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { integrityOf, storeFile } from "./store-file.mjs";

/** The same sessions in a store of format 1, whose index holds terms that today's search would not make. */
function inFirstFormat(data) {
  const older = tempFolder();
  const database = new DatabaseSync(storeFile(older));
  database.exec(`${MIGRATIONS[0]} ${OWN_TABLES[0]} PRAGMA user_version = 1`);
  database.prepare("ATTACH ? AS newer").run(storeFile(data));
  for (const table of ["sessions", "runs", "log"]) {
    const columns = database
      .prepare(`PRAGMA main.table_info(${table})`)
      .all()
      .map(({ name }) => name)
      .join();
    database.exec(`INSERT INTO main.${table} (${columns}) SELECT ${columns} FROM newer.${table}`);
  }
  database.exec(`INSERT INTO main.search (rowid, text) SELECT id, 'old' FROM main.log UNION SELECT -key, 'old' FROM main.sessions;
    UPDATE main.counters SET indexed = (SELECT max(id) FROM main.log)`);
  database.close();
  return older;
}

test("the titles and messages of a store of format 1 are still found, and can be deleted", async () => {
  const [folder, data] = [await build(project()), tempFolder()];
  const first = await serve(folder, { AGENTFOLD_DATA: data });
  await first.run("We are shipping to the Hauptstraße", { sessionId: "s" });
  await first.api("/api/sessions/s", { method: "PATCH", body: { title: "Deliveries" } });
  await first.kill("SIGTERM");

  const older = inFirstFormat(data);
  const server = await serve(folder, { AGENTFOLD_DATA: older });
  for (const word of ["ships", "hauptstrasse", "delivery"])
    expect((await server.api(`/api/sessions?q=${word}`)).body.sessions).toMatchObject([{ id: "s" }]);
  expect((await server.api("/api/sessions/s", { method: "DELETE" })).status).toBe(204);
  await server.kill("SIGTERM");
  expect(integrityOf(older)).toBe("ok");
});
