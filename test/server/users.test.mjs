import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createClient, newGuestKey } from "../../dist/lib/client.mjs";
import { loadAgent } from "../../dist/lib/index.mjs";
import { hook, platformApi, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { startAuthority } from "../mcp-client/authority.mjs";
import { sql } from "../postgres/fleet.mjs";
import { EARLY_IN_THE_HOUR } from "../support/clock.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { filesUnder, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startIssuer } from "./issuer.mjs";
import { buildShop, createToken, createTokens, FAR_AHEAD } from "./shop.mjs";

/** Any other table must get rows from `useEverything`, and lose them again. */
const ABOUT_NOBODY = [
  ...["counters", "schedulers", "sqlite_sequence", "store", "nodes", "receipts"],
  ...["deployments", "workers", "abilities", "own_schedulers", "node_messages"],
  // The tests of large files delete their owner.
  ...["file_parts", "loose_files", "workspace_uploads"],
  // Added documents belong to a tenant, and do not say who added them.
  ...["documents", "texts", "passages", "shards", "indexes"].map((name) => `knowledge_${name}`),
  // Rows that only pass through.
  ...["new_usage", "deleted_users", "deleted_sessions"],
  // Random ids and digests, which keep a restore from bringing anything back.
  "deletions",
  // On SQLite, workspaces are folders.
  ...(isOnPostgres ? [] : ["workspace_files"]),
];
const isNameless = ({ kind, name }) => kind !== "user" || name === "(deleted)" || name === "widget//";
/** What stays of a deleted user in sums and as markers, without their name. */
const ANONYMOUS = {
  usage: isNameless,
  usage_parts: isNameless,
  spending: ({ owner }) => !owner.includes("/"),
  allowances: ({ name }) => !/^widget\/\/./.test(name),
  tokens: ({ name }) => name === "",
  // Digests and ids of requests, which keep a redelivered message from counting twice.
  gateway_values: ({ owner, expires_at }) => owner === null && expires_at < Date.now() + 40 * 86_400_000,
};
const WORKFLOW = `import type { WorkflowContext } from "agentfold";
/** Wait for two signals. @AITool */
export async function listen(key: string, flow: WorkflowContext) {
  return [flow.callbackUrl(key), await flow.receive(key), await flow.receive(key)];
}`;
const ADMIN = { token: "the-admins-own-token-0123456789" };

let folder, data, server, issuer, platform, model, tableNames;

beforeAll(async () => {
  issuer = await startIssuer();
  // It never takes a message, so answers stay in the store.
  platform = await platformApi(() => ({ status: 429, headers: { "retry-after": "3600" } }));
  const crm = { name: "crm", url: `${(await startAuthority()).url}/open`, oauth: true, connectTimeout: "50s" };
  ({ folder, model } = await buildShop("", await obedientModel({ prompt_tokens_details: { cached_tokens: 4 } })));
  const settings = `name: shop\n${model.yaml}${issuer.yaml}notes: true\nroutines: { minInterval: 1s }\nuserSecrets: [OWN_KEY]
tools: [ask_user, hand_over]\nmcpServers: [${JSON.stringify(crm)}]
widget: { origins: ["https://shop.example.com"], guests: {} }\n`;
  const gateway = `platform: webhook\nallow: anyone\nreplyUrl: ${platform.url}`;
  await build(
    write(folder, {
      "Agent.yaml": settings,
      "mcp/shop.yaml": 'tools: "*"',
      "gateways/hook.yaml": gateway,
      "tools/listen.ts": WORKFLOW,
    }),
  );
  data = path.join(folder, ".data");
  server = await serve(folder, { WEBHOOK_SECRET, AGENTFOLD_TOKEN: ADMIN.token, AGENTFOLD_VAULT_KEY: "k".repeat(32) });
});

const remove = async (owner, user, on = server) =>
  (await on.api(`/api/users?${new URLSearchParams({ owner })}`, { ...user, method: "DELETE" })).status;
const ownerOf = async (user) => (await server.api("/api/me", user)).body.owner;

async function readTables() {
  if (isOnPostgres) {
    const query = (text) => sql(databaseEnv({}, folder).AGENTFOLD_DATABASE_URL, text);
    tableNames ??= (await query("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")).rows;
    const results = await query(tableNames.map(({ tablename }) => `SELECT * FROM ${tablename}`).join(";"));
    return Object.fromEntries(results.map(({ rows }, index) => [tableNames[index].tablename, rows]));
  }
  const db = new DatabaseSync(path.join(data, "agentfold.db"));
  db.exec("PRAGMA busy_timeout = 10000; CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, search, instance)");
  const names = db.prepare("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'").all();
  const rowsOf = (name) => [name, db.prepare(`SELECT * FROM ${name}`).all()];
  const tables = ["terms", ...names.map(({ name }) => name)].filter((name) => name !== "sqlite_schema").map(rowsOf);
  db.close();
  return Object.fromEntries(tables);
}

/** A job's turn comes round by itself. */
const RESTLESS = ["due_at", "holder", "attempts"];

/** Each table's rows as text, once the search index and the sums of usage have caught up. */
async function snapshot() {
  await Promise.all([server.api("/api/sessions?q=any"), server.api("/api/stats")]);
  const textOf = (table, row) =>
    JSON.stringify(row, (key, value) => {
      if (table === "gateway_jobs" && RESTLESS.includes(key)) return undefined;
      return row[key] instanceof Uint8Array ? Buffer.from(row[key]).toString() : value;
    });
  const tables = Object.entries(await readTables());
  return Object.fromEntries(tables.map(([table, rows]) => [table, rows.map((row) => textOf(table, row)).sort()]));
}

/** As a token's holder, an issuer's user, a gateway's sender and a guest. Resolves to those four owners. */
async function useEverything(name) {
  const words = `${name}words`;
  const [holder, signedIn] = [
    { token: await createToken(folder, name, "--tenant", "north") },
    await issuer.signIn(name),
  ];
  async function useTheApi(user) {
    const client = createClient({ url: server.url, ...user });
    await client.signIn(user.token);
    await client.setCredential("OWN_KEY", `${words}-secret`);
    const [used] = await Promise.all([1, 2].map((number) => client.upload(new Blob([words]), `${words}${number}.txt`)));
    const calls = calling(
      ["report", { text: words, toModel: false }],
      ["write_note", { text: words }],
      ["create_routine", { title: words, prompt: words, in: "1s" }],
      ["create_routine", { title: words, prompt: words, in: "1d" }],
    );
    const { runId: rated, sessionId, toolCalls } = await client.run(calls, { idempotencyKey: words });
    await client.feedback(rated, { rating: "down", comment: words });
    await client.run(words, { sessionId, files: [used.id] });
    expect(toolCalls.map(({ status }) => status)).toEqual(Array(4).fill("ok"));
    await client.renameSession(sessionId, `${words} title`);
    await client.forkSession(sessionId, { sessionId: words });
    await client.start(words, { startAt: FAR_AHEAD });
    const handed = await client.run(calling(["hand_over", { summary: words }]));
    await createClient({ url: server.url, ...ADMIN }).handovers.reply(handed.sessionId, words);
    const waiting = await client.run(calling(["refund", { cents: 1 }], ["crm__whoami"]));
    expect(waiting.approvals.map(({ kind }) => kind)).toContain("sign-in");
    await client.steer(waiting.runId, words);
    await client.start(words, { sessionId: waiting.sessionId });
    await client.start(calling(["hold", { file: words }]));
    const { runId } = await client.run(calling(["listen", { key: `${words}${user.token.length}` }]));
    const tenant = (await client.me()).tenant;
    const signal = { key: `${words}${user.token.length}`, value: words, runId, tenant };
    expect((await server.api("/api/signals", { ...ADMIN, body: signal })).body.status).toBe("delivered");
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
    };
    await server.api("/mcp/shop", {
      ...user,
      body: {
        jsonrpc: "2.0",
        id: 1,
        method: "tools/call",
        params: { name: "order", arguments: { item: words }, _meta },
      },
      headers: { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "order" },
    });
  }
  await Promise.all([holder, signedIn].map(useTheApi));
  await hook(server, "hook", {
    sender: name,
    thread: `${name}-thread`,
    text: calling(["ask_user", { question: words }]),
  });
  const guest = { token: newGuestKey(), headers: { "x-forwarded-for": "8.8.8.8" } };
  await server.run(words, {}, guest);
  await until("the routines to fire, the tools to start and the question to be posted", async () => {
    const { firings, log, gateway_jobs: jobs } = await readTables();
    const holding = log.filter(({ entry }) => entry.includes('"name":"hold"') && entry.includes(words));
    const started = ({ session }) => log.some((row) => row.session === session && row.type === "tool.started");
    return (
      firings.length ===
        log.filter(({ type, entry }) => type === "run.started" && entry.includes('[[\\"hold')).length &&
      firings.every(({ status }) => status === "completed") &&
      holding.filter(started).length === 2 &&
      jobs.some(({ queue, payload }) => queue.endsWith("hook send") && payload.includes(words)) &&
      jobs.every(({ queue, run }) => !queue.endsWith("hook follow") || run)
    );
  });
  const owners = await Promise.all([holder, signedIn, guest].map(ownerOf));
  return { holder, signedIn, owners: [...owners, `gateway.hook//${name}`] };
}

