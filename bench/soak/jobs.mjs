// The mix of load. A job throws if what it was promised does not happen.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { eventsOf, mcpRequest, PROTOCOLS, webhookRequest } from "../full-agent/client.mjs";
import { answerTo } from "../full-agent/tasks.mjs";
import { hasEnded, until } from "./job.mjs";

const task = (kind, options) => async (job) => job.judge(await job.start(`Task ${kind} ${job.id}`, options), kind);

/** Reads a run's stream, and rejoins at the steady server if it breaks or `isLeaving`. The text must be the answer. */
const streamed = (kind, { pauseMs = 0, isLeaving = false } = {}) =>
  async function stream(job) {
    const body = { input: `Task ${kind} ${job.id}`, sessionId: job.id, stream: true };
    const request = ["POST /api/runs", body, { "idempotency-key": job.id }];
    let [text, last] = [""];
    async function read(response, shouldLeave) {
      await sleep(pauseMs);
      for await (last of eventsOf(response)) {
        if (last.type === "step.retried") text = "";
        if (last.type === "text.delta") text += last.text;
        if (shouldLeave && text) break;
      }
    }
    await job.atFirst(async (first) => read(await first.open(...request), isLeaving));
    if (last?.type !== "run.finished") {
      const rejoining = last && [`GET /api/runs/${last.runId}/events`, undefined, { "last-event-id": last.id }];
      await read(await job.steady.open(...(rejoining ?? request)));
    }
    assert.equal(last.type, "run.finished");
    if (await job.judge(last.result, kind)) assert(text === last.result.output, `Streamed: ${text.slice(0, 500)}`);
  };

const chat = ({ request, textOf }, { isLeaving = false } = {}) =>
  async function send(job) {
    let [text, isAcknowledged, isWhole] = ["", false, false];
    await job.atFirst(async (first) => {
      const response = await first.open(...request(job.id, `Task charge ${job.id}`));
      isAcknowledged = true;
      if (isLeaving) return response.destroy();
      for await (const event of eventsOf(response)) text += textOf(event) || "";
      isWhole = true;
    });
    if (!isAcknowledged) return;
    const { runs } = await job.steady.call(`GET /api/sessions/${job.id}`);
    if ((await job.judge({ runId: runs[0].runId }, "charge")) && isWhole)
      assert(text.endsWith(answerTo("charge", job.id).join("")), `Streamed: ${text}`);
  };

const decided = (kind, decision) =>
  async function decide(job) {
    const started = await job.start(`Task ${kind} ${job.id}`);
    const { runId, approvals } = await job.follow(started, (run) => run.status === "waiting" || hasEnded(run));
    const answer = kind === "ask" ? `blue ${job.id}` : undefined;
    for (const { id } of approvals) await job.steady.call(`POST /api/approvals/${id}`, { decision, answer });
    await job.judge({ runId }, kind, { isRejected: decision === "reject" });
  };

/** The signal comes before the workflow waits for it, or after. */
async function workflow(job) {
  const started = await job.start(`Task ship ${job.id}`, { background: true });
  await sleep(Math.random() * 3000);
  await job.admin.call("POST /api/signals", { key: job.id, value: "shipped" });
  await job.judge(started, "ship");
}

async function addedDocument(job) {
  await job.admin.call(`PUT /api/knowledge/${job.id}`, { text: `Order ${job.id} is a tandem.` });
  await task("search")(job);
  await job.admin.call(`DELETE /api/knowledge/${job.id}`);
}

async function cancel(job) {
  const { runId } = await job.start(`Task slow ${job.id}`, { background: true });
  await sleep(500);
  await job.judge(await job.steady.call(`POST /api/runs/${runId}/cancel`), "slow", { isCancelled: true });
}

async function steer(job) {
  const { runId } = await job.start(`Task charge ${job.id}`, { background: true });
  await sleep(200);
  // A run that is still queued, or has ended, takes no steering.
  await job.steady
    .call(`POST /api/runs/${runId}/steer`, { input: "Hurry." })
    .catch((error) => assert.equal(error.status, 409, error));
  await job.judge({ runId }, "charge");
}

async function upload(job) {
  const bytes = randomBytes(200_000);
  const file = await job.send("POST /api/files?name=receipt.bin", bytes);
  const run = await job.follow(await job.start(`Task copy ${job.id}`, { files: [file.id] }));
  if (await job.judge(run, "copy"))
    assert(bytes.equals(await job.send(`GET /api/files/${run.files[0].id}`)), "The copy differs");
  await job.steady.call(`DELETE /api/sessions/${job.id}`);
  await assert.rejects(job.steady.call(`GET /api/files/${file.id}`), { status: 404 });
}

