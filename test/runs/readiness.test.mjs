import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { sql } from "../postgres/fleet.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { tempFolder } from "../support/project.mjs";
import { workshop } from "./workshop.mjs";

const shop = workshop();

async function expectNotReady(server, cause, advice) {
  const replies = [await server.api("/ready"), await server.api("/api/runs", { body: { input: "Hi" } })];
  for (const { status, body } of replies) {
    expect([status, body.error.code]).toEqual([503, "not-ready"]);
    expect(body.error.message).toMatch(cause);
    expect(body.error.message).not.toMatch(/\/|AGENTFOLD/);
  }
  await until("the advice", () => server.app.stderr.includes(advice));
  expect((await server.api("/health")).status).toBe(200);
}

function copyOfBuild() {
  const folder = tempFolder();
  fs.cpSync(path.join(shop.folder, ".build/app"), path.join(folder, ".build/app"), { recursive: true });
  return folder;
}

test("an empty store is announced with its place, and a used one is not", async () => {
  const store = shop.store();
  const first = await store.serve();
  expect(first.app.stderr).toMatch(/The store is new and empty/);
  if (!isOnPostgres) expect(first.app.stderr).toContain(path.join(store.data, "agentfold.db"));
  await first.run("Hi");
  expect((await store.serve()).app.stderr).not.toMatch(/new and empty/);
});

test("without its store a server takes no run, and those under way go on once it is back", async () => {
  const store = shop.store();
  const query = (text) => sql(databaseEnv(store.env).AGENTFOLD_DATABASE_URL, text);
  const server = await store.serve();
  const { runId } = await server.run(calling(["pay", { to: "a", gate: "g" }]), { background: true });
  await store.traced(1);
  if (isOnPostgres) await query("UPDATE store SET id = 'other ' || id");
  else {
    fs.renameSync(store.data, `${store.data}-away`);
    // At once, before any check has come round.
    expect((await server.run("Hi", { background: true })).error.code).toBe("not-ready");
  }
  await expectNotReady(server, /store has been removed or replaced/, isOnPostgres ? "DATABASE_URL" : store.data);

  if (isOnPostgres) await query("UPDATE store SET id = substr(id, 7)");
  else fs.renameSync(`${store.data}-away`, store.data);
  store.open("g");
  expect((await server.ended(runId)).output).toBe("pay a");
  expect([(await server.api("/ready")).status, store.trace()]).toEqual([200, ["pay a"]]);
});

const errorsOf = ({ app }) => app.stderr.split("\n").filter((line) => /"level":"(error|warn)"/.test(line));

test.skipIf(isOnPostgres).for([
  ["emptied", (file) => fs.truncateSync(file)],
  ["cut short", (file) => fs.truncateSync(file, 8192)],
  ["overwritten with an older copy", (file, older) => fs.writeFileSync(file, older)],
])("a store that is %s while serving takes no more runs", async ([how, damage]) => {
  const store = shop.store();
  const file = path.join(store.data, "agentfold.db");
  await cli(shop.folder, ["invoke", "First"], { env: store.env });
  const older = fs.readFileSync(file);
  if (damage.length > 1) await cli(shop.folder, ["invoke", "Second"], { env: store.env });
  const server = await store.serve();
  expect((await server.run("Hi")).status).toBe("completed");
  damage(file, older);
  expect((await server.run("At once")).error.code).toBe("not-ready");
  await expectNotReady(server, /store is damaged/, "restore FILE --replace");
  expect((await server.api("/api/sessions")).status).toBe(503);
  if (!how.includes("older"))
    expect((await cli(shop.folder, ["backup"], { env: store.env })).stderr).toMatch(/^\S+ is damaged[^\n]*\n$/);
  expect(errorsOf(server)).toHaveLength(1);
});

test.skipIf(isOnPostgres)("damage that only a read finds makes a server not ready, and a verb name it", async () => {
  const store = shop.store();
  const file = path.join(store.data, "agentfold.db");
  const { runId } = (await cli(shop.folder, ["invoke", "First", "--json"], { env: store.env })).json;
  const bytes = fs.readFileSync(file);
  const page = Math.floor(bytes.indexOf("You said: First") / 4096) * 4096;
  const server = await store.serve();
  fs.writeFileSync(file, bytes.fill(0xff, page, page + 4096), { flag: "r+" });
  expect((await cli(shop.folder, ["backup"], { env: store.env })).stderr).toMatch(/^\S+ is damaged[^\n]*\n$/);
  // Another process's commit makes the server drop the pages that it has cached.
  await cli(shop.folder, ["vault", "set", "KEY"], { env: store.env, input: "a secret" });
  expect((await server.api(`/api/runs/${runId}`)).body.error.code).toBe("not-ready");
  await expectNotReady(server, /store is damaged/, "restore FILE --replace");
});