test("a deleted user leaves nothing in any table or file, and another keeps everything", async () => {
  const kept = await useEverything("keptuser");
  const before = await snapshot();
  const { holder, signedIn, owners } = await useEverything("goneuser");
  const during = await snapshot();
  const idle = Object.keys(during).filter((table) => String(during[table]) === String(before[table]));
  expect(idle.filter((table) => !ABOUT_NOBODY.includes(table))).toEqual([]);
  const listed = (await cli(folder, ["users", "list", "goneuser", "--json"])).json.owners;
  expect(listed).toEqual([owners[3], owners[1], owners[0]]);

  expect(await remove(owners[0], holder)).toBe(204);
  await createClient({ url: server.url, ...signedIn }).deleteUser(owners[1]);
  expect(await remove(owners[2], ADMIN)).toBe(204);
  expect((await cli(folder, ["users", "delete", owners[3]])).code).toBe(0);

  const after = await snapshot();
  for (const table of Object.keys(after).filter((name) => !ABOUT_NOBODY.includes(name))) {
    const personal = (rows) => rows.filter((row) => !ANONYMOUS[table]?.(JSON.parse(row)));
    expect(personal(after[table]), table).toEqual(personal(before[table]));
  }
  const runsIn = (rows) => rows.map(JSON.parse).reduce((sum, row) => sum + (row.kind === "user") * row.count, 0);
  expect([runsIn(after.usage), after.counters.map(JSON.parse)[0].queued]).toEqual([
    runsIn(during.usage),
    before.counters.map(JSON.parse)[0].queued,
  ]);
  const traces = ["goneuser", owners[2], createHash("sha256").update(holder.token).digest("hex")];
  const contents = filesUnder(data).map((file) => [file, file + fs.readFileSync(path.join(data, file), "latin1")]);
  for (const [place, text] of [...contents, ["the tables", JSON.stringify(after)]])
    expect(
      traces.filter((trace) => text.includes(trace)),
      place,
    ).toEqual([]);
  expect(contents.some(([, text]) => text.includes("keptuserwords"))).toBe(true);

  expect((await server.api("/api/me", holder)).status).toBe(401);
  expect(await remove(owners[0], ADMIN)).toBe(404);
  expect((await server.api("/api/sessions?q=keptuserwords", kept.holder)).body.sessions).not.toEqual([]);
}, 180_000);

