// What is kept beside the database never serves another session, whatever happens to the store.
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { sql } from "../postgres/fleet.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { filesUnder, tempFolder } from "../support/project.mjs";
import { storeFile } from "./store-file.mjs";
import { workshop } from "./workshop.mjs";

const shop = workshop({
  "tools/desk.ts": `
import fs from "node:fs";
import type { ToolContext } from "agentfold";

/** @AITool Adds a file, and lists them all. */
export function put(name: string, { workspace }: ToolContext) {
  fs.writeFileSync(workspace + "/" + name, "");
  return fs.readdirSync(workspace).sort().join();
}`,
});

const put = async (server, sessionId, name) => (await server.run(calling(["put", { name }]), { sessionId })).output;

async function serving(store, work) {
  const server = await store.serve();
  await work(server);
  await server.kill();
}

/** Takes the store's file away, and resolves to a function that puts a copy of it in place. */
function moveAway({ data }) {
  const away = tempFolder();
  const filesIn = (folder) => fs.readdirSync(folder).filter((name) => name.startsWith("agentfold.db"));
  for (const name of filesIn(data)) fs.renameSync(path.join(data, name), path.join(away, name));
  return (folder = data) => {
    for (const name of filesIn(folder)) fs.rmSync(path.join(folder, name));
    for (const name of filesIn(away)) fs.copyFileSync(path.join(away, name), path.join(folder, name));
  };
}

/** Gives the store's only session the key and the folder that format 2 would have given it. */
function numberAsFormat2({ data }) {
  const db = new DatabaseSync(storeFile(data));
  const { key } = db.prepare("SELECT key FROM sessions").get();
  db.exec(`UPDATE sessions SET key = 1; UPDATE runs SET session = 1; UPDATE log SET session = 1;
    UPDATE sqlite_sequence SET seq = 1 WHERE name = 'sessions'`);
  db.close();
  fs.renameSync(path.join(data, "workspaces", String(key)), path.join(data, "workspaces", "1"));
}

test.skipIf(isOnPostgres)("a new store or an older copy neither serves nor removes a moved store's files", async () => {
  const store = shop.store({ retention: "30d" });
  await serving(store, (server) => put(server, "first", "a"));
  const putOlderBack = moveAway(store);
  putOlderBack();
  await serving(store, (server) => put(server, "second", "b"));
  const putNewerBack = moveAway(store);

  await serving(store, async (server) => expect(await put(server, "first", "new")).toBe("new"));
  putOlderBack();
  await serving(store, async (server) => expect(await put(server, "second", "other")).toBe("other"));
  const { file } = (await cli(shop.folder, ["backup", "--json"], store)).json;
  expect((await cli(shop.folder, ["restore", file, "--replace"], store)).code).toBe(0);
  putNewerBack();
  await serving(store, async (server) => {
    expect([await put(server, "first", "c"), await put(server, "second", "d")]).toEqual(["a,c", "b,d"]);
  });
});

test.skipIf(isOnPostgres)("a folder of format 2 serves its own session, and no other with the same key", async () => {
  const [store, other] = [shop.store(), shop.store()];
  for (const each of [store, other]) {
    await serving(each, (server) => put(server, "s", each === store ? "own" : "others"));
    numberAsFormat2(each);
  }
  const { file } = (await cli(shop.folder, ["backup", "--json"], other)).json;
  await serving(store, async (server) => expect(await put(server, "s", "a")).toBe("a,own"));
  const putBack = moveAway(store);

  expect((await cli(shop.folder, ["restore", file], store)).code).toBe(0);
  await serving(store, async (server) => {
    expect(await put(server, "s", "b")).toBe("b,others");
    await server.api("/api/sessions/s", { method: "DELETE" });
    await until("its folder to go", () => !filesUnder(store.data).some((name) => name.endsWith("others")));
  });
  moveAway(other)(store.data);
  await serving(store, async (server) => expect(await put(server, "s", "c")).toBe("c"));
  putBack();
  await serving(store, async (server) => expect(await put(server, "s", "d")).toBe("a,d,own"));
});

test.runIf(isOnPostgres)(
  "a node that outlives a return to an earlier state keeps nothing of the later one",
  async () => {
    const store = shop.store();
    const query = (text) => sql(databaseEnv(store.env).AGENTFOLD_DATABASE_URL, text);
    const server = await store.serve();
    await put(server, "early", "a");
    const tables = ["sessions", "runs", "log", "workspace_files"];
    await query(tables.map((name) => `CREATE TABLE dump_${name} AS TABLE ${name}`).join(";"));
    for (const [session, name] of [
      ["early", "forgotten"],
      ["late", "secret"],
      ["late", "secret2"],
    ])
      await put(server, session, name);
    // As pg_restore does, this makes tables anew and sets the counters back.
    await query(`${tables.map((name) => `DELETE FROM ${name}; INSERT INTO ${name} TABLE dump_${name}`).join(";")};
    ALTER TABLE sessions ALTER key RESTART WITH 2;
    ALTER TABLE store RENAME TO dump_store; CREATE TABLE store AS TABLE dump_store`);
    expect((await server.api("/ready")).status).toBe(200);

    const asked = shop.model.requests.length;
    expect([await put(server, "new", "b"), await put(server, "early", "c")]).toEqual(["b", "a,c"]);
    expect(JSON.stringify(shop.model.requests.slice(asked).map(({ body }) => body))).not.toMatch(/secret|forgotten/);
  },
);

test.runIf(isOnPostgres)("removing a node's copies during a run deletes no file from the database", async () => {
  const store = shop.store();
  const server = await store.serve();
  await put(server, "s", "a");
  const { runId } = await server.run(calling(["pay", { to: "a", gate: "g" }]), { sessionId: "s", background: true });
  await store.traced(1);
  fs.rmSync(path.join(store.data, "workspace-copies"), { recursive: true });
  store.open("g");
  await server.ended(runId);
  expect(await put(server, "s", "b")).toBe("a,b");
});
