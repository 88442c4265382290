import { Ajv2020 } from "ajv/dist/2020.js";
import { beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startIssuer } from "./issuer.mjs";
import { buildShop, createTokens } from "./shop.mjs";

const PRIVATE = "private-words";
const FOR_ADMINS = { ownStatus: 403, strangerStatus: 403, otherAdminStatus: 200 };
const HELLO = { id: "1", role: "user", content: "hello" };

/**
 * Each route, aimed at what `owner` has. `status` is what the owner gets. Other users get the same from a route that
 * names nothing of the owner's, and 404 from one that does.
 */
const ROWS = {
  "GET /health": { status: 200, isPublic: true },
  "GET /ready": { status: 200, isPublic: true },
  // Every user here has a tenant. The admin with none is in test/telemetry/.
  "GET /metrics": { status: 403 },
  "GET /openapi.json": { status: 200 },
  "GET /api/me": { status: 200 },
  "GET /api/agent": { status: 200 },
  "POST /api/runs": { status: 200, body: ({ sessionId }) => ({ input: "hello", sessionId }), ownStatus: 202 },
  "GET /api/runs/{id}": { status: 200, id: "runId" },
  "GET /api/runs/{id}/events": { status: 200, id: "runId" },
  "POST /api/runs/{id}/cancel": { status: 200, id: "runId" },
  // The run waits, so there is nothing to retry.
  "POST /api/runs/{id}/retry": { status: 409, id: "runId" },
  "POST /api/runs/{id}/feedback": { status: 409, id: "runId", body: () => ({ rating: "up" }), adminStatus: 403 },
  "DELETE /api/runs/{id}/feedback": { status: 204, id: "runId", adminStatus: 403 },
  "POST /api/runs/{id}/steer": { status: 200, id: "runId", body: () => ({ input: "also this" }) },
  "GET /api/approvals": { status: 200 },
  "POST /api/approvals": { status: 200, body: () => ({ ids: ["none"], decision: "approve" }) },
  "GET /api/approvals/{id}": { status: 200, id: "approvalId" },
  "POST /api/approvals/{id}": { status: 200, id: "approvalId", body: () => ({ decision: "approve" }) },
  "POST /v1/chat/completions": { status: 200, body: () => ({ model: "shop", messages: [HELLO] }) },
  "GET /v1/models": { status: 200 },
  "GET /v1/models/{id}": { status: 200, id: "agentName", strangerStatus: 200 },
  "POST /api/chat": {
    status: 200,
    body: ({ sessionId }) => ({ id: sessionId, messages: [{ ...HELLO, parts: [{ type: "text", text: "hello" }] }] }),
  },
  // These two look only among the caller's own chats, and an unused id is a chat that has not begun.
  "GET /api/chat/{id}": { status: 200, id: "chatId", strangerStatus: 200 },
  "GET /api/chat/{id}/stream": { status: 200, id: "chatId", strangerStatus: 204, adminStatus: 204 },
  "POST /ag-ui": { status: 200, body: ({ sessionId }) => ({ threadId: sessionId, runId: "1", messages: [HELLO] }) },
  // Every user may reach a server. What each is offered is in test/mcp-server/access.test.mjs.
  "POST /mcp/{id}": {
    status: 200,
    id: "agentName",
    strangerStatus: 200,
    body: () => ({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
  },
  // No credential stands in for a signature. Signed requests are in test/gateways/.
  "POST /gateways/{id}": {
    status: 401,
    isPublic: true,
    name: "hook",
    body: () => ({ sender: "owner", text: "hello" }),
  },
  "GET /gateways/{id}": { status: 401, isPublic: true, name: "hook" },
  "POST /api/files": { status: 201, body: () => ({ any: "bytes" }) },
  "GET /api/files/{id}": { status: 200, id: "fileId" },
  "GET /api/sessions": { status: 200 },
  "GET /api/sessions/{id}": { status: 200, id: "sessionId" },
  "PATCH /api/sessions/{id}": { status: 200, id: "sessionId", body: () => ({ title: "Renamed" }) },
  "DELETE /api/sessions/{id}": { status: 204, id: "sessionId" },
  "POST /api/sessions/{id}/fork": { status: 201, id: "sessionId" },
  "GET /api/sessions/{id}/export": { status: 200, id: "sessionId" },
  "GET /api/runs": { status: 200, ...FOR_ADMINS },
  "GET /api/runs/{id}/timeline": { status: 200, id: "runId", ...FOR_ADMINS, otherAdminStatus: 404 },
  "GET /api/runs/{id}/request": {
    status: 200,
    id: "runId",
    query: ({ span }) => `?span=${span}`,
    ...FOR_ADMINS,
    otherAdminStatus: 404,
  },
  "GET /api/runs/{id}/eval-case": { status: 200, id: "runId", ...FOR_ADMINS, otherAdminStatus: 404 },
  "GET /api/stats": { status: 200, ...FOR_ADMINS },
  "GET /api/playground": { status: 200, ...FOR_ADMINS },
  "POST /api/playground/{id}": { status: 200, name: "whoAmI", ...FOR_ADMINS },
  "GET /api/commands": { status: 200 },
  "GET /api/profiles": { status: 200 },
  "GET /api/vault": { status: 200 },
  "PUT /api/vault/{id}": { status: 204, name: "OWN_KEY", body: () => ({ value: "another value" }) },
  "DELETE /api/vault/{id}": { status: 204, id: "secretName", adminStatus: 404 },
  // Schedules are for admins of no tenant, whom test/schedules/ has.
  "GET /api/schedules": { status: 200 },
  "GET /api/schedules/{id}/history": { status: 404, id: "agentName" },
  "POST /api/schedules/{id}/run": { status: 404, id: "agentName" },
  "GET /api/routines": { status: 200 },
  "GET /api/routines/{id}/history": { status: 200, id: "routineId" },
  "PATCH /api/routines/{id}": { status: 200, id: "routineId", body: () => ({ paused: true }) },
  "DELETE /api/routines/{id}": { status: 204, id: "routineId" },
  // The owner's own deletion would take their token, so that is in users.test.mjs.
  "DELETE /api/users": {
    status: 404,
    query: ({ owner }) => `?owner=${encodeURIComponent(owner)}`,
    ownQuery: "?owner=token/north/unknown",
  },
  "GET /api/knowledge": { status: 200, ...FOR_ADMINS },
  "GET /api/knowledge/{id}": { status: 200, id: "documentId", ...FOR_ADMINS, otherAdminStatus: 404 },
  "PUT /api/knowledge/{id}": { status: 200, name: "new", body: () => ({ text: "Words" }), ...FOR_ADMINS },
  "DELETE /api/knowledge/{id}": { status: 204, id: "documentId", ...FOR_ADMINS, otherAdminStatus: 404 },
  // The session is not handed over. One that is, is in test/features/hand-over.test.mjs.
  "GET /api/handovers": { status: 200 },
  "GET /api/sessions/{id}/messages": { status: 404, id: "sessionId" },
  "POST /api/sessions/{id}/messages": { status: 404, id: "sessionId", body: () => ({ text: "hello" }) },
  "POST /api/sessions/{id}/release": { status: 404, id: "sessionId" },
  "DELETE /api/sessions/{id}/handover": { status: 200, id: "sessionId", adminStatus: 404 },
  "GET /api/notes": { status: 200 },
  "DELETE /api/notes/{id}": { status: 204, id: "noteId", adminStatus: 404 },
};

let server;
let users;
let document;

beforeAll(async () => {
  const issuer = await startIssuer();
  const { folder } = await buildShop(
    `${issuer.yaml}knowledge: true\nnotes: true\ntools: [hand_over]\nroutines: { perUser: 1000 }\nuserSecrets: [OWN_KEY, OWNERS_KEY]\n`,
  );
  await build(
    write(folder, {
      "mcp/shop.yaml": 'tools: "*"',
      "schedules/shop.md": `---\ncron: 0 0 29 2 *\n---\nCount.`,
      "gateways/hook.yaml": "platform: webhook\nallow: anyone",
    }),
  );
  users = await createTokens(folder, {
    owner: ["--tenant", "north"],
    colleague: ["--tenant", "north"],
    northAdmin: ["--tenant", "north", "--role", "admin"],
    southAdmin: ["--tenant", "south", "--role", "admin"],
    revoked: ["--role", "admin"],
  });
  await cli(folder, ["token", "revoke", "revoked"]);
  // The same id and tenant as the owner, from another source.
  users.guest = await issuer.signIn("owner");
  users.nobody = {};
  server = await serve(folder, { WEBHOOK_SECRET: "sixteen bytes or more" });
  document = (await server.api("/openapi.json", users.owner)).body;
});

/** A session with a file, a turn that has ended and one that waits. */
async function belongings() {
  const { sessionId, files, toolCalls } = await server.run(
    calling(
      ["report", { text: PRIVATE, toModel: false }],
      ["write_note", { text: PRIVATE }],
      ["create_routine", { title: PRIVATE, prompt: PRIVATE, in: "1d" }],
    ),
    {},
    users.owner,
  );
  const { runId, approvals } = await server.run(calling(["mail", { to: PRIVATE }]), { sessionId }, users.owner);
  const { owner } = (await server.api(`/api/sessions/${sessionId}`, users.owner)).body;
  await server.api("/api/vault/OWNERS_KEY", { ...users.owner, method: "PUT", body: { value: `${PRIVATE}-key` } });
  const { spans } = (await server.api(`/api/runs/${runId}/timeline`, users.northAdmin)).body;
  await server.api("/api/knowledge/leave", { ...users.northAdmin, method: "PUT", body: { text: PRIVATE } });
  return {
    documentId: "leave",
    span: spans[0].id,
    secretName: "OWNERS_KEY",
    sessionId,
    chatId: sessionId,
    agentName: "shop",
    runId,
    owner,
    fileId: files[0].id,
    approvalId: approvals[0].id,
    noteId: toolCalls[1].result.id,
    routineId: toolCalls[2].result.id,
  };
}

function request(name, things, user, query = "") {
  const [method, path] = name.split(" ");
  const { id, body } = ROWS[name];
  return server.api(
    path.replace("{id}", things[id] ?? ROWS[name].name) + (query || (ROWS[name].query?.(things) ?? "")),
    {
      ...users[user],
      method,
      body: body?.(things),
    },
  );
}

const ajv = new Ajv2020({ strict: false });
const checks = new Map();

/** Compiling takes far longer than a request, and most replies have the same schema: that of an error. */
function checkFor(schema) {
  const key = JSON.stringify(schema);
  if (!checks.has(key)) checks.set(key, ajv.compile({ ...schema, components: document.components }));
  return checks.get(key);
}

function expectDescribed(name, { status, headers, body, text }) {
  const [method, path] = name.split(" ");
  const { responses } = document.paths[path][method.toLowerCase()];
  const described = responses[status >= 400 ? "default" : status];
  expect(described, `${name} describes ${status}`).toBeDefined();
  const schema = described.content?.[headers.get("content-type")]?.schema;
  if (!schema) return;
  const check = checkFor(schema);
  for (const value of body ? [body] : text.match(/(?<=^data: ).*/gm).map((data) => JSON.parse(data))) {
    check(value);
    expect(check.errors).toBeNull();
  }
}

test("every route in the OpenAPI document has a row", () => {
  const routes = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(Object.keys(ROWS).sort()).toEqual(routes.sort());
});

test("every operation has an id of its own", () => {
  const ids = Object.values(document.paths).flatMap((methods) =>
    Object.values(methods).map(({ operationId }) => operationId),
  );
  expect(new Set(ids).size).toBe(ids.length);
  expect(ids).toContain("postRunsByIdCancel");
});

describe.each(Object.entries(ROWS))(
  "%s",
  (name, { status, ownStatus = status, adminStatus = status, id, strangerStatus = id ? 404 : status, isPublic }) => {
    test("refuses strangers, shows them nothing and changes nothing", async () => {
      const things = await belongings();
      const state = async () => (await server.api(`/api/sessions/${things.sessionId}`, users.owner)).body;
      const before = await state();
      const [unsigned, signed] = [isPublic ? status : 401, strangerStatus];
      const expected = {
        nobody: unsigned,
        revoked: unsigned,
        colleague: signed,
        southAdmin: ROWS[name].otherAdminStatus ?? signed,
        guest: signed,
      };
      const queries = id === "sessionId" ? ["", `?owner=${encodeURIComponent(things.owner)}`] : [""];
      for (const [user, wanted] of Object.entries(expected)) {
        for (const query of queries) {
          const reply = await request(name, things, user, query);
          expect(reply.status, user).toBe(wanted);
          expect(reply.text, user).not.toContain(PRIVATE);
          expectDescribed(name, reply);
        }
      }
      expect(await state()).toEqual(before);
    });

    test("answers the owner and the tenant's admin as the document says", async () => {
      for (const [user, wanted] of Object.entries({ owner: ownStatus, northAdmin: adminStatus })) {
        const reply = await request(name, await belongings(), user, ROWS[name].ownQuery);
        expect(reply.status, user).toBe(wanted);
        expectDescribed(name, reply);
      }
    });

    if (isPublic) return;
    test("refuses an unknown query field", async () => {
      const reply = await request(name, { [id]: "any" }, "owner", "?surprise=1");
      expect([reply.status, (reply.body.error?.data ?? reply.body.error ?? reply.body).code]).toEqual([
        400,
        "invalid-request",
      ]);
    });
  },
);

test("an unknown route is 404 and a wrong method 405, but only with a credential", async () => {
  const status = async (route, options) => (await server.api(route, options)).status;
  expect(await status("/api/nothing", users.owner)).toBe(404);
  const wrong = await server.api("/api/runs", { ...users.owner, method: "DELETE" });
  expect([wrong.status, wrong.headers.get("allow")]).toEqual([405, "POST, GET"]);
  expect(await status("/api/runs/%E0%A4", users.owner)).toBe(400);
  expect(await status("/api/nothing")).toBe(401);
});
