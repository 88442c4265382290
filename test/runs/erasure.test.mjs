// What SQLite's files hold after a deletion, and after a stop.
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { beforeAll, expect, test } from "vitest";
import { loadAgent } from "../../dist/lib/index.mjs";
import { findSqliteAddon } from "../../src/compiler/project/package-files.ts";
import { openToRead } from "../../src/store/read-only.ts";
import { build, cli, runNode, until } from "../support/process.mjs";
import { filesUnder, project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const LATER = new Date(Date.now() + 86_400_000).toISOString();
let folder;

beforeAll(async () => {
  folder = await build(project());
});

const fileIn = (data) => path.join(data, "agentfold.db");

/** Those of the words that any file holds. Another process reads, since closing a file would drop this one's locks. */
async function foundIn(data, words) {
  const program = `const text = process.argv.slice(1).map((file) => fs.readFileSync(file, "latin1")).join();
    console.log(JSON.stringify(${JSON.stringify(words)}.filter((word) => text.includes(word))))`;
  return (await runNode(["-e", program, ...filesUnder(data).map((file) => path.join(data, file))])).json;
}

function inCopyOf(data, sql) {
  const copy = fileIn(tempFolder());
  fs.copyFileSync(fileIn(data), copy);
  const db = new DatabaseSync(copy);
  expect(db.prepare("PRAGMA integrity_check").get().integrity_check).toBe("ok");
  return Object.values(db.prepare(sql).get())[0];
}

function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}

const people = Array.from({ length: 24 }, (_, index) => `person${index}x`);

test("no piece of a deleted row stays where SQLite has moved it from", async () => {
  const [data, random] = [tempFolder(), randomFrom(1)];
  const agent = await loadAgent(folder, { data });
  const left = [...people];
  for (const count of [1500, 200, 200]) {
    const start = (id) =>
      agent.start(`${id} `.repeat(1 + random(80)), { user: { id }, sessionId: `${random(1000)}${id}`, startAt: LATER });
    await Promise.all(Array.from({ length: count }, (_, index) => start(left[index] ?? left[random(left.length)])));
    for (const id of left.splice(random(left.length - 6), 7)) await agent.deleteUser({ id });
    expect(await foundIn(data, people)).toEqual(left);
  }
  await agent.close();
  expect(inCopyOf(data, "SELECT count(DISTINCT owner) FROM sessions")).toBe(left.length);
});

test("a large file goes with its session, unless a fork has it too", async () => {
  const data = tempFolder();
  const server = await serve(folder, { AGENTFOLD_DATA: data });
  const body = Buffer.alloc(9e6, "largefile ");
  const upload = { method: "POST", body, headers: { "content-type": "application/zip" } };
  const { id } = await (await fetch(`${server.url}/api/files?name=a.zip`, upload)).json();
  await server.run("Keep it", { sessionId: "one", files: [id] });
  await server.api("/api/sessions/one/fork", { body: { sessionId: "two" } });
  await server.api("/api/sessions/one", { method: "DELETE" });
  expect((await server.api(`/api/files/${id}`)).text.length).toBe(body.length);
  await server.api("/api/sessions/two", { method: "DELETE" });
  await server.kill("SIGTERM");
  expect(await foundIn(data, ["largefile"])).toEqual([]);
});

test("pieces that another program has left, as an earlier release did, go with the next deletion", async () => {
  const env = { AGENTFOLD_DATA: tempFolder() };
  await cli(folder, ["invoke", "Hello", "--session", "one"], { env });
  const [db, random] = [new DatabaseSync(fileIn(env.AGENTFOLD_DATA)), randomFrom(3)];
  const notes = Array.from({ length: 3000 }, (_, index) => {
    const id = people[random(people.length)];
    return `('${random(1e6)}-${index}', '${id}', '"${`${id} `.repeat(1 + random(60))}"', '')`;
  });
  const gone = people.slice(8);
  db.exec(`PRAGMA secure_delete = ON; INSERT INTO notes (id, owner, text, created_at) VALUES ${notes};
    ${gone.map((id) => `DELETE FROM notes WHERE owner = '${id}';`).join("")} UPDATE counters SET erased = deletions`);
  db.close();
  expect(await foundIn(env.AGENTFOLD_DATA, gone)).not.toEqual([]);

  expect((await cli(folder, ["sessions", "delete", "one"], { env })).code).toBe(0);
  expect(await foundIn(env.AGENTFOLD_DATA, people)).toEqual(people.slice(0, 8));
  expect(inCopyOf(env.AGENTFOLD_DATA, "SELECT count(DISTINCT owner) FROM notes")).toBe(8);
});

test("what is deleted during a backup goes when that ends, with a server or without", async () => {
  const data = tempFolder();
  const env = { AGENTFOLD_DATA: data };
  const server = await serve(folder, env);
  const words = ["firstsecret", "secondsecret", "keptwords"];
  for (const sessionId of words) await server.run(sessionId, { sessionId });
  const backup = new DatabaseSync(fileIn(data));
  backup.exec("BEGIN; SELECT * FROM counters");
  expect((await server.api("/api/sessions/firstsecret", { method: "DELETE" })).status).toBe(204);
  // Enough that a thread has to move it.
  const upload = { method: "POST", body: Buffer.alloc(20e6, "x"), headers: { "content-type": "text/plain" } };
  expect((await fetch(`${server.url}/api/files?name=a.txt`, upload)).status).toBe(201);
  expect(await foundIn(data, words)).toEqual(words);
  backup.close();
  await until("the server to erase it", async () => (await foundIn(data, words)).length === 2);

  const second = await openToRead({ dataFolder: data, env: {}, addonFile: findSqliteAddon() });
  expect((await server.api("/api/sessions/secondsecret", { method: "DELETE" })).status).toBe(204);
  await server.kill();
  await second.close();
  expect(await foundIn(data, words)).toEqual(["keptwords"]);
});

test("the server answers while another process holds the write lock, and writes once it is free", async () => {
  const env = { AGENTFOLD_DATA: tempFolder() };
  const server = await serve(folder, env);
  const other = new DatabaseSync(fileIn(env.AGENTFOLD_DATA));
  other.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
  const run = server.run("Hello");
  for (let count = 0; count < 20; count++) expect((await server.api("/api/sessions")).body.sessions).toEqual([]);
  other.close();
  expect((await run).status).toBe("completed");
});

test("after a server, a verb or the library has stopped, agentfold.db alone holds everything", async () => {
  const data = tempFolder();
  const env = { AGENTFOLD_DATA: data };
  const count = () => inCopyOf(data, "SELECT count(*) FROM sessions");
  const servers = await Promise.all([serve(folder, env), serve(folder, env)]);
  for (const server of servers) await server.run("Hello");
  await Promise.all(servers.map((server) => server.kill("SIGTERM")));
  expect(count()).toBe(2);
  await cli(folder, ["invoke", "Hello"], { env });
  expect(count()).toBe(3);
  const agent = await loadAgent(folder, { data });
  await agent.run("Hello");
  await agent.close();
  expect(count()).toBe(4);
});
