import fs from "node:fs";
import path from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { sql } from "../postgres/fleet.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { tempFolder } from "../support/project.mjs";
import { pragma } from "./store-file.mjs";
import { workshop } from "./workshop.mjs";

const DESK = `
import fs from "node:fs";
import type { ToolContext } from "agentfold";

/** @AITool Keep things. */
export async function keep(text: string, { workspace, attach }: ToolContext) {
  fs.mkdirSync(workspace + "/deep");
  fs.writeFileSync(workspace + "/deep/large", Buffer.alloc(5_000_000, text), { mode: 0o400 });
  fs.symlinkSync("deep/large", workspace + "/link");
  await attach({ name: "empty.txt", mediaType: "text/plain", data: "" });
  return attach({ name: "kept.txt", mediaType: "text/plain", data: text });
}

/** @AITool Read them. */
export const recall = ({ workspace }: ToolContext) => fs.readFileSync(workspace + "/link", "utf8").slice(-5);`;

const shop = workshop({ "tools/desk.ts": DESK });

function storeOn(database) {
  const store = shop.store();
  const env = { ...store.env, ...(database === "sqlite" && { AGENTFOLD_DATABASE_URL: "" }) };
  const command = (...args) => cli(shop.folder, args, { env });
  const backUp = async () => (await command("backup", "--json")).json.file;
  return { ...store, command, backUp, serve: () => store.serve(env) };
}

/** Every row by table, less the leases, which a restore frees. */
function contentsOf(file) {
  const tables = {};
  let section;
  for (const line of gunzipSync(fs.readFileSync(file)).toString().trim().split("\n").map(JSON.parse)) {
    if (!Array.isArray(line)) section = line;
    else {
      const row = section.columns.map((name, index) => [name, line[index]]);
      const isLease = ([name]) =>
        section.table === "sessions" && ["holder", "epoch", "wake_at", "is_background"].includes(name);
      (tables[section.table] ??= []).push(
        JSON.stringify(row.filter((field) => field[1] !== null && !isLease(field)).sort()),
      );
    }
  }
  for (const rows of Object.values(tables)) rows.sort();
  return tables;
}

const DATABASE = isOnPostgres ? "postgres" : "sqlite";
const MOVES = [["sqlite", DATABASE], ...(isOnPostgres ? [["postgres", "sqlite"]] : [])];

test.each(MOVES)("a backup of %s under load comes back whole in %s, and its runs go on", async (from, to) => {
  const [source, target] = [storeOn(from), storeOn(to)];
  const server = await source.serve();
  const kept = await server.run(calling(["keep", { text: "abcde" }]), { sessionId: "kept" });
  await server.run("Zürich \u2028 \0 🎉", { sessionId: "odd" });
  await server.api("/api/sessions/odd", { method: "PATCH", body: { title: "Travels" } });
  const waiting = await server.run(calling(["refund", { cents: 1 }]), { sessionId: "waits" });
  const queued = await server.run("Then this", { sessionId: "waits" });
  const running = await server.run(calling(["pay", { to: "a", gate: "never" }]), { background: true });
  const acknowledged = [];
  let isLoading = true;
  const load = Array.from({ length: 4 }, async () => {
    while (isLoading) acknowledged.push(await server.run(calling(["look", { at: "b" }])));
  });
  await until("some load", () => acknowledged.length > 60);
  const before = [...acknowledged];
  const file = await source.backUp();
  isLoading = false;
  await Promise.all(load);
  expect(fs.statSync(file).mode & 0o077).toBe(0);

  expect(await target.command("restore", file, "--resume")).toMatchObject({ code: 0 });
  const [original, copy] = [contentsOf(file), contentsOf(await target.backUp())];
  expect(Object.keys(original)).toEqual(expect.arrayContaining(["log", "waits", "files", "workspace_files"]));
  for (const table of new Set([original, copy].flatMap(Object.keys)))
    expect(String(copy[table]) === String(original[table]), table).toBe(true);

  const moved = await target.serve();
  for (const result of [kept, before[0], before.at(-1)]) expect(await moved.ended(result.runId)).toEqual(result);
  expect((await moved.api(`/api/files/${kept.files[1].id}`)).text).toBe("abcde");
  expect((await moved.run(calling(["recall"]), { sessionId: "kept" })).output).toBe("abcde");
  for (const word of ["zurich", "travel"])
    expect((await moved.api(`/api/sessions?q=${word}`)).body.sessions).toMatchObject([{ id: "odd" }]);
  expect((await moved.ended(running.runId)).toolCalls).toMatchObject([{ status: "unknown" }]);
  await moved.api(`/api/approvals/${waiting.approvals[0].id}`, { body: { decision: "approve" } });
  expect((await moved.ended(queued.runId)).output).toBe("You said: Then this");
  expect((await moved.run("New")).status).toBe("completed");
});

