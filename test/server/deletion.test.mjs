// Deleting in pieces: large sessions, a crash in the middle, and tools that go on.
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { beforeAll, expect, test } from "vitest";
import { sql } from "../postgres/fleet.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { build, cli, until } from "../support/process.mjs";
import { project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const STUBBORN = `import fs from "node:fs";
import type { ToolContext } from "agentfold";

/**
 * Ignores its signal.
 * @AITool
 */
export async function linger(marks: string, context: ToolContext): Promise<string> {
  const { workspace } = context;
  fs.writeFileSync(workspace + "/first.txt", "private");
  fs.writeFileSync(marks + "/started", "");
  await new Promise((resolve) => context.signal.addEventListener("abort", resolve));
  while (fs.existsSync(workspace)) await new Promise((resolve) => setTimeout(resolve, 10));
  fs.mkdirSync(workspace, { recursive: true });
  fs.writeFileSync(workspace + "/again.txt", "private");
  fs.writeFileSync(marks + "/wrote", "");
  return "private";
}
`;
const ADMIN = "the-admins-own-token-0123456789";
const env = { AGENTFOLD_DATA: tempFolder(), AGENTFOLD_TOKEN: ADMIN };
let folder, server;

beforeAll(async () => {
  folder = await build(project({ "tools/linger.ts": STUBBORN }));
  server = await serve(folder, env);
});

async function query(text) {
  if (isOnPostgres) return (await sql(databaseEnv(env).AGENTFOLD_DATABASE_URL, text)).rows;
  const db = new DatabaseSync(path.join(env.AGENTFOLD_DATA, "agentfold.db"));
  db.exec("PRAGMA busy_timeout = 10000; CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, search, instance)");
  const rows = db.prepare(text).all();
  db.close();
  return rows;
}

async function rowsLeft() {
  const tables = ["sessions", "log", "runs", "files", "deleted_users", isOnPostgres ? "search" : "terms"];
  const [row] = await query(`SELECT ${tables.map((table) => `(SELECT count(*) FROM ${table})`).join(" + ")} AS n`);
  return Number(row.n);
}

const createUser = async (name) => ({ token: (await cli(folder, ["token", "create", name], { env })).stdout.trim() });
const longMessage = (count) => Array.from({ length: count }, (_, index) => `word${index}`).join(" ");
const search = async (words) => (await server.api(`/api/sessions?q=${words}`)).body.sessions.map(({ id }) => id);

test("a long message leaves the search index in pieces, and others with its words stay", async () => {
  await server.run("word7 word2999", { sessionId: "kept" });
  await search("any");
  const before = await rowsLeft();
  await server.run(longMessage(3000), { sessionId: "long" });
  expect(await search("word2999")).toEqual(["long", "kept"]);
  expect((await server.api("/api/sessions/long", { method: "DELETE" })).status).toBe(204);
  expect([await rowsLeft(), await search("word2999")]).toEqual([before, ["kept"]]);
  await server.api("/api/sessions/kept", { method: "DELETE" });
  expect(await rowsLeft()).toBe(0);
});

test("a user's deletion that a crash breaks off shows nothing of them, and is finished by the next start", async () => {
  const ada = await createUser("ada");
  const upload = { method: "POST", body: "private", headers: { authorization: `Bearer ${ada.token}` } };
  const file = await (await fetch(`${server.url}/api/files?name=a.txt`, upload)).json();
  const fields = { sessionId: "long", files: [file.id] };
  const { runId } = await server.run(longMessage(25_000), fields, ada);
  for (let count = 0; count < 60; count++) await server.run("Later", { startAt: "2100-01-01T00:00:00Z" }, ada);
  await search("any");
  server.api("/api/users?owner=token//ada", { method: "DELETE" }).catch(() => {});
  await until("the session to go", async () => (await server.api(`/api/runs/${runId}`)).status === 404);
  const statuses = [server.api(`/api/files/${file.id}`), server.api("/api/sessions/long"), server.api("/api/me", ada)];
  expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([404, 404, 401]);
  await server.kill();
  // PostgreSQL deletes so little too fast to be caught at it.
  if (!isOnPostgres) expect(await rowsLeft()).toBeGreaterThan(0);

  server = await serve(folder, env);
  await until("the rest to go", async () => !(await rowsLeft()));
  expect(Number((await query("SELECT queued FROM counters"))[0].queued)).toBe(0);
});

test("a tool that goes on after another process has deleted its user is stopped, and its workspace stays gone", async () => {
  const [bob, marks] = [await createUser("bob"), tempFolder()];
  const run = server.run(`linger marks=${marks}`, {}, bob);
  await until("the tool to start", () => fs.existsSync(path.join(marks, "started")));
  expect((await cli(folder, ["users", "delete", "token//bob"], { env })).code).toBe(0);
  await until("the tool to write again", () => fs.existsSync(path.join(marks, "wrote")));
  await run;
  const isWorkspaceFile = (name) => name.endsWith(".txt");
  await until(
    "the workspace to go",
    () => !fs.readdirSync(env.AGENTFOLD_DATA, { recursive: true }).some(isWorkspaceFile),
  );
  expect(await rowsLeft()).toBe(0);
});
