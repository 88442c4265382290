import { beforeAll, describe, expect, test } from "vitest";
import { calling, chunk, ending, scriptedModel } from "../support/model.mjs";
import { linesOf } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startIssuer } from "./issuer.mjs";
import { buildShop, createTokens, streamed } from "./shop.mjs";

let folder;
let model;
let server;
let users;

beforeAll(async () => {
  const issuer = await startIssuer();
  // It never repeats a result, so whatever a guest learns of one is the server's doing.
  model = await scriptedModel(({ last, response }) => {
    if (last.content === "break") return void response.writeHead(401).end('{"error":{"message":"internal-host"}}');
    if (last.role !== "tool" && last.content.startsWith("[[")) return JSON.parse(last.content);
    response.end(chunk({ reasoning_content: "internal-thought" }) + chunk({ content: "Done." }) + ending());
  });
  ({ folder } = await buildShop(`${issuer.yaml}expose: [track]\ndescription: Sells things\n`, model));
  const north = ["--tenant", "north"];
  users = await createTokens(folder, {
    clerk: north,
    auditor: [...north, "--role", "auditor"],
    supervisor: [...north, "--role", "supervisor"],
    southSupervisor: ["--tenant", "south", "--role", "supervisor"],
    admin: [...north, "--role", "admin"],
    root: ["--role", "admin"],
  });
  users.customer = await issuer.signIn("customer");
  users.southCustomer = await issuer.signIn("customer", { org: "south" });
  users.guestSupervisor = await issuer.signIn("lead", { realm: { roles: ["supervisor"] } });
  users.guestAdmin = await issuer.signIn("manager", { realm: { roles: ["admin"] } });
  server = await serve(folder);
});

const call = (user, ...calls) => server.run(calling(...calls), {}, users[user]);
const get = (user, route) => server.api(route, users[user]);
const decide = (user, { id }, body = { decision: "approve" }) =>
  server.api(`/api/approvals/${id}`, { ...users[user], body });

describe("roles", () => {
  test.each([
    ["clerk", false],
    ["auditor", true],
    ["admin", true],
  ])("a tool for auditors, as %s: exists is %s", async (user, exists) => {
    const { toolCalls } = await call(user, ["audit"], ["audits"]);
    expect(model.requests.at(-1).tools.some((tool) => tool.function.name === "audit")).toBe(exists);
    expect((await get(user, "/api/agent")).body.tools.some(({ name }) => name === "audit")).toBe(exists);
    expect(toolCalls[0].result).toMatch(exists ? "the books" : "There is no tool named");
    expect(toolCalls[1].result.includes('"audit"')).toBe(exists);
  });
});

describe("tenants", () => {
  test("session ids and idempotency keys belong to the user", async () => {
    const names = ["customer", "southCustomer", "clerk"];
    const start = (name) =>
      server.run(`from ${name}`, { sessionId: "same" }, { ...users[name], headers: { "idempotency-key": "same" } });
    const runs = await Promise.all(names.map(start));
    expect(new Set(runs.map(({ runId }) => runId)).size).toBe(3);
    for (const name of names) {
      expect((await get(name, "/api/sessions/same")).body.messages.map(({ text }) => text)).toEqual([
        `from ${name}`,
        "Done.",
      ]);
    }

    const titles = async (user, query = "") =>
      (await get(user, `/api/sessions?q=from${query}`)).body.sessions.map(({ title }) => title).sort();
    expect(await titles("clerk")).toEqual(["from clerk"]);
    expect(await titles("admin")).toEqual(["from clerk", "from customer"]);
    expect(await titles("root")).toHaveLength(3);
    expect(await titles("root", "&mine=true")).toEqual([]);
    expect((await get("admin", "/api/sessions/same")).body.error.code).toBe("ambiguous-session");
    const owner = encodeURIComponent((await get("southCustomer", "/api/sessions/same")).body.owner);
    expect((await get("admin", `/api/sessions/same?owner=${owner}`)).status).toBe(404);
    expect((await get("root", `/api/sessions/same?owner=${owner}`)).body.title).toBe("from southCustomer");
  });

  test("another user's upload cannot be put in a message", async () => {
    const { id } = (await server.api("/api/files", { ...users.clerk, body: {} })).body;
    expect((await server.run("read it", { files: [id] }, users.customer)).error.code).toBe("not-found");
  });
});