test.skipIf(isOnPostgres)("a file that another program grows and vacuums is not taken for damaged", async () => {
  const store = shop.store();
  const server = await store.serve();
  const other = new DatabaseSync(path.join(store.data, "agentfold.db"));
  for (const change of ["CREATE TABLE ballast AS SELECT zeroblob(1000000)", "DROP TABLE ballast; VACUUM"]) {
    other.exec(`PRAGMA busy_timeout = 10000; ${change}; PRAGMA wal_checkpoint(TRUNCATE)`);
    expect((await server.run("Hi")).status).toBe("completed");
  }
  other.close();
});

test.runIf(isOnPostgres)("a server whose schema is dropped says so once", async () => {
  const store = shop.store();
  const server = await store.serve();
  const url = databaseEnv(store.env).AGENTFOLD_DATABASE_URL;
  await sql(url, "DO $$ BEGIN EXECUTE format('DROP SCHEMA %I CASCADE', current_schema()); END $$");
  expect((await server.api("/api/sessions")).body.error.code).toBe("not-ready");
  await expectNotReady(server, /store has been removed or replaced/, "DATABASE_URL");
  // Long enough for the sweep and for housekeeping to come round.
  await sleep(1200);
  expect(errorsOf(server)).toEqual([expect.stringContaining("Not ready")]);
});

test("a server with the wrong vault key leaves stored work to one that has the right key", async () => {
  const store = shop.store();
  const right = { AGENTFOLD_VAULT_KEY: "k".repeat(32) };
  await cli(shop.folder, ["vault", "set", "KEY"], { env: { ...store.env, ...right }, input: "a secret" });
  const wrong = await store.serve({ AGENTFOLD_VAULT_KEY: "x".repeat(32) });
  await expectNotReady(wrong, /vault's key is missing or wrong/, "Set AGENTFOLD_VAULT_KEY");
  const { stdout } = await cli(shop.folder, ["doctor"], { env: { ...store.env, AGENTFOLD_VAULT_KEY: "x".repeat(32) } });
  expect(stdout).toMatch(/written with another key/);
  const server = await store.serve(right);
  const start = (name) => server.run(calling(["linger", { name, gate: "" }]), { startAt: new Date(Date.now() + 200) });
  for (const { runId } of await Promise.all([..."abcd"].map(start)))
    expect((await server.ended(runId)).output).toMatch(` ${server.app.child.pid}`);
});

test.skipIf(isOnPostgres)("a vault key that is lost while serving is missed until it is back", async () => {
  const store = shop.store();
  await cli(shop.folder, ["vault", "set", "KEY"], { env: store.env, input: "a secret" });
  const server = await store.serve();
  const file = path.join(store.data, "vault.key");
  fs.renameSync(file, `${file}.away`);
  await expectNotReady(server, /vault's key/, "put vault.key back");
  const put = () => server.api("/api/vault/OTHER?scope=agent", { method: "PUT", body: { value: "another" } });
  expect(await put()).toMatchObject({ status: 503, body: { error: { code: "vault-locked" } } });
  expect(fs.existsSync(file)).toBe(false);
  fs.renameSync(`${file}.away`, file);
  expect((await put()).status).toBe(204);
  expect((await server.run("Hi")).status).toBe("completed");
});

test.skipIf(isOnPostgres)("a server goes on beside a new build of its tools, and not without its files", async () => {
  const folder = copyOfBuild();
  const server = await shop.store().serve({}, folder);
  await server.run("Hi");
  const agent = path.join(folder, ".build/app/agent.mjs");
  fs.writeFileSync(`${agent}.new`, "");
  fs.renameSync(`${agent}.new`, agent);
  expect((await server.run("Hi")).status).toBe("completed");
  await until("the warning", () => server.app.stderr.includes("The build has been replaced"));

  fs.rmSync(path.join(folder, ".build"), { recursive: true });
  expect((await server.api("/openapi.json")).body.error.code).toBe("not-ready");
  await expectNotReady(server, /build has been removed or replaced/, "is gone. Restart.");
});