test("the tables of every feature come back as they were", async () => {
  const far = Number.MAX_SAFE_INTEGER;
  const rows = {
    tokens: { hash: "h", name: "n", roles: "[]", tenant: null, created_at: 1, expires_at: null, revoked_at: 2 },
    notes: { id: "n", owner: "o", text: '"é"', created_at: "2020" },
    spending: { day: 1, owner: "o 3", tokens: 5, cost: 0.1 },
    credentials: { owner: "o", name: "KEY", sealed: "s", updated_at: 1, expires_at: null },
    sign_ins: { hash: "h", owner: "o", proof: "{}", expires_at: far },
    tickets: { key: "k", value: "1", expires_at: far },
    gateway_jobs: {
      id: 7,
      deployment: "",
      queue: "q receive",
      lane: "l",
      due_at: 1,
      holder: "gone",
      attempts: 1,
      run: null,
      epoch: null,
      payload: "{}",
    },
    gateway_values: { key: "k", value: "true", expires_at: far },
    timers: {
      id: "t",
      deployment: "",
      owner: "o",
      tenant: null,
      cron: null,
      timezone: "UTC",
      next_at: 1,
      paused_for: null,
      failures: 2,
      routine: "{}",
    },
    firings: {
      id: "f",
      deployment: "",
      timer: "t",
      due_at: 1,
      is_manual: 0,
      status: "queued",
      reason: null,
      look_at: 1,
      holder: "gone",
      attempts: 1,
      run: null,
    },
  };
  const lines = [
    { agentfoldBackup: 1, storeFormat: 3 },
    ...Object.entries(rows).flatMap(([table, row]) => [{ table, columns: Object.keys(row) }, Object.values(row)]),
    { end: true },
  ];
  const file = path.join(tempFolder(), "features.gz");
  fs.writeFileSync(file, gzipSync(lines.map((line) => JSON.stringify(line)).join("\n")));
  const store = storeOn(DATABASE);
  expect(await store.command("restore", file, "--resume")).toMatchObject({ code: 0 });
  expect(contentsOf(await store.backUp())).toEqual(contentsOf(file));

  const { givenUp } = (await store.command("restore", file, "--replace", "--json")).json;
  const { timers, firings, gateway_jobs } = contentsOf(await store.backUp());
  expect([givenUp, gateway_jobs]).toEqual([{ runs: 0, timers: 2, messages: 1, handovers: 0 }, undefined]);
  expect([timers, firings].map(String)).toEqual([
    expect.not.stringContaining("next_at"),
    expect.stringContaining("cancelled"),
  ]);
});

