import { beforeAll, describe, expect, test } from "vitest";
import { buildShop, createTokens } from "../server/shop.mjs";
import { testOnce } from "../support/database.mjs";
import { calling, lastResults, recordingServer, scriptedModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { linesOf, project, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const PRICES = "prices:\n  local/m: { input: 1000, output: 2000 }\n";
const ENV = { SHOP_KEY: "shop-key-123456" };
let server, users, model, folder;

const get = async (route, user = users.admin) => (await server.api(route, user)).body;
const flat = (spans) => spans.flatMap((span) => [span, ...flat(span.children)]);
const outline = (spans) =>
  spans.map(({ kind, name, status, children }) => [`${kind} ${name} ${status}`, ...outline(children)].join(" > "));

async function requestsOf(runId, from = server, user = users.admin) {
  const steps = flat((await from.api(`/api/runs/${runId}/timeline`, user)).body.spans).filter(
    (span) => span.hasRequest,
  );
  return Promise.all(steps.map(async ({ id }) => (await from.api(`/api/runs/${runId}/request?span=${id}`, user)).body));
}

beforeAll(async () => {
  model = await scriptedModel(({ body, last, response }) => {
    if (last.role === "tool") return lastResults(body).join(" | ");
    if (last.content === "refuse") return void response.writeHead(400).end('{"error":{"message":"no thanks"}}');
    return last.content.startsWith("[[") ? JSON.parse(last.content) : `You said: ${last.content}`;
  });
  ({ folder } = await buildShop(PRICES, model));
  await build(
    write(folder, {
      "subagents/clerk/instructions.md": "Look in the files.",
      "subagents/clerk/Agent.yaml": "description: Looks in the files.",
      "subagents/clerk/tools/files.ts": '/** @AITool Opens a drawer. */\nexport const drawer = () => "dust";',
      "interceptors/guard.ts": `export function beforeTool(call, { user }) {
        if (call.arguments.key === "secret") throw new Error("Not that one.");
        if (call.name === "mail") return { arguments: { to: call.arguments.to.toLowerCase() } };
      }`,
    }),
  );
  users = await createTokens(folder, {
    admin: ["--role", "admin"],
    ann: ["--tenant", "north"],
    bob: ["--tenant", "south"],
    northAdmin: ["--tenant", "north", "--role", "admin"],
  });
  server = await serve(folder, ENV);
});

describe("a timeline", () => {
  test("has the steps, tools and subagents, and adds up their tokens and cost", async () => {
    const input = calling(["delegate_to_clerk", { task: calling(["drawer"]) }]);
    const { runId, usage } = await server.run(input, {}, users.admin);
    const timeline = await get(`/api/runs/${runId}/timeline`);
    expect(outline(timeline.spans)).toEqual([
      "model local/m ok",
      "subagent delegate_to_clerk ok > model local/m ok > tool drawer ok > model local/m ok",
      "model local/m ok",
    ]);
    expect(timeline).toMatchObject({ ...usage, cost: expect.closeTo(0.08), unpriced: 0, status: "completed" });
    expect(timeline.spans[1]).toMatchObject({ inputTokens: 20, cost: expect.closeTo(0.04) });
    for (const { start, duration } of flat(timeline.spans))
      expect(start + duration).toBeLessThanOrEqual(timeline.duration);
  });

  test("shows a wait while it lasts, and who ended it", async () => {
    const { runId, approvals } = await server.run(calling(["mail", { to: "x" }]), {}, users.admin);
    expect(outline((await get(`/api/runs/${runId}/timeline`)).spans)).toEqual([
      "model local/m ok",
      "wait approval pending",
    ]);
    await server.api(`/api/approvals/${approvals[0].id}`, { ...users.admin, body: { decision: "approve" } });
    await server.ended(runId, users.admin);
    const { spans, waited } = await get(`/api/runs/${runId}/timeline`);
    expect(outline(spans).slice(1, 3)).toEqual(["wait approval ok", "tool mail ok"]);
    expect(spans[1].details.by).toBe("admin");
    expect(waited).toBeGreaterThan(0);
  });

  test("is listed, newest first and in pages", async () => {
    const failed = await server.run("refuse", {}, users.admin);
    const latest = await server.run("hello", {}, users.admin);
    const first = await get("/api/runs?limit=1");
    expect(first.runs).toMatchObject([{ runId: latest.runId, input: "hello", user: "admin" }]);
    expect((await get(`/api/runs?limit=1&cursor=${first.next}`)).runs[0].runId).toBe(failed.runId);
    expect((await get("/api/runs?status=failed")).runs.map(({ runId }) => runId)).toEqual([failed.runId]);
  });
});

describe("the request", () => {
  test("is what the provider got: in later turns, in subagents and when it was refused", async () => {
    const from = model.requests.length;
    const inputs = ["hello", calling(["delegate_to_clerk", { task: calling(["drawer"]) }]), "refuse", "after"];
    const runs = [];
    for (const input of inputs) runs.push(await server.run(input, { sessionId: "long" }, users.ann));
    const asked = model.requests.length;
    const received = model.requests
      .slice(from)
      .filter(({ messages }) => !messages[0].content.startsWith("You summarise"));
    const shown = (await Promise.all(runs.map(({ runId }) => requestsOf(runId)))).flat();
    expect(shown.map(({ isExact }) => isExact)).toEqual(Array(7).fill(true));
    expect(shown.map(({ body }) => body)).toEqual(received.map((body) => JSON.stringify(body)));
    expect(model.requests.length).toBe(asked);
  });

  testOnce.each(["openai", "anthropic", "google", "xai", "ollama"])(
    "is written in the format of %s, without keys",
    async (type) => {
      const provider = await recordingServer((_, response) => response.writeHead(400).end("{}"));
      const yaml = `model: p/m\nproviders:\n  p: { type: ${type}, baseUrl: "${provider.url}", apiKeyEnv: KEY, options: { user: "\${env.OTHER}" } }`;
      const app = await serve(await build(project({ "Agent.yaml": yaml })), {
        KEY: "first-key-1234",
        OTHER: "other-key-1234",
      });
      const [{ body, isExact }] = await requestsOf((await app.run("Is it first-key-1234?")).runId, app, {});
      expect([isExact, provider.requests.length]).toEqual([true, 1]);
      expect(body).toBe(JSON.stringify(provider.requests[0]).replace(/\w+-key-1234/g, "[secret]"));
      await app.kill();
    },
  );

  test("says when a hook or a new build keeps it from being exact", async () => {
    const own = await build(
      project({
        "Agent.yaml": model.yaml,
        "tools/a.ts": "/** @AITool A. */\nexport const a = () => 1;\n/** @AITool B. */\nexport const b = () => 2;",
        "interceptors/h.ts": `export const beforeModel = ({ messages, tools }) =>
          messages.at(-1).text === "rewrite" ? { instructions: "Other." } : { tools: tools.slice(1) };`,
      }),
    );
    let app = await serve(own);
    const [rewritten, narrowed] = [await app.run("rewrite"), await app.run("narrow")];
    const shown = async ({ runId }) => (await requestsOf(runId, app, {}))[0];
    expect(await shown(rewritten)).toMatchObject({ isExact: false, caveat: expect.stringContaining("beforeModel") });
    expect(await shown(narrowed)).toMatchObject({ isExact: true, body: JSON.stringify(model.requests.at(-1)) });
    for (const [files, caveat] of [
      [{ "Agent.yaml": `${model.yaml}params: { temperature: 1 }` }, "model's settings"],
      [{ "instructions.md": "New." }, "instructions or tools"],
      [{ "Agent.yaml": "model: mock" }, "no longer part"],
    ]) {
      await app.kill();
      app = await serve(await build(write(own, files)));
      expect(await shown(narrowed)).toMatchObject({ isExact: false, caveat: expect.stringContaining(caveat) });
    }
  });
});

describe("the playground", () => {
  const tryTool = async (name, body = {}) => server.api(`/api/playground/${name}`, { ...users.admin, body });
  const trial = async (...given) => (await tryTool(...given)).body;

  test("calls tools, a subagent's too, with their progress and files", async () => {
    const { tools } = await get("/api/playground");
    expect(tools.filter(({ agent }) => agent)).toMatchObject([{ name: "drawer", agent: "clerk" }]);
    expect(await trial("drawer", { agent: "clerk" })).toMatchObject({ status: "ok", result: "dust" });
    expect((await trial("track", { arguments: { parcel: "7" } })).progress).toContain("searching");
    expect((await trial("report", { arguments: { text: "hi", toModel: false } })).files[0].data).toBe(btoa("hi"));
    expect(await trial("fail", { arguments: { text: "" } })).toMatchObject({ status: "error", result: "[secret]" });
    expect((await trial("lookUp")).result).toMatch(/Invalid arguments.*key/);
  });

  test("obeys roles and hooks", async () => {
    expect((await tryTool("audit", { roles: ["clerk"] })).status).toBe(404);
    expect((await trial("audit", { roles: ["auditor"] })).result).toBe("the books");
    const blocked = await trial("lookUp", { arguments: { key: "secret" } });
    expect([blocked.status === "ok", blocked.result]).toEqual([false, expect.stringContaining("Not that one")]);
  });

  test("runs only what was approved, and never for a requester who may not decide", async () => {
    const mail = (approved) => trial("mail", { arguments: { to: "ANN" }, approved });
    expect(await mail()).toMatchObject({ status: "needs-approval", arguments: { to: "ann" } });
    expect((await mail({ to: "bob" })).status).toBe("needs-approval");
    expect((await mail({ to: "ann" })).result).toBe("mailed ann");
    expect((await trial("refund", { arguments: { cents: 5 }, approved: { cents: 5 } })).status).toBe("refused");
    expect(linesOf(folder, "refunds.txt")).toEqual([]);
  });
});

describe("usage", () => {
  test("counts each run once, for its tenant alone, and outlasts its session", async () => {
    await server.run(calling(["delegate_to_clerk", { task: calling(["drawer"]) }]), {}, users.ann);
    const before = await get("/api/stats", users.northAdmin);
    const { sessionId } = await server.run(
      calling(["lookUp", { key: "a" }], ["fail", { text: "" }], ["madeUp"]),
      {},
      users.ann,
    );
    await server.run("refuse", {}, users.ann);
    await server.run(calling(["whoAmI"]), {}, users.bob);
    await server.api(`/api/sessions/${sessionId}/fork`, { ...users.ann, body: {} });
    await server.api(`/api/sessions/${sessionId}`, { ...users.ann, method: "DELETE" });
    const [after] = await Promise.all([1, 2, 3].map(() => get("/api/stats?last=24h", users.northAdmin)));
    const grown = (pick) => ["count", "errors", "inputTokens"].map((key) => pick(after)[key] - pick(before)[key]);
    expect(grown(({ total }) => total)).toEqual([2, 1, 20]);
    expect(grown(({ models }) => models.rows[0])).toEqual([3, 1, 20]);
    expect(after.users.rows).toMatchObject([
      { ...after.total, cost: expect.closeTo(after.total.cost), name: "token/north/ann" },
    ]);
    expect(Object.fromEntries(after.tools.rows.map(({ name, errors }) => [name, errors]))).toEqual({
      delegate_to_clerk: 0,
      drawer: 0,
      fail: 1,
      lookUp: 0,
    });
    expect(after.series.reduce((sum, { count }) => sum + count, 0)).toBe(after.total.count);
    expect([after.times.length, before.times.length]).toEqual([24, 7]);
  });

  test("is the same in the terminal", async () => {
    expect(JSON.parse((await cli(folder, ["stats", "--json"])).stdout).total).toEqual((await get("/api/stats")).total);
    const { stdout } = await cli(folder, ["stats", "--tenant", "south"]);
    expect(stdout).toMatch(/bob \(south, token\) +1 +0% .* 20 +10 +\$0\.04/);
    expect(stdout).not.toContain("ann");
  });

  test.each(["7", "0d", "9y", "soon"])("refuses the period %s", async (last) => {
    expect((await server.api(`/api/stats?last=${last}`, users.admin)).status).toBe(400);
  });
});
