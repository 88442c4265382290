import fs from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { filesUnder, tempFolder } from "../support/project.mjs";
import { pragma, storeFile } from "./store-file.mjs";
import { workshop } from "./workshop.mjs";

const shop = workshop({}, "notes: true\nuserSecrets: [OWN_KEY]\n");
const KEY = { AGENTFOLD_VAULT_KEY: "k".repeat(32) };
const upload = (name) => ({ files: [{ name, mediaType: "text/plain", data: btoa("words") }] });

function storeWithCommands() {
  const store = shop.store();
  const command = (...args) => cli(shop.folder, args, { env: store.env });
  return {
    ...store,
    command,
    backUp: async () => (await command("backup", "--json")).json.file,
    token: async (name) => ({ token: (await command("token", "create", name)).stdout.trim() }),
  };
}

test("what was deleted or revoked since the backup stays so, through any number of restores", async () => {
  const store = storeWithCommands();
  const [ada, erased, fired] = await Promise.all(["ada", "erased", "fired"].map(store.token));
  let server = await store.serve(KEY);
  const remove = async (route, user) =>
    expect((await server.api(route, { ...user, method: "DELETE" })).status).toBe(204);
  await server.run("Hi", { sessionId: "theirs", ...upload("erased.txt") }, erased);
  await server.run("Hi", { sessionId: "gone", ...upload("gone.txt") }, ada);
  await server.run(calling(["write_note", { text: "A note" }]), { sessionId: "kept" }, ada);
  await server.run("Hi", { sessionId: "kept", ...upload("kept.txt") }, ada);
  await server.api("/api/vault/OWN_KEY", { ...ada, method: "PUT", body: { value: "a secret" } });
  const file = await store.backUp();

  await remove("/api/sessions/gone", ada);
  await remove(`/api/notes/${(await server.api("/api/notes", ada)).body.notes[0].id}`, ada);
  await remove("/api/vault/OWN_KEY", ada);
  await remove("/api/users?owner=token//erased", erased);
  await store.command("token", "revoke", "fired");
  const returned = await store.token("erased");
  await server.kill();

  const first = await store.command("restore", file, "--replace", "--json");
  expect(first.json.upheld).toMatchObject({ token: 1, user: 1, note: 1, credential: 1 });
  expect(first.stderr).toMatch(/These tokens are valid: ada\./);
  expect((await store.command("restore", file, "--replace", "--json")).json.upheld).toEqual(first.json.upheld);
  const contents = gunzipSync(fs.readFileSync(await store.backUp())).toString();
  expect(contents.match(/erased|gone|OWN_KEY|"notes"/g)).toBe(null);
  if (!isOnPostgres) expect(String(filesUnder(path.join(store.data, "workspaces")))).toMatch(/^\d+\/kept.txt$/);
  server = await store.serve(KEY);
  const statusOf = async (user) => (await server.api("/api/me", user)).status;
  expect(await Promise.all([ada, erased, fired].map(statusOf))).toEqual([200, 401, 401]);
  expect((await server.api("/api/sessions", ada)).body.sessions).toMatchObject([{ id: "kept" }]);
  await server.kill();

  // A user who came back after being deleted is not deleted again.
  await store.command("restore", first.json.previous, "--replace");
  server = await store.serve(KEY);
  expect(await statusOf(returned)).toBe(200);
}, 180_000);

test("a backup from before the first token does not open the server", async () => {
  const store = storeWithCommands();
  await store.command("sessions");
  const file = await store.backUp();
  await store.token("ada");
  await store.command("restore", file, "--replace");
  expect((await (await store.serve()).api("/api/me")).status).toBe(401);
});

test.skipIf(isOnPostgres).each([
  ["first page", () => 0, "ada, fired"],
  ["log", (data) => rootOfLog(data), "ada"],
])(
  "a store with a damaged %s is kept and replaced",
  async (_, pageOf, valid) => {
    const store = storeWithCommands();
    const [ada] = [await store.token("ada"), await store.token("fired")];
    const server = await store.serve();
    await server.run("Hi", { sessionId: "s", ...upload("kept.txt") }, ada);
    const file = await store.backUp();
    await server.kill();
    await store.command("token", "revoke", "fired");
    pragma(store.data, "wal_checkpoint(TRUNCATE)");
    const damaged = fs.readFileSync(storeFile(store.data));
    const start = pageOf(store.data) * 4096;
    fs.writeFileSync(storeFile(store.data), damaged.fill(1, start, start + 4096));

    expect((await store.command("restore", file)).stderr).toMatch(/damaged. With --replace/);
    const cut = path.join(tempFolder(), "cut.gz");
    fs.writeFileSync(cut, fs.readFileSync(file).subarray(0, -20));
    expect((await store.command("restore", cut, "--replace")).stderr).toMatch(/Nothing was restored/);
    expect(fs.readFileSync(storeFile(store.data)).equals(damaged)).toBe(true);

    const { json, stderr } = await store.command("restore", file, "--replace", "--json");
    expect(stderr).toContain(`These tokens are valid: ${valid}.`);
    expect(fs.readFileSync(storeFile(json.previous)).equals(damaged)).toBe(true);
    expect(filesUnder(store.data).filter((name) => name.endsWith("kept.txt"))).toHaveLength(2);
    expect((await store.command("sessions", "--json")).json.sessions).toMatchObject([{ id: "s" }]);
  },
  180_000,
);

function rootOfLog(data) {
  const db = new DatabaseSync(storeFile(data));
  const { rootpage } = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'log'").get();
  db.close();
  return rootpage - 1;
}