test("an admin deletes only in their tenant, and keeps their fork of the user's session whole", async () => {
  const { ada, north, south } = await createTokens(folder, {
    ada: ["--tenant", "north"],
    north: ["--tenant", "north", "--role", "admin"],
    south: ["--tenant", "south", "--role", "admin"],
  });
  const { sessionId, files } = await server.run(calling(["report", { text: "figures", toModel: false }]), {}, ada);
  await Promise.all(Array.from({ length: 60 }, () => server.run("Later", { startAt: FAR_AHEAD }, ada)));
  await server.api(`/api/sessions/${sessionId}/fork`, { ...north, body: {} });
  const statuses = [];
  for (const [owner, user] of [
    ["ada", north],
    ["token/north/%", north],
    ["#", ADMIN],
    ["token//ada", north],
    ["token/north/ada", south],
    ["token/north/ada", north],
  ])
    statuses.push(await remove(owner, user));
  expect(statuses).toEqual([400, 400, 400, 404, 404, 204]);
  expect((await server.api(`/api/files/${files[0].id}`, north)).text).toBe("figures");
  expect(JSON.stringify(await readTables())).not.toContain("token/north/ada");
});

test("deleting a user neither opens the server nor renews their day's tokens", async () => {
  const shop = await buildShop("limits: { userTokensPerDay: 10 }\n", model);
  const only = { token: await createToken(shop.folder, "only") };
  let app = await serve(shop.folder, EARLY_IN_THE_HOUR);
  await app.run("Hello", {}, only);
  expect(await remove("token//only", only, app)).toBe(204);
  await app.kill();
  app = await serve(shop.folder, EARLY_IN_THE_HOUR);
  expect((await app.api("/api/me")).status).toBe(401);
  expect((await cli(shop.folder, ["token", "list", "--json"])).json.tokens).toEqual([]);
  const again = { token: await createToken(shop.folder, "only") };
  expect((await app.run("Hello", {}, again)).error.code).toBe("token-limit");
});

test("a user's files are capped however they come, and the library's deletion frees the room", async () => {
  const shop = await buildShop("limits: { guestFileBytes: 30000, fileBytes: 12000 }\n", model);
  const env = { AGENTFOLD_DATA: tempFolder() };
  for (const [name, value] of Object.entries({ ...env, ...databaseEnv(env) })) vi.stubEnv(name, value);
  const agent = await loadAgent(shop.folder);
  onTestFinished(() => agent.close().finally(vi.unstubAllEnvs));
  const file = { name: "a.txt", mediaType: "text/plain", data: "x".repeat(8000) };
  const user = { id: "ada@example.com", tenant: "north" };
  const client = createClient({
    url: "http://localhost",
    fetch: (...request) => agent.handler({ authenticate: () => user })(new Request(...request)),
  });
  const { sessionId } = await agent.run("Read", { user, files: [file] });
  const uploads = await Promise.allSettled(Array.from({ length: 5 }, () => client.upload(new Blob([file.data]))));
  expect(uploads.map(({ reason }) => reason?.status).sort()).toEqual([413, 413, 413, undefined, undefined]);
  await expect(agent.run("Read", { user, files: [file] })).rejects.toThrow(/limits.guestFileBytes/);
  await expect(agent.run("Read", { files: [file, file] })).rejects.toThrow(/limits.fileBytes/);
  await client.deleteSession(sessionId);
  await client.upload(new Blob([file.data]));
  expect([await agent.deleteUser(user), await agent.deleteUser("app/north/ada@example.com")]).toEqual([true, false]);
  expect((await agent.run("Read", { user, files: [file, file, file] })).status).toBe("completed");
});