test("a restore repeats nothing that may have been done since the backup, and keeps what is planned for later", async () => {
  const [source, target] = [storeOn(DATABASE), storeOn(DATABASE)];
  const server = await source.serve();
  const waiting = await server.run(calling(["refund", { cents: 1 }]), { sessionId: "waits" });
  const queued = await server.run(calling(["pay", { to: "b" }]), { sessionId: "waits" });
  const later = await server.run("Later", { startAt: "2999-01-01T00:00:00Z" });
  const { stderr } = await target.command("restore", await source.backUp());
  expect(stderr).toMatch(/cancelled 2 unfinished runs.*--resume/);
  const restored = await target.serve();
  for (const { runId } of [waiting, queued]) expect((await restored.ended(runId)).status).toBe("cancelled");
  expect([(await restored.api(`/api/runs/${later.runId}`)).body.status, target.trace()]).toEqual(["queued", []]);
});

test("a backup neither creates a store nor migrates an older one", async () => {
  const store = storeOn(DATABASE);
  expect(await store.command("backup")).toMatchObject({ code: 1, stderr: expect.stringMatching(/holds no store/) });
  await store.command("invoke", calling(["keep", { text: "old" }]));
  // Its tables are the newest, so an attempt to migrate it would fail.
  if (isOnPostgres) await sql(databaseEnv(store.env).AGENTFOLD_DATABASE_URL, "UPDATE store SET format = 1");
  else pragma(store.data, "user_version = 1");
  const file = await store.backUp();
  expect(gunzipSync(fs.readFileSync(file)).toString()).toMatch(/^{"agentfoldBackup":1,"storeFormat":1,/);
  expect((await storeOn(DATABASE).command("restore", file)).stdout).toMatch(/Restored 1 session, 1 run and 2 files/);
});

test.each([DATABASE])(
  "on %s, restore overwrites nothing unasked and survives a bad file",
  async (database) => {
    const store = storeOn(database);
    const expectRefusal = async (message, ...args) =>
      expect(await store.command(...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    const ids = async () => (await store.command("sessions", "--json")).json.sessions.map(({ id }) => id).sort();
    await store.command("invoke", calling(["refund", { cents: 1 }]), "--session", "first");
    const file = await store.backUp();
    await store.command("invoke", calling(["keep", { text: "later" }]), "--session", "second");
    await expectRefusal(/exists/, "backup", file);
    await expectRefusal(/not empty/, "restore", file);

    const server = await store.serve();
    await expectRefusal(/Stop every server/, "restore", file, "--replace");
    await server.kill();

    const text = gunzipSync(fs.readFileSync(file)).toString();
    const columns = ["session", "path", "part", "stamp", "data"];
    const outside = [{ table: "workspace_files", columns }, [1, "../../escaped", 0, "file 420 0 0", { base64: "" }]];
    const bad = [
      [/damaged/, fs.readFileSync(file).subarray(0, -20)],
      [/no agentfold backup/, "notes"],
      [/end is missing/, gzipSync(text.replace('{"end":true}\n', ""))],
      [/newer agentfold/, gzipSync(text.replace(/"storeFormat":\d+/, '"storeFormat":999'))],
      ...(database === "sqlite"
        ? [
            [
              /outside its workspace/,
              gzipSync(text.replace('{"end', `${outside.map((line) => JSON.stringify(line)).join("\n")}\n$&`)),
            ],
          ]
        : []),
    ];
    for (const [message, content] of bad) {
      const broken = path.join(tempFolder(), "broken.gz");
      fs.writeFileSync(broken, content);
      await expectRefusal(message, "restore", broken, "--replace");
    }
    expect(await ids()).toEqual(["first", "second"]);

    const { previous } = (await store.command("restore", file, "--replace", "--json")).json;
    expect(await ids()).toEqual(["first"]);
    expect((await store.command("approvals", "--json")).json.approvals).toEqual([]);
    expect((await store.command("invoke", calling(["recall"]), "--session", "third")).stdout).toMatch(/ENOENT/);
    await store.command("restore", previous, "--replace");
    expect((await store.command("invoke", calling(["recall"]), "--session", "second")).stdout).toBe("later\n");
  },
  180_000,
);
