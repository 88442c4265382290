import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { generateKeyPair, UnsecuredJWT } from "jose";
import { beforeAll, describe, expect, test } from "vitest";
import { testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { build, cli, runNode, until } from "../support/process.mjs";
import { filesUnder, project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startIssuer } from "./issuer.mjs";
import { buildShop, createToken } from "./shop.mjs";

const LISTED = "https://app.example.com";

/** `fetch` does not let a caller set Host. */
async function statusWith(server, headers) {
  const [response] = await once(http.get(`${server.url}/api/agent`, { headers, agent: false }), "response");
  return response.resume().statusCode;
}

const statusFor = async (server, options) => (await server.api("/api/agent", options)).status;
const whoAmI = async (server, options) => (await server.run(calling(["whoAmI"]), {}, options)).toolCalls[0].result;

describe("a server with no credentials", () => {
  let folder;
  let server;
  beforeAll(async () => {
    ({ folder } = await buildShop(`cors: ["${LISTED}"]\n`));
    server = await serve(folder, { AGENTFOLD_DATA: tempFolder() });
  });

  test("takes whoever is on this machine for an admin", async () => {
    expect(await whoAmI(server)).toEqual({ id: "local", roles: ["admin"], attributes: {} });
    for (const headers of [{ host: "localhost:1" }, { host: "[::1]:1" }, { origin: server.url }, { origin: LISTED }]) {
      expect(await statusWith(server, headers)).toBe(200);
    }
  });

  test.each([
    ["host", "example.com"],
    ["host", "localhost.example.com"],
    ["host", "127.0.0.1.example.com"],
    ["host", "127.0.0.999"],
    ["origin", "https://example.com"],
    ["origin", "http://localhost:1"],
    ["origin", "null"],
    ["forwarded", "for=192.0.2.1"],
    ["x-forwarded-for", "192.0.2.1"],
    ["x-forwarded-host", "example.com"],
    ["x-real-ip", "192.0.2.1"],
    ["cf-connecting-ip", "192.0.2.1"],
  ])("refuses %s: %s", async (name, value) => {
    expect(await statusWith(server, { [name]: value })).toBe(403);
  });

  test("starts no run for another site's form", async () => {
    const headers = { origin: "https://example.com", "content-type": "text/plain" };
    const reply = await server.api("/api/runs", { headers, body: { input: "hello", sessionId: "forged" } });
    expect(reply.status).toBe(403);
    expect((await server.api("/api/sessions/forged")).status).toBe(404);
  });

  testOnce("will not start on another address", async () => {
    // The port is taken, so an attempt to bind would fail with another message.
    const env = { HOST: "0.0.0.0", PORT: new URL(server.url).port, AGENTFOLD_DATA: tempFolder() };
    const { code, stderr } = await runNode([".build/app/app.mjs"], { cwd: folder, env });
    expect(code).toBe(1);
    expect(stderr).toContain("listens only on this machine");
  });

  test("closes at the first token, and stays closed when the last is revoked", async () => {
    const running = await serve(folder);
    expect(await statusFor(running)).toBe(200);
    const token = await createToken(folder, "clerk", "--role", "auditor", "--tenant", "north");
    const refusal = await running.api("/api/agent");
    expect([refusal.status, refusal.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
    expect(await whoAmI(running, { token })).toEqual({
      id: "clerk",
      name: "clerk",
      tenant: "north",
      roles: ["auditor"],
      attributes: {},
    });
    const data = path.join(folder, ".data");
    expect(filesUnder(data).filter((name) => fs.readFileSync(path.join(data, name)).includes(token))).toEqual([]);

    await cli(folder, ["token", "revoke", "clerk"]);
    expect([await statusFor(running, { token }), await statusFor(running)]).toEqual([401, 401]);
    await running.kill();
    expect(await statusFor(await serve(folder))).toBe(401);
  });

  test("refuses a token once it has expired, and frees its name", async () => {
    const running = await serve(folder);
    const token = await createToken(folder, "temp", "--expires", "1ms");
    await until("the token to expire", async () => (await statusFor(running, { token })) === 401);
    expect(await statusFor(running, { token: await createToken(folder, "temp", "--expires", "1d") })).toBe(200);
    expect(await statusFor(running, { token })).toBe(401);
    await expect(createToken(folder, "temp")).rejects.toThrow("exists");
  });

  test("is closed by AGENTFOLD_TOKEN, an admin's token", async () => {
    const running = await serve(folder, { AGENTFOLD_DATA: tempFolder(), AGENTFOLD_TOKEN: "from-the-environment" });
    expect((await whoAmI(running)).roles).toEqual(["admin"]);
    for (const token of ["", "from-the-environmen"]) expect(await statusFor(running, { token })).toBe(401);
  });

  testOnce("is never open in production", async () => {
    const built = await build(project({ "Agent.yaml": "model: mock\n" }), "--environment", "production");
    const running = await serve(built);
    expect([await statusFor(running), (await running.api("/health")).status]).toEqual([401, 200]);
  });
});

describe("a server that takes JWTs", () => {
  let issuer;
  let folder;
  let server;
  beforeAll(async () => {
    issuer = await startIssuer();
    ({ folder } = await buildShop(`${issuer.yaml}cors: ["${LISTED}"]\n`));
    server = await serve(folder, { SHOP_KEY: "planted-shop-key", AGENTFOLD_TOKEN: "planted-admin-token" });
  });

  testOnce("answers 503 while the issuer is down, and recovers", async () => {
    const running = await serve(folder, { AGENTFOLD_DATA: tempFolder() });
    const customer = await issuer.signIn("customer");
    issuer.isDown = true;
    const status = await statusFor(running, customer);
    issuer.isDown = false;
    expect([status, await statusFor(running, customer), await statusFor(running)]).toEqual([503, 200, 401]);
  });

  test("makes the user from the claims that the settings name", async () => {
    const claims = { name: "Customer", realm: { roles: ["auditor", 7] }, roles: ["admin"], plan: "gold", email: "x" };
    const { runId } = await server.run(calling(["whoAmI"]), {}, await issuer.signIn("customer", claims));
    expect((await server.api(`/api/runs/${runId}`)).body.toolCalls[0].result).toEqual({
      id: "customer",
      tenant: "north",
      name: "Customer",
      roles: ["auditor"],
      attributes: { plan: "gold" },
    });
  });

  test.each([
    ["has expired", () => issuer.signIn("customer", { exp: 1 })],
    ["never expires", () => issuer.signIn("customer", { exp: undefined })],
    ["is not valid yet", () => issuer.signIn("customer", { nbf: 32e9 })],
    ["is for another audience", () => issuer.signIn("customer", { aud: "other" })],
    ["is from another issuer", () => issuer.signIn("customer", { iss: "other" })],
    ["has no subject", () => issuer.signIn(undefined)],
    ["has no tenant", () => issuer.signIn("customer", { org: undefined, realm: { roles: ["admin"] } })],
    ["has another key", async () => issuer.signIn("customer", {}, (await generateKeyPair("ES256")).privateKey)],
    ["has a shared secret", () => issuer.signIn("customer", {}, new Uint8Array(32), "HS256")],
    [
      "is unsigned",
      () => ({ token: new UnsecuredJWT({ iss: issuer.url, aud: "shop", sub: "a", org: "b", exp: 32e9 }).encode() }),
    ],
    ["is nonsense", () => ({ token: "a.b.c" })],
  ])("refuses a token that %s", async (_, signIn) => {
    expect(await statusFor(server, await signIn())).toBe(401);
  });

  test("lets only listed origins read its answers, errors and streams included", async () => {
    const allowed = async (origin, route, options) =>
      (await server.api(route, { ...options, headers: { origin } })).headers.get("access-control-allow-origin");
    const requests = [
      ["/api/agent"],
      ["/api/agent", { token: "" }],
      ["/api/runs", { method: "OPTIONS", token: "" }],
      ["/api/runs", { body: { input: "hello", stream: true } }],
    ];
    for (const request of requests) {
      expect(await allowed(LISTED, ...request)).toBe(LISTED);
      expect(await allowed(`${LISTED}.example.org`, ...request)).toBeNull();
    }
  });

  test("logs no secret and no message text", async () => {
    const customer = await issuer.signIn("customer");
    await server.api("/api/agent", { token: "planted-wrong-token" });
    await server.run("planted message", {}, customer);
    await server.api("/api/sessions?q=planted");
    const failed = await server.run(calling(["fail", { text: "planted argument " }]));
    expect(failed.toolCalls[0].result).toBe("planted argument [secret]");
    const { runId, approvals } = await server.run(calling(["mail", { to: "planted address" }]));
    await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "reject", reason: "planted reason" } });
    await until("the log", () => server.app.stderr.includes(`"runId":"${runId}","status":"completed"`));
    expect(server.app.stderr + server.app.stdout).not.toMatch(/planted/);
    expect(server.app.stderr).not.toContain(customer.token);
  });
});