describe("guests", () => {
  test("learn only the agent's name and description", async () => {
    expect((await get("customer", "/api/agent")).body).toEqual({ name: "shop", description: "Sells things" });
    for (const user of ["clerk", "guestAdmin"])
      expect((await get(user, "/api/agent")).body.instructions).toMatch("Use the tools");
  });

  test("see arguments, progress and results of exposed tools only, on every surface", async () => {
    // The escape keeps the guest's own message from holding the word.
    const input = calling(["lookUp", { key: "internal-key" }], ["count"], ["track", { parcel: "p1" }]).replace(
      "internal",
      "\\u0069nternal",
    );
    const live = await streamed(server, "/api/runs", { ...users.customer, body: { input, stream: true } });
    const { runId, sessionId, toolCalls } = live.at(-1).result;
    expect(toolCalls.map(({ name, status }) => [name, status])).toEqual([
      ["lookUp", "ok"],
      ["count", "ok"],
      ["track", "ok"],
    ]);
    expect(live.filter(({ type }) => type === "tool.progress").map(({ message }) => message)).toEqual([
      "searching",
      "depot-of-p1",
    ]);
    expect(JSON.stringify(live)).not.toContain("internal");
    const [run, session] = [`/api/runs/${runId}`, `/api/sessions/${sessionId}`];
    for (const route of [run, `${run}/events`, session, `${session}/export`, `${session}/export?format=markdown`]) {
      const { text } = await get("customer", route);
      expect(text, route).toContain("depot-of-p1");
      expect(text, route).not.toContain("internal");
      expect((await get("admin", route)).text, route).toContain("internal-key");
    }
    expect((await server.api(`${run}/cancel`, { ...users.customer, body: {} })).text).not.toContain("internal");
  });

  test("are not told what the provider said", async () => {
    const { runId, error } = await server.run("break", {}, users.customer);
    expect(error).toEqual({ code: "model-auth", message: "The agent could not answer." });
    expect((await get("customer", `/api/runs/${runId}/events`)).text).not.toContain("local/m");
    expect((await get("admin", `/api/runs/${runId}`)).body.error.message).toContain("local/m");
  });

  test("see a pending call's arguments only if they are to decide on it", async () => {
    const { runId, approvals } = await call("customer", ["mail", { to: "hidden" }], ["order", { item: "shown" }]);
    expect(Object.fromEntries(approvals.map((one) => [one.tool, one.arguments]))).toEqual({
      mail: undefined,
      order: { item: "shown" },
    });
    expect((await get("customer", `/api/runs/${runId}/events`)).text).not.toContain("hidden");
  });

  test("do not read the reason that an approver gave the model", async () => {
    const { runId, sessionId, approvals } = await call("customer", ["refund", { cents: 5 }]);
    await decide("supervisor", approvals[0], { decision: "reject", reason: "internal-suspicion" });
    expect((await server.ended(runId, users.customer)).toolCalls[0].status).toBe("rejected");
    expect(model.requests.at(-1).messages.at(-1).content).toContain("internal-suspicion");
    expect((await get("customer", `/api/sessions/${sessionId}`)).text).not.toContain("internal");
    expect((await get("admin", `/api/sessions/${sessionId}`)).body.messages[1].toolCalls[0].approval).toMatchObject({
      decision: "reject",
      by: { id: "supervisor" },
      reason: "internal-suspicion",
    });
  });
});