async function forkAndDelete(job) {
  await task("write")(job);
  await job.steady.call(`POST /api/sessions/${job.id}/fork`, { sessionId: `${job.id}fork` });
  await job.steady.call(`DELETE /api/sessions/${job.id}`);
  assert.match(String(await job.send(`GET /api/sessions/${job.id}fork/export?format=markdown`)), /Task write/);
  await job.steady.call(`DELETE /api/sessions/${job.id}fork`);
}

async function note(job) {
  if (!(await task("note")(job))) return;
  const { notes } = await job.send("GET /api/notes");
  await job.steady.call(`DELETE /api/notes/${notes.find(({ text }) => text === `Likes ${job.id}`).id}`);
}

async function routine(job) {
  if (!(await task("routine")(job))) return;
  const { routines } = await job.send("GET /api/routines?limit=1000");
  const { id } = routines.find(({ title }) => title === job.id);
  const run = await until(
    "a routine",
    async () => (await job.steady.call(`GET /api/routines/${id}/history`)).firings[0]?.run,
  );
  await job.judge(run, "charge", { id: `${job.id}later` });
  await job.steady.call(`DELETE /api/routines/${id}`);
}

async function vault(job) {
  await job.send("PUT /api/vault/CARRIER_KEY", { value: randomBytes(16).toString("hex") });
  await task("track")(job);
}

async function command(job) {
  const { output, error } = await job.follow(await job.start(`/stock ${job.id}`));
  if (error?.code !== "command-interrupted") assert.equal(output, `3 of ${job.id} left`);
}

async function webhook(job) {
  await job.send(...webhookRequest(job.id, { sender: job.id, thread: job.id, text: `Task charge ${job.id}` }));
  const reply = await until("the gateway's reply", () => job.replies.get(job.id));
  job.replies.delete(job.id);
  const [{ id, owner }] = (await job.admin.call(`GET /api/sessions?q=${job.id}`)).sessions;
  const { runs } = await job.admin.call(
    `GET /api/sessions/${encodeURIComponent(id)}?owner=${encodeURIComponent(owner)}`,
  );
  const run = await job.admin.call(`GET /api/runs/${runs[0].runId}`);
  if (await job.judge(run, "charge")) assert.equal(reply, run.output);
}

const overMcp = (name, argumentsOf, expected) => (job) =>
  job.atFirst(async (first) => {
    const answer = await first.call(...mcpRequest("tools/call", { name, arguments: argumentsOf(job.id) }));
    assert.match(Buffer.isBuffer(answer) ? String(answer) : JSON.stringify(answer), expected(job.id));
  });

async function observe({ admin }) {
  const routes = ["/metrics", "/api/stats", "/api/runs", "/api/sessions", "/api/approvals", "/api/schedules", "/"];
  for (const route of routes) await admin.call(`GET ${route}`);
}

/** Each with how often it comes in a round of the mix. */
export const JOBS = {
  ...Object.fromEntries(["lookup", "charge", "quote", "skill", "search"].map((kind) => [kind, [20, task(kind)]])),
  ...Object.fromEntries(
    Object.entries(PROTOCOLS).flatMap(([name, protocol]) => [
      [name, [20, chat(protocol)]],
      [`${name}, left at once`, [5, chat(protocol, { isLeaving: true })]],
    ]),
  ),
  stream: [40, streamed("charge")],
  "stream, left and rejoined": [20, streamed("slow", { isLeaving: true })],
  "stream, read late": [1, streamed("long", { pauseMs: 10_000 })],
  background: [20, task("charge", { background: true })],
  "one long conversation": [25, task("lookup", { sessionId: "conversation" })],
  "provider down": [5, task("doomed")],
  approve: [15, decided("refund", "approve")],
  reject: [10, decided("refund", "reject")],
  question: [10, decided("ask", "approve")],
  subagent: [15, decided("delegate", "approve")],
  workflow: [20, workflow],
  program: [15, task("program")],
  "sandboxed command": [5, task("shell")],
  "added document": [5, addedDocument],
  cancel: [15, cancel],
  steer: [10, steer],
  upload: [10, upload],
  fork: [10, forkAndDelete],
  note: [10, note],
  routine: [5, routine],
  vault: [10, vault],
  "function command": [10, command],
  "prompt command": [10, async (job) => job.judge(await job.start(`/review ${job.id}`), "lookup")],
  webhook: [30, webhook],
  "MCP tool": [
    15,
    overMcp(
      "charge",
      (order) => ({ order }),
      (id) => RegExp(`charged ${id}`),
    ),
  ],
  "MCP agent": [
    10,
    overMcp(
      "ask_agent",
      (id) => ({ message: `Task lookup ${id}` }),
      (id) => RegExp(`${id} confirmed|model-(unavailable|rate-limited)`),
    ),
  ],
  observe: [3, observe],
};
