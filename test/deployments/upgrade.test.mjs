// With real processes of the release that has store format 2.
import { beforeAll, describe, expect, test } from "vitest";
import { codeIn, hook, platformApi, repliesTo } from "../gateways/desk.mjs";
import { prompt, reached } from "../schedules/files.mjs";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { hasReleased, releasedCli } from "../support/released.mjs";
import { approve, built, namingModel, sharedStore, shopFiles, soon, TICK } from "./shop.mjs";

const REFUND = calling(["refund"]);
const ROUTINE = calling(["create_routine", { title: "Later", prompt: "the routine", in: "1d" }]);
const NEVER = "0 0 29 2 *";
const HANGS = `export const cron = "* * * * * *";
export default () => process.env.WHO === "hanging" && new Promise(() => {});`;

describe.runIf(hasReleased)("after the release before", () => {
  let model, platform, files, released, old, production, staging;

  beforeAll(async () => {
    [model, platform, released] = await Promise.all([namingModel(), platformApi(), releasedCli()]);
    files = {
      ...shopFiles(model, "name: shop\nroutines: true\n"),
      "schedules/tick.ts": TICK,
      "schedules/waits.md": prompt(NEVER, "", REFUND),
      "schedules/hangs.ts": HANGS,
      "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${platform.url}`,
    };
    [old, production, staging] = await Promise.all([
      built(files, "production", released),
      built(files, "production"),
      built(files, "staging"),
    ]);
  }, 240_000);

  const ticked = (store, who) => {
    const before = store.ticksOf(who).length;
    return until(`${who} to fire`, () => store.ticksOf(who).length > before);
  };

  test("its running node finishes its own work, takes none of the new, and loses nothing", async () => {
    const store = sharedStore();
    const older = await store.start(old, "old");
    const own = await older.run(REFUND);
    await ticked(store, "old");

    // Neither migrating the store nor another environment takes its work away.
    const other = await store.start(staging, "staging");
    const decided = await store.command(project(files), ["approvals", "approve", own.approvals[0].id]);
    expect(decided.stdout).toBe("refund by old\n");
    await ticked(store, "old");

    const first = await store.start(production, "new");
    await ticked(store, "new");
    await first.run("Hello", { sessionId: "idle" });
    const waiting = await first.run(REFUND, { sessionId: "waits" });
    await first.kill();
    await ticked(store, "old");
    // So many crashes make a node look for the session by another query.
    await store.query("UPDATE sessions SET crashes = 5 WHERE id = 'waits'");
    await approve(older, waiting);
    const behind = await older.run("behind", { sessionId: "waits", background: true });
    expect((await older.api("/api/runs", { body: { input: "More", sessionId: "idle" } })).status).toBeGreaterThan(499);
    expect((await older.ended((await older.run("its own", soon())).runId)).output).toBe("old heard its own");
    expect((await other.api(`/api/runs/${waiting.runId}`)).body.toolCalls[0].result).toBeUndefined();

    const second = await store.start(production, "new");
    expect((await second.ended(waiting.runId)).output).toBe("refund by new");
    expect((await second.ended(behind.runId)).output).toBe("new heard behind");
    for (const sender of "abcd") await hook(second, "webhook", { sender, text: "a message" });
    for (const sender of "abcd") expect(await repliesTo(platform).heard(sender, /heard/)).toBe("new heard a message");
    const ticks = ["old", "new"].flatMap(store.ticksOf);
    expect(ticks).toEqual([...new Set(ticks)]);

    await Promise.all([older.kill("SIGTERM"), second.kill("SIGTERM")]);
    const rolledBack = await store.start(old, "back", { AGENTFOLD_ACCEPT_FORMAT: "3" });
    const again = await rolledBack.run(REFUND);
    await approve(rolledBack, again);
    expect((await rolledBack.ended(again.runId)).output).toBe("refund by back");
    await ticked(store, "back");

    // It knows no table of cached tokens, and still leaves no deleted user's name there.
    const named = "WHERE kind = 'user' AND name <> '(deleted)'";
    await store.query(
      `INSERT INTO usage_parts SELECT grain, kind, start, name, tenant, bucket, 1, 1, 1 FROM usage ${named}`,
    );
    const [{ name }] = await store.query(`SELECT name FROM usage_parts ${named} AND name NOT LIKE '%webhook%'`);
    await store.command(old, ["users", "delete", name], released, { AGENTFOLD_ACCEPT_FORMAT: "3" });
    expect((await store.query(`SELECT name FROM usage_parts ${named}`)).map((row) => row.name)).not.toContain(name);
  }, 120_000);

  test("its open firings go on: one whose run waits, and one whose function it was running", async () => {
    const store = sharedStore();
    const older = await store.start(old, "hanging");
    await older.api("/api/schedules/waits/run", { method: "POST" });
    const { run } = await reached(older, "schedules/waits", "waiting");
    const hanging = await reached(older, "schedules/hangs", "running");
    const server = await store.start(production, "new");
    await ticked(store, "new");
    const statusOf = async ({ id }) => (await store.query(`SELECT status FROM firings WHERE id = '${id}'`))[0].status;
    expect(await statusOf(hanging)).toBe("queued");
    await older.kill();
    await approve(server, (await server.api(`/api/runs/${run.runId}`)).body);
    for (const firing of [hanging, { id: run.sessionId }])
      await until("the firing to end", async () => (await statusOf(firing)) === "completed");
  }, 120_000);

  test("its store and its backup open whole, and their waiting work goes on", async () => {
    const [store, restored] = [sharedStore(), sharedStore()];
    const older = await store.start(old, "old");
    await older.run("Remember me", { sessionId: "s" });
    const waiting = await older.run(REFUND, { sessionId: "s" });
    const behind = await older.run("behind", { sessionId: "s" });
    await older.run(ROUTINE);
    await hook(older, "webhook", { sender: "eve", text: REFUND });
    const { texts, heard } = repliesTo(platform);
    const code = codeIn(await heard("eve", /refund/));
    await older.kill("SIGTERM");
    const { file } = (await store.command(old, ["backup", "--json"], released)).json;
    expect((await restored.command(production, ["restore", file, "--resume"])).code).toBe(0);

    // A checkout that is pointed at the store inherits nothing.
    const laptop = project(files);
    expect((await store.command(laptop, ["invoke", "Hello"])).code).toBe(0);
    const decided = await store.command(laptop, ["approvals", "approve", waiting.approvals[0].id]);
    expect(decided).toMatchObject({ code: 0, stdout: "", stderr: expect.stringMatching(/No server of its agent/) });

    // With no production in the store, a server of another environment does.
    for (const [place, folder, who] of [
      [store, production, "production"],
      [restored, staging, "staging"],
    ]) {
      await place.query("UPDATE timers SET next_at = 1 WHERE owner IS NOT NULL");
      const server = await place.start(folder, who);
      if (place === restored) await approve(server, waiting);
      expect((await server.ended(waiting.runId)).output).toBe(`refund by ${who}`);
      expect((await server.ended(behind.runId)).output).toBe(`${who} heard behind`);
      expect((await server.api("/api/sessions/s")).body.messages[1].text).toBe("old heard Remember me");
      const [asked] = (await server.api("/api/approvals")).body.approvals;
      await approve(server, { approvals: [asked] });
      await heard("eve", new RegExp(`refund by ${who}`));
      await until(
        "the routine",
        async () => (await server.api("/api/routines")).body.routines[0].last?.status === "completed",
      );
      await ticked(place, who);
      await server.kill();
    }
    expect(texts("eve").filter((text) => text.includes(code))).toHaveLength(1);
  }, 120_000);
});