describe("approvals", () => {
  const ARGUMENTS = { mail: { to: "a" }, refund: { cents: 5 }, order: { item: "a" } };

  test.each([
    ["mail", "clerk", "clerk", 200],
    ["mail", "clerk", "admin", 200],
    ["mail", "clerk", "root", 200],
    ["mail", "clerk", "supervisor", 404],
    ["mail", "customer", "customer", 403],
    ["mail", "customer", "clerk", 404],
    ["refund", "customer", "customer", 403],
    ["refund", "clerk", "clerk", 403],
    ["refund", "supervisor", "supervisor", 403],
    ["refund", "admin", "admin", 403],
    ["refund", "customer", "supervisor", 200],
    ["refund", "customer", "guestSupervisor", 200],
    ["refund", "customer", "admin", 200],
    ["refund", "customer", "southSupervisor", 404],
    ["refund", "southCustomer", "admin", 404],
    ["refund", "root", "supervisor", 404],
    ["order", "customer", "customer", 200],
    ["order", "customer", "southCustomer", 404],
  ])("%s, asked by %s and decided by %s, is %i", async (tool, requester, decider, status) => {
    const { runId, approvals } = await call(requester, [tool, ARGUMENTS[tool]]);
    const listed = (await get(decider, "/api/approvals")).body.approvals.find(({ id }) => id === approvals[0].id);
    expect(listed?.arguments).toEqual(status === 200 ? ARGUMENTS[tool] : undefined);
    expect((await decide(decider, approvals[0])).status).toBe(status);
    const run = await server.reach(runId, ["waiting", "completed"], users.root);
    expect(run.toolCalls[0].status).toBe(status === 200 ? "ok" : "pending");
  });

  test("invalid edits leave it pending, and valid ones run as the requester", async () => {
    const { runId, approvals } = await call("clerk", ["refund", { cents: 900 }]);
    for (const edited of [{ cents: 0 }, { cents: "many" }, {}, []]) {
      expect((await decide("supervisor", approvals[0], { decision: "approve", arguments: edited })).status).toBe(400);
    }
    expect((await decide("supervisor", approvals[0], { decision: "maybe" })).status).toBe(400);
    expect(
      (await decide("supervisor", approvals[0], { decision: "approve", arguments: { cents: "300" } })).status,
    ).toBe(200);
    expect((await server.ended(runId, users.clerk)).toolCalls[0].result).toEqual({
      cents: 300,
      as: "clerk",
      by: "supervisor",
    });
  });

  test("of decisions made at once, one counts", async () => {
    const { runId, approvals } = await call("clerk", ["refund", { cents: 5 }]);
    const replies = await Promise.all(
      ["supervisor", "admin", "root", "supervisor"].map((user) => decide(user, approvals[0])),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
    await server.ended(runId, users.clerk);
    expect(linesOf(folder, "refunds.txt").filter((line) => line === runId)).toHaveLength(1);
    expect((await decide("admin", approvals[0], { decision: "reject" })).status).toBe(409);
  });

  test("one whose run was cancelled is 409, and one whose session was deleted 404", async () => {
    const { runId, sessionId, approvals } = await call("clerk", ["mail", { to: "a" }]);
    await server.api(`/api/runs/${runId}/cancel`, { ...users.clerk, body: {} });
    expect((await decide("clerk", approvals[0])).status).toBe(409);
    await server.api(`/api/sessions/${sessionId}`, { ...users.clerk, method: "DELETE" });
    expect((await decide("clerk", approvals[0])).status).toBe(404);
  });

  test("are listed in pages, oldest first", async () => {
    const ids = [];
    for (const to of "abc") ids.push((await call("auditor", ["mail", { to }])).approvals[0].id);
    const first = (await get("auditor", "/api/approvals?limit=2")).body;
    const second = (await get("auditor", `/api/approvals?limit=2&cursor=${first.next}`)).body;
    expect([...first.approvals, ...second.approvals].map(({ id }) => id)).toEqual(ids);
    expect(second.next).toBeUndefined();
  });
});
