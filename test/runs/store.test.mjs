import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { calling, chunk, ending, scriptedModel } from "../support/model.mjs";
import { build, cli, runNode, until } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";
import { integrityOf, pragma, storeFile } from "./store-file.mjs";
import { workshop } from "./workshop.mjs";

const shop = workshop();
const hasPrlimit = spawnSync("prlimit", ["--version"]).status === 0;

/** To the process, a limit on the size of files is a full disk. */
const limitFiles = ({ app }, bytes) => execFileSync("prlimit", [`--pid=${app.child.pid}`, `--fsize=${bytes}:`]);

async function expectRefusal({ env, data }, message) {
  const before = fs.readFileSync(storeFile(data));
  const attempts = await Promise.all([
    runNode([".build/app/app.mjs"], { cwd: shop.folder, env: { ...env, PORT: "0" } }),
    cli(shop.folder, ["invoke", "Hello"], { env }),
    cli(shop.folder, ["sessions"], { env }),
  ]);
  for (const { code, stderr } of attempts) {
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toMatch(/^\s+at /m);
  }
  expect(fs.readFileSync(storeFile(data)).equals(before)).toBe(true);
}

test("a store of a newer format is refused, untouched", async () => {
  const store = shop.store();
  await cli(shop.folder, ["invoke", "Hello"], { env: store.env });
  pragma(store.data, "user_version = 999");
  await expectRefusal(store, /format 999.*Upgrade agentfold/);
  const env = { ...store.env, AGENTFOLD_ACCEPT_FORMAT: "999" };
  expect((await cli(shop.folder, ["sessions"], { env })).code).toBe(0);
  expect((await cli(shop.folder, ["backup"], { env })).stderr).toMatch(/Upgrade agentfold/);
});

test("a file that is no store is refused, untouched", async () => {
  const store = shop.store();
  fs.writeFileSync(storeFile(store.data), "These are my notes.\n".repeat(500));
  await expectRefusal(store, /damaged or is not an agentfold store/);
});

test("processes that create the store at once all succeed, and only its owner can read it", async () => {
  const { env, data } = shop.store();
  const results = await Promise.all([..."abcd"].map((text) => cli(shop.folder, ["invoke", text], { env })));
  expect(results.map(({ stdout }) => stdout)).toEqual([..."abcd"].map((text) => `You said: ${text}\n`));
  expect(fs.statSync(storeFile(data)).mode & 0o077).toBe(0);
});

test.runIf(hasPrlimit)(
  "a full disk gives a clear error, loses no result, and work goes on once there is room",
  async () => {
    const store = shop.store();
    const server = await store.serve();
    const { runId } = await server.run(calling(["pay", { to: "a", gate: "g" }]), { background: true });
    await store.traced(1);
    limitFiles(server, 1);
    const refused = await server.api("/api/runs", { body: { input: "More" } });
    expect(refused).toMatchObject({ status: 507, body: { error: { code: "storage-full" } } });
    store.open("g");
    await until("the run to stall", async () => (await server.api(`/api/runs/${runId}`)).status === 507);
    limitFiles(server, "unlimited");
    expect(await server.ended(runId)).toMatchObject({ output: "pay a", toolCalls: [{ status: "ok" }] });
    expect((await server.api("/api/sessions")).body.sessions).toHaveLength(1);
    await server.kill("SIGTERM");
    expect(integrityOf(store.data)).toBe("ok");
  },
);

test.runIf(hasPrlimit)("a kill in the middle of a write that did not fit leaves the store whole", async () => {
  const store = shop.store();
  const server = await store.serve();
  limitFiles(server, 1_000_000);
  const { runId } = await server.run(calling(["fill", { text: "x", times: 3_000_000 }]), { background: true });
  await until("the error", () => server.app.stderr.includes("storage-full"));
  await server.kill();
  expect(integrityOf(store.data)).toBe("ok");
  expect(await (await store.serve()).ended(runId)).toMatchObject({ toolCalls: [{ status: "unknown" }] });
  expect(store.trace()).toHaveLength(1);
});

test("the log holds no message, argument or result", async () => {
  const server = await shop.store().serve();
  await server.run("Confidential");
  await server.run(calling(["pay", { to: "Confidential" }], ["refund", { cents: "Confidential" }]));
  await server.kill("SIGTERM");
  const lines = server.app.stderr.trim().split("\n");
  expect(lines.filter((line) => JSON.parse(line).message === "run")).toHaveLength(2);
  expect(server.app.stderr).not.toContain("Confidential");
});

test("a reader that stalls holds up no run, and then gets all the text in fewer pieces", async () => {
  const [piece, pieces] = ["0123456789".repeat(800), 2000];
  const model = await scriptedModel(async ({ response }) => {
    for (let sent = 0; sent < pieces; sent++)
      await new Promise((resolve) => response.write(chunk({ content: piece }), resolve));
    response.end(ending());
  });
  const server = await serve(await build(project({ "Agent.yaml": model.yaml })));
  const stalled = await server.send("/api/runs", { body: { input: "Go", stream: true } });
  await until("the run to end", () => server.app.stderr.includes('"status":"completed"'));
  const deltas = (await collect(eventsOf(stalled))).filter(({ type }) => type === "text.delta");
  expect(deltas.map(({ text }) => text).join("") === piece.repeat(pieces)).toBe(true);
  expect(deltas.length).toBeLessThan(pieces / 2);
});
