// From a complaint to its run: feedback, the filters of the list of runs, and the eval case.
import { createClient } from "agentfold/client";
import { beforeAll, expect, test } from "vitest";
import { startIssuer } from "../server/issuer.mjs";
import { buildShop, createTokens } from "../server/shop.mjs";
import { calling } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { serve } from "../support/server.mjs";

let folder, server, issuer, ada, bob, admin, northAdmin;

beforeAll(async () => {
  issuer = await startIssuer();
  ({ folder } = await buildShop(issuer.yaml));
  const tokens = await createTokens(folder, {
    ada: ["--tenant", "north"],
    bob: [],
    admin: ["--role", "admin"],
    northAdmin: ["--tenant", "north", "--role", "admin"],
  });
  server = await serve(folder, { SHOP_KEY: "the key of the shop" });
  [ada, bob, admin, northAdmin] = ["ada", "bob", "admin", "northAdmin"].map((name) =>
    createClient({ url: server.url, ...tokens[name] }),
  );
});

const found = async (query, as = admin) => (await as.runs(query)).runs.map(({ runId }) => runId);

test("only a run's user rates it, and the rating can be changed, withdrawn and deleted with its session", async () => {
  const { runId, sessionId } = await ada.run("hello");
  await ada.feedback(runId, { rating: "up", comment: "Fine" });
  const given = await ada.feedback(runId, { rating: "down", comment: " Too slow\0 " });
  expect(given).toEqual({ rating: "down", comment: "Too slow", at: expect.any(String) });
  expect((await ada.session(sessionId)).runs[0].feedback).toEqual(given);
  expect((await admin.timeline(runId)).feedback).toEqual(given);
  expect((await admin.runs({ feedback: "down" })).runs).toMatchObject([{ runId, feedback: given }]);
  expect(await found({ feedback: "up" })).toEqual([]);

  await expect(bob.feedback(runId, { rating: "up" })).rejects.toMatchObject({ status: 404 });
  await expect(admin.deleteFeedback(runId)).rejects.toMatchObject({ status: 403 });
  await expect(ada.feedback(runId, { rating: "so-so" })).rejects.toThrow("up, down");
  await expect(ada.feedback(runId, { rating: "up", comment: "x".repeat(2001) })).rejects.toThrow("2000");

  const bobs = await bob.run("hello");
  await bob.feedback(bobs.runId, { rating: "up" });
  expect((await admin.stats()).feedback).toEqual({ up: 1, down: 1 });
  expect((await northAdmin.stats()).feedback).toEqual({ up: 0, down: 1 });
  await bob.deleteFeedback(bobs.runId);
  await ada.deleteSession(sessionId);
  expect((await admin.stats()).feedback).toEqual({ up: 0, down: 0 });
});

test("each filter finds its runs, alone and with others, within the admin's tenant", async () => {
  const from = new Date().toISOString();
  const asked = await ada.run("Does the warranty cover the Straße bell?", { sessionId: "bell" });
  const threw = await ada.run(calling(["fail", { text: "broken" }]), { sessionId: "bell" });
  const between = new Date(Date.now() + 1).toISOString();
  await admin.me();
  const looked = await bob.run(calling(["lookUp", { key: "warranties" }]));
  const waits = await bob.run(calling(["mail", { to: "x" }]));
  const ids = (...runs) => runs.map(({ runId }) => runId);
  for (const [query, runs] of [
    [{ search: "WARRANTY" }, [looked, asked]],
    [{ search: "strasse warr" }, [asked]],
    [{ search: "warranty", owner: "token//bob" }, [looked]],
    [{ search: 'bell" OR (' }, []],
    [{ search: "?" }, []],
    [{ owner: "token/north/ada" }, [threw, asked]],
    [{ tool: "lookUp" }, [looked]],
    [{ tool: "lookUp", toolError: true }, []],
    [{ toolError: true }, [threw]],
    [{ model: "local/m" }, [looked, threw, asked]],
    [{ model: "local/other" }, []],
    [{ waitsFor: "approval" }, [waits]],
    [{ status: "waiting" }, [waits]],
    [{ status: "running" }, []],
    [{ to: between }, [threw, asked]],
    [{ from: between }, [waits, looked]],
  ])
    expect(await found({ from, ...query }), JSON.stringify(query)).toEqual(ids(...runs));
  expect(await found({ search: "warranty" }, northAdmin)).toEqual(ids(asked));
  expect(await found({ owner: "token//bob" }, northAdmin)).toEqual([]);
  expect((await admin.runs({ toolError: true })).runs).toMatchObject([{ status: "completed", toolErrors: 1 }]);
  await expect(admin.runs({ from: "yesterday" })).rejects.toThrow('"from" must be a date');
  expect((await ada.sessions({ search: "warr" })).sessions).toMatchObject([{ id: "bell" }]);
});

test("pages of a filter hold each run once, also beyond the first stretch of an index", async () => {
  const start = async (index) => (await (index % 7 ? bob : ada).run(`parcel ${index}`)).runId;
  const runIds = await Promise.all(Array.from({ length: 150 }, (_, index) => start(index)));
  for (const [query, expected] of [
    [{ search: "parcel" }, runIds],
    [{ search: "parcel", owner: "token/north/ada", model: "local/m" }, runIds.filter((_, index) => index % 7 === 0)],
  ]) {
    const all = [];
    let cursor;
    do {
      const page = await admin.runs({ ...query, limit: 20, cursor });
      all.push(...page.runs.map(({ runId }) => runId));
      cursor = page.next;
    } while (cursor);
    expect(all).toEqual(expected.toSorted().reverse());
  }
});

test("a run's eval case holds the turns up to it, with stubs for its tools", async () => {
  const first = await bob.run("hello", { sessionId: "case" });
  const second = await bob.run(calling(["lookUp", { key: "a" }]), { sessionId: "case" });
  await bob.run("later", { sessionId: "case" });
  expect(await admin.evalCase(first.runId)).toMatchObject({ input: "hello", user: { id: "bob" } });
  expect(await admin.evalCase(second.runId)).toMatchObject({
    stubs: { lookUp: { result: { found: "internal-a" } } },
    turns: [{ input: "hello" }, { expect: { calls: [{ tool: "lookUp" }] } }],
  });
  const call = await admin.run({ tool: "lookUp", arguments: { key: "a" } });
  await expect(admin.evalCase(call.runId)).rejects.toMatchObject({ status: 409 });
});

test("an export says where a turn was stopped, and that one still waits", async () => {
  const { runId, sessionId } = await bob.run(calling(["mail", { to: "x" }]));
  expect(await bob.exportSession(sessionId, { format: "markdown" })).toContain("The last turn is still waiting.");
  await bob.cancel(runId);
  await bob.run("go on", { sessionId });
  expect(await bob.exportSession(sessionId, { format: "markdown" })).toMatch(/This turn was stopped here.*go on/s);
  expect(await found({ status: "cancelled" })).toContain(runId);
});

test("usage calls users by their names, and deleted ones what they are", async () => {
  const grace = await issuer.signIn("auth0|42", { name: "Grace" });
  await server.run("hello", {}, grace);
  await admin.deleteUser("token//bob");
  const { stdout } = await cli(folder, ["stats"]);
  expect(stdout).toMatch(/^Grace \(/m);
  expect(stdout).toMatch(/^Deleted users /m);
});
