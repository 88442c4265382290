// A row for each route: its name in openapi.json, perhaps a variant after a comma, and what to send.
// A row prepares outside the timing, and gives the client and the arguments of its `call`.
import { mcpRequest, PROTOCOLS, webhookRequest } from "../full-agent/client.mjs";
import { approvalOf, failedWorkflow, startWorkflow } from "./fill.mjs";

const fresh = () => crypto.randomUUID().replaceAll("-", "");
const task = (kind) => `Task ${kind} ${fresh()}`;

const plain = (user, ...routes) => Object.fromEntries(routes.map((route) => [route, (it) => [it[user], route]]));
const turn = (bodyOf) => (it) => [it.owner, "POST /api/runs", bodyOf(it)];
const get = (user, pathOf) => (it) => [it[user], `GET ${pathOf(it)}`];

async function forked({ owner }) {
  const sessionId = fresh();
  await owner.call("POST /api/sessions/long/fork", { sessionId });
  return sessionId;
}

async function handedOver(it) {
  const sessionId = await forked(it);
  await it.owner.call("POST /api/runs", { input: task("handover"), sessionId });
  return sessionId;
}

/** Gives the key that the new run waits for. */
async function awaitedPayment({ admin }) {
  const order = fresh();
  await startWorkflow(admin, "awaitPayment", { order, tellsBank: true }, "waiting");
  return order;
}

async function addedDocument({ admin, text }) {
  const path = `/api/knowledge/${fresh()}`;
  await admin.call(`PUT ${path}`, { text });
  return path;
}

const chatWithHistory = (protocol, convert) => (it) => {
  const [route, body] = protocol.request(fresh(), task("lookup"));
  return [it.owner, route, { ...body, messages: [...it.history.map(convert), ...body.messages] }];
};

