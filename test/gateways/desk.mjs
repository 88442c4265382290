// What the tests of gateways share: an agent, a recording server in a platform's place, and the signed webhook.
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text as textOf } from "node:stream/consumers";
import { chunk, ending, lastResults, scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { cleanUp, project, REPOSITORY } from "../support/project.mjs";

const TOOLS = `import { appendFileSync } from "node:fs";
import type { ToolContext } from "agentfold";
/** Pay back.\n * @AITool\n * @approvers finance */
export function refund(account: string) { appendFileSync("refunds.txt", account + "\\n"); return "refunded"; }
/** Cancel an order.\n * @AITool\n * @approvers requester */
export function cancel(order: string) { return "cancelled " + order.length; }
/** Say who asks.\n * @AITool */
export function whoami(context: ToolContext) { return context.user.id + ":" + context.user.roles; }
/** Make a file.\n * @AITool */
export async function report(context: ToolContext) { await context.attach({ name: "r.txt", mediaType: "text/plain", data: "figures" }); return "attached"; }
`;

/** Calls tools for a JSON list, repeats what follows "say ", and stops in the middle of "hold NAME" until released. */
export async function deskModel() {
  const gates = new Map();
  const gate = (name) => {
    if (!gates.has(name)) {
      const made = {};
      made.opened = new Promise((resolve) => (made.open = resolve));
      gates.set(name, made);
    }
    return gates.get(name);
  };
  const model = await scriptedModel(async ({ body, last, response }) => {
    if (last.role === "tool") return lastResults(body).join(" | ");
    const said = typeof last.content === "string" ? last.content : JSON.stringify(last.content);
    const [, calls] = /(\[\[".*\]\])/s.exec(said) ?? [];
    if (calls && !said.includes("for context only")) return JSON.parse(calls);
    if (said.startsWith("say ")) return JSON.parse(said.slice(4));
    if (!said.startsWith("hold ")) return `You said: ${said}`;
    response.write(chunk({ content: "Thinking" }));
    gate(said.slice(5)).isReached = true;
    await gate(said.slice(5)).opened;
    response.end(chunk({ content: ` about ${said.slice(5)}` }) + ending());
  });
  const holding = (name) => until(`the model to hold ${name}`, () => gate(name).isReached);
  return { ...model, holding, release: (name) => gate(name).open() };
}

export const saying = (text) => `say ${JSON.stringify(text)}`;

/** A built project that finds the adapters in this repository's node_modules. */
export function buildDesk(model, files, settings = "") {
  const folder = project({
    "Agent.yaml": `${model.yaml}tools: [ask_user]\n${settings}`,
    "tools/desk.ts": TOOLS,
    ...files,
  });
  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(folder, "node_modules"));
  return build(folder);
}

/** `respond(call)` gives a body, or `{ status, headers, body }`. `calls` holds those that were answered with success. */
export async function platformApi(respond = () => ({})) {
  const api = { calls: [], refused: [], respond };
  api.server = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    const raw = await textOf(request);
    const body =
      headers["content-type"]?.includes("json") && raw ? JSON.parse(raw) : Object.fromEntries(new URLSearchParams(raw));
    const call = { method, url, headers, raw, body, at: Date.now() };
    const answer = (await api.respond(call)) ?? {};
    const reply = typeof answer.status === "number" ? answer : { status: 200, body: answer };
    (reply.status < 300 ? api.calls : api.refused).push(call);
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body ?? {}));
  });
  await once(api.server.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => api.server.close().closeAllConnections());
  api.url = `http://127.0.0.1:${api.server.address().port}`;
  api.got = (pattern) =>
    until(`a call with ${pattern}`, () =>
      api.calls.find(({ url, body }) => pattern.test(`${url} ${JSON.stringify(body)}`)),
    );
  return api;
}

export const WEBHOOK_SECRET = `whsec_${Buffer.from("a key for the tests, and no other").toString("base64")}`;

export const signature = (id, timestamp, body) =>
  `v1,${createHmac("sha256", Buffer.from(WEBHOOK_SECRET.slice(6), "base64"))
    .update(`${id}.${timestamp}.${body}`)
    .digest("base64")}`;

export const nowInSeconds = () => Math.floor(Date.now() / 1000);

export function hook(server, gateway, message, { id = randomUUID(), timestamp = nowInSeconds(), headers } = {}) {
  const signed = signature(id, timestamp, JSON.stringify(message));
  return server.api(`/gateways/${gateway}`, {
    body: message,
    token: "",
    headers: { "webhook-id": id, "webhook-timestamp": `${timestamp}`, "webhook-signature": signed, ...headers },
  });
}

/** The texts that a webhook's `replyUrl` has had for a thread, or in private for a sender of that name. */
export function repliesTo(api) {
  const texts = (thread) =>
    api.calls.filter(({ body }) => [thread, `@${thread}`].includes(body.thread)).map(({ body }) => body.text);
  const heard = (thread, pattern) =>
    until(`${pattern} in ${thread}`, () => texts(thread).find((text) => pattern.test(text)));
  return { texts, heard };
}

export const codeIn = (text) => /(?:approve|request|answer) ([\da-f]{6})/i.exec(text)[1];