export const ROUTES = {
  ...plain("owner", "GET /", "GET /health", "GET /ready", "GET /openapi.json", "GET /api/me", "GET /api/agent"),
  ...plain("owner", "GET /api/commands", "GET /api/profiles", "GET /v1/models", "GET /api/vault", "GET /api/notes"),
  ...plain("owner", "GET /api/sessions", "GET /api/approvals", "GET /api/routines"),
  ...plain("admin", "GET /metrics", "GET /api/runs", "GET /api/stats", "GET /api/playground", "GET /api/schedules"),
  "GET /v1/models/{id}": get("owner", () => "/v1/models/desk"),

  ...Object.fromEntries(
    ["lookup", "quote", "skill", "search", "write", "note", "yearly", "refund", "delegate"].map((kind) => [
      `POST /api/runs, task ${kind}`,
      turn(() => ({ input: task(kind) })),
    ]),
  ),
  ...Object.fromEntries(
    ["/stock bell", "/sessions", "/sessions parcel", "/usage", "/export"].map((input) => [
      `POST /api/runs, ${input}`,
      turn(() => ({ input, sessionId: "long" })),
    ]),
  ),
  "POST /api/runs, search_sessions": turn(() => ({ input: task("recall") })),
  "POST /api/runs, search_notes": turn(() => ({ input: task("remember") })),
  "POST /api/runs, list_routines": turn(() => ({ input: task("routines") })),
  "POST /api/runs, run_code": turn(() => ({ input: task("program") })),
  "POST /api/runs, run_command": turn(() => ({ input: task("shell") })),
  "POST /api/runs, hand_over": turn(() => ({ input: task("handover") })),
  "POST /api/runs, in the long session": turn(() => ({ input: task("lookup"), sessionId: "long" })),
  "POST /api/runs, long message": turn(({ text }) => ({ input: `Thanks ${text}` })),
  "POST /api/runs, with a file": turn(({ bytes }) => ({
    input: task("copy"),
    files: [{ name: "receipt.bin", mediaType: "application/octet-stream", data: bytes.toString("base64") }],
  })),
  "GET /api/runs, failed ones": get("admin", () => "/api/runs?status=failed"),
  ...Object.fromEntries(
    ["q=p7", "q=parcel", "tool=copyReceipt", "model=local/second", "toolError=true", "feedback=down"]
      .concat(["workflow=reconcile", "waitsFor=signal", "signal=w7", "owner=token//other"])
      .map((filter) => [`GET /api/runs, with ${filter}`, get("admin", () => `/api/runs?${filter}`)]),
  ),
  ...Object.fromEntries(
    ["runs", "sessions", "approvals", "handovers", "knowledge", "routines"].map((list) => [
      `GET /api/${list}, the longest page`,
      get("admin", () => `/api/${list}?limit=1000`),
    ]),
  ),
  "GET /api/runs/{id}/eval-case": get("admin", ({ runId }) => `/api/runs/${runId}/eval-case`),
  "POST /api/runs/{id}/feedback": ({ owner, runId }) => [owner, `POST /api/runs/${runId}/feedback`, { rating: "up" }],
  async "DELETE /api/runs/{id}/feedback"({ owner, runId }) {
    await owner.call(`POST /api/runs/${runId}/feedback`, { rating: "up" });
    return [owner, `DELETE /api/runs/${runId}/feedback`];
  },
  "GET /api/runs/{id}": get("owner", ({ runId }) => `/api/runs/${runId}`),
  "GET /api/runs/{id}/events": get("owner", ({ runId }) => `/api/runs/${runId}/events`),
  "GET /api/runs/{id}/timeline": get("admin", ({ runId }) => `/api/runs/${runId}/timeline`),
  async "GET /api/runs/{id}/request"({ admin, runId }) {
    const { spans } = await admin.call(`GET /api/runs/${runId}/timeline`);
    return [admin, `GET /api/runs/${runId}/request?span=${spans.findLast(({ kind }) => kind === "model").id}`];
  },
  "POST /api/runs/{id}/steer": ({ owner, waiting }) => [
    owner,
    `POST /api/runs/${waiting.pop().runId}/steer`,
    { input: "Hurry." },
  ],
  "POST /api/runs/{id}/cancel": ({ owner, waiting }) => [owner, `POST /api/runs/${waiting.pop().runId}/cancel`],

  "GET /api/approvals, another user": get("other", () => "/api/approvals"),
  "GET /api/approvals, an admin": get("admin", () => "/api/approvals"),
  "GET /api/approvals/{id}": get("owner", ({ waiting }) => `/api/approvals/${approvalOf(waiting.at(-1))}`),
  "POST /api/approvals/{id}": ({ owner, waiting }) => [
    owner,
    `POST /api/approvals/${approvalOf(waiting.pop())}`,
    { decision: "approve" },
  ],

  "POST /api/approvals, many at once": ({ owner, waiting, size }) => [
    owner,
    "POST /api/approvals",
    { ids: waiting.splice(0, size.decidedAtOnce).map(approvalOf), decision: "approve" },
  ],

  "POST /api/runs, a workflow": ({ admin, size }) => [
    admin,
    "POST /api/runs",
    { tool: "reconcile", arguments: { payments: size.steps, failsOnce: false } },
  ],
  "GET /api/runs/{id}, a workflow": get("admin", ({ workflowId }) => `/api/runs/${workflowId}`),
  "GET /api/runs/{id}/timeline, a workflow": get("admin", ({ workflowId }) => `/api/runs/${workflowId}/timeline`),
  "POST /api/runs/{id}/retry": async (it) => [it.admin, `POST /api/runs/${(await failedWorkflow(it)).runId}/retry`, {}],
  "POST /api/signals": async (it) => [it.admin, "POST /api/signals", { key: await awaitedPayment(it), value: it.text }],
  "POST /api/signals, an early one": ({ admin, text }) => [admin, "POST /api/signals", { key: fresh(), value: text }],
  async "POST /callbacks/{id}"(it) {
    const address = it.outside.replies.get(await awaitedPayment(it));
    return [it.other, `POST ${new URL(address).pathname}`, it.text];
  },

  ...plain("admin", "GET /api/knowledge", "GET /api/handovers"),
  "GET /api/knowledge, a rare word": get("admin", () => "/api/knowledge?q=d7"),
  "PUT /api/knowledge/{id}": ({ admin, text }) => [admin, `PUT /api/knowledge/${fresh()}`, { text }],
  "GET /api/knowledge/{id}": async (it) => [it.admin, `GET ${await addedDocument(it)}`],
  "DELETE /api/knowledge/{id}": async (it) => [it.admin, `DELETE ${await addedDocument(it)}`],

  "GET /api/sessions/{id}/messages": get("admin", () => "/api/sessions/handed/messages"),
  "POST /api/sessions/{id}/messages": ({ admin }) => [admin, "POST /api/sessions/handed/messages", { text: "Hello." }],
  "POST /api/sessions/{id}/release": async (it) => [it.admin, `POST /api/sessions/${await handedOver(it)}/release`, {}],
  "DELETE /api/sessions/{id}/handover": async (it) => [
    it.owner,
    `DELETE /api/sessions/${await handedOver(it)}/handover`,
  ],

  "POST /api/files": ({ owner, bytes }) => [owner, "POST /api/files?name=upload.bin", bytes],
  "GET /api/files/{id}": get("owner", ({ fileId }) => `/api/files/${fileId}`),

  "GET /api/sessions, another user": get("other", () => "/api/sessions"),
  "GET /api/sessions, an admin": get("admin", () => "/api/sessions"),
  "GET /api/sessions, pinned": get("owner", () => "/api/sessions?pinned=true"),
  "GET /api/sessions, a rare word": get("owner", () => "/api/sessions?q=p7"),
  "GET /api/sessions, a common word": get("owner", () => "/api/sessions?q=parcel"),
  "GET /api/sessions, a common word, another user": get("other", () => "/api/sessions?q=parcel"),
  "GET /api/sessions/{id}": get("owner", () => "/api/sessions/long"),
  "GET /api/sessions/{id}, an admin": get("admin", () => "/api/sessions/long"),
  "GET /api/sessions/{id}/export": get("owner", () => "/api/sessions/long/export?format=markdown"),
  "PATCH /api/sessions/{id}": ({ owner }) => [owner, "PATCH /api/sessions/long", { title: fresh() }],
  "POST /api/sessions/{id}/fork": ({ owner }) => [owner, "POST /api/sessions/long/fork", {}],
  "DELETE /api/sessions/{id}": async (it) => [it.owner, `DELETE /api/sessions/${await forked(it)}`],
  async "DELETE /api/sessions/{id}, a short one"({ owner }) {
    const { sessionId } = await owner.call("POST /api/runs", { input: "Thanks" });
    return [owner, `DELETE /api/sessions/${sessionId}`];
  },

  "POST /v1/chat/completions": chatWithHistory(PROTOCOLS.openai, ({ role, content }) => ({ role, content })),
  "POST /api/chat": chatWithHistory(PROTOCOLS.useChat, ({ id, role, content: text }) => ({
    id,
    role,
    parts: [{ type: "text", text }],
  })),
  "POST /ag-ui": chatWithHistory(PROTOCOLS.agUi, (message) => message),
  "GET /api/chat/{id}": get("owner", () => "/api/chat/long"),
  "GET /api/chat/{id}/stream": get("owner", () => "/api/chat/long/stream"),
  "POST /mcp/{id}, list": ({ owner }) => [owner, ...mcpRequest("tools/list")],
  "POST /mcp/{id}, call": ({ owner, text }) => [
    owner,
    ...mcpRequest("tools/call", { name: "findOrder", arguments: { order: text } }),
  ],
  "POST /gateways/{id}": ({ other, text }) => [
    other,
    ...webhookRequest(fresh(), { sender: fresh(), text: `Thanks ${text}` }),
  ],
  "POST /api/playground/{id}": ({ admin, text }) => [
    admin,
    "POST /api/playground/findOrder",
    { arguments: { order: text } },
  ],

  "PUT /api/vault/{id}": ({ owner }) => [owner, "PUT /api/vault/CARRIER_KEY", { value: fresh() }],
  async "DELETE /api/vault/{id}"({ owner }) {
    await owner.call("PUT /api/vault/CARRIER_KEY", { value: fresh() });
    return [owner, "DELETE /api/vault/CARRIER_KEY"];
  },
  "DELETE /api/notes/{id}": ({ owner, notes }) => [owner, `DELETE /api/notes/${notes.pop().id}`],
  "GET /api/schedules/{id}/history": get("admin", () => "/api/schedules/digest/history"),
  "POST /api/schedules/{id}/run": ({ admin }) => [admin, "POST /api/schedules/digest/run"],
  "GET /api/routines/{id}/history": get("owner", ({ routines }) => `/api/routines/${routines[0].id}/history`),
  "PATCH /api/routines/{id}": ({ owner, routines }) => [
    owner,
    `PATCH /api/routines/${routines[0].id}`,
    { paused: true },
  ],
  "DELETE /api/routines/{id}": ({ owner, routines }) => [owner, `DELETE /api/routines/${routines.pop().id}`],
};
