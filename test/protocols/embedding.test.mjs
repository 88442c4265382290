import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { serve } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import OpenAI from "openai";
import { beforeAll, describe, expect, test } from "vitest";
import { build, runNode, startNode, until } from "../support/process.mjs";
import { cleanUp, REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { eventsOf } from "../support/server.mjs";

const SUPPORT = {
  "support/instructions.md": "Help.",
  "support/Agent.yaml": "cors: [https://friend.example]\nlimits: { guestStreams: 1, requestBytes: 10000 }\n",
  "support/services.ts": 'export default () => ({ pool: "own" });',
  "support/tools/greeting.txt": "Hello",
  "support/tools/greet.ts": `import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "agentfold";

/** @AITool Greets. */
export const greet = ({ user, services }: ToolContext) =>
  [fs.readFileSync(new URL("greeting.txt", import.meta.url), "utf8"), user.id, (services as any).pool].join(" ");

/** @AITool Waits until the run is cancelled. */
export const hold = ({ signal }: ToolContext) => sleep(600_000, "", { signal });
`,
};

const NEXT = {
  "package.json": '{ "type": "module" }',
  // Its packages lie outside the app's folder.
  "next.config.js": 'export default { turbopack: { root: "/" } };',
  "app/a/b/[...path]/route.js": `import { createAgent } from "../../../../support/.build/app/agent.mjs";

const authenticate = (request) => {
  const id = /^user=(.+)/.exec(request.headers.get("cookie"))?.[1];
  return id ? { id } : null;
};
const open = async () => (await createAgent({ services: { pool: "lent" } })).handler({ basePath: "/a/b", authenticate });
const handle = async (request) => (await (globalThis.support ??= open()))(request);
export { handle as GET, handle as POST, handle as PATCH, handle as DELETE, handle as OPTIONS };
`,
};

const userIn = (cookie) => (cookie ? { id: cookie.slice("user=".length) } : null);
let folder;
let createAgent;
let agent;

beforeAll(async () => {
  folder = write(tempFolder(), SUPPORT);
  await build(path.join(folder, "support"));
  ({ createAgent } = await import(pathToFileURL(path.join(folder, "support/.build/app/agent.mjs"))));
  agent = await createAgent({ services: { pool: "lent" }, data: tempFolder() });
  cleanUp(agent.close);
});

async function urlOf(server) {
  cleanUp(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const HOSTS = {
  Hono() {
    const handler = agent.handler({ basePath: "/a/b/", authenticate: (_request, context) => context.get("user") });
    const app = new Hono()
      .use((context, next) => {
        context.set("user", userIn(context.req.header("cookie")));
        return next();
      })
      .all("/a/b/*", (context) => handler(context.req.raw, context));
    return urlOf(serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false }));
  },
  Express() {
    const signIn = (request, _response, next) => {
      request.user = userIn(request.headers.cookie);
      next();
    };
    const inner = express.Router().use("/b", agent.middleware({ authenticate: (request) => request.user }));
    return urlOf(express().use(express.json(), signIn).use("/a", inner).listen(0, "127.0.0.1"));
  },
  async "Next.js"() {
    fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(write(folder, NEXT), "node_modules"));
    const next = path.join(REPOSITORY, "node_modules/next/dist/bin/next");
    const options = { cwd: folder, env: { NEXT_TELEMETRY_DISABLED: "1" } };
    const built = await runNode([next, "build"], options);
    expect(built.code, built.stdout + built.stderr).toBe(0);
    expect(fs.existsSync(path.join(folder, ".data"))).toBe(false);
    const app = startNode([next, "start", "--port", "0", "--hostname", "127.0.0.1"], options);
    return until("Next.js to listen", () => /http:\/\/127\.0\.0\.1:\d+/.exec(app.stdout)?.[0]);
  },
};

describe.each(Object.keys(HOSTS))("inside %s", (name) => {
  let base;
  beforeAll(async () => {
    base = `${await HOSTS[name]()}/a/b`;
  }, 240_000);

  const send = (route, { body, user = "ada", headers, signal } = {}) =>
    fetch(base + route, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", ...(user && { cookie: `user=${user}` }), ...headers },
      signal,
    });

  test("a tool gets the app's user and services, and finds its files", async () => {
    const { runId, output } = await (await send("/api/runs", { body: { input: "greet" } })).json();
    expect(output).toContain("Hello ada lent");
    const statusFor = async (user) => (await send(`/api/runs/${runId}`, { user })).status;
    expect([await statusFor("ada"), await statusFor("eve"), await statusFor(null)]).toEqual([200, 404, 401]);
    expect((await send("/health", { user: null })).status).toBe(200);
  });

  test("a chat protocol works under the prefix", async () => {
    const client = new OpenAI({ baseURL: `${base}/v1`, apiKey: "unused", defaultHeaders: { cookie: "user=bo" } });
    const stream = client.chat.completions.stream({ model: "support", messages: [{ role: "user", content: "greet" }] });
    expect(await stream.finalContent()).toContain("Hello bo lent");
  });

  test("a long number in a chat's history or a tool's schema stops nothing, though the API refuses it", async () => {
    const [long, text] = [2 ** 60, { type: "text", text: "greet" }];
    const parameters = { type: "object", properties: { id: { type: "integer", maximum: long } } };
    const said = { id: "2", role: "user", content: "greet", parts: [text] };
    const earlier = {
      id: "1",
      role: "assistant",
      parts: [{ type: "tool-now", state: "output-available", output: long }],
    };
    const bodies = {
      "/v1/chat/completions": {
        model: "support",
        messages: [said],
        tools: [{ type: "function", function: { name: "find", parameters } }],
      },
      "/api/chat": { id: "long", messages: [earlier, said] },
      "/ag-ui": { threadId: "longer", runId: "1", messages: [said], state: { long } },
    };
    for (const [route, body] of Object.entries(bodies))
      expect(await (await send(route, { body })).text()).toContain("Hello");
    const body = { input: "greet", outputSchema: parameters };
    expect(await (await send("/api/runs", { body })).text()).toContain("too long to be exact");
  });

  test("events arrive while the run goes on, and a client that leaves frees its stream", async () => {
    const leaving = new AbortController();
    const response = await send("/api/runs", { body: { input: "hold", stream: true }, signal: leaving.signal });
    const run = `/api/runs/${response.headers.get("x-run-id")}`;
    const events = eventsOf(response);
    while ((await events.next()).value.type !== "tool.started");
    expect((await send(`${run}/events`)).status).toBe(429);
    leaving.abort();
    const rejoined = await until("room for a stream", async () => {
      const attempt = await send(`${run}/events`);
      return attempt.ok && attempt;
    });
    await send(`${run}/cancel`, { body: {} });
    expect(await rejoined.text()).toContain('"status":"cancelled"');
  });

  test("another site's page cannot use the user's cookie, unless it is listed", async () => {
    const post = (headers) => send("/api/runs", { body: { input: "greet" }, headers });
    expect((await post({ origin: "https://other.example" })).status).toBe(403);
    expect((await post({ "sec-fetch-site": "same-site" })).status).toBe(403);
    expect((await post({ origin: new URL(base).origin })).status).toBe(200);
    const listed = await post({ origin: "https://friend.example", "sec-fetch-site": "cross-site" });
    expect([listed.status, listed.headers.get("access-control-allow-credentials")]).toEqual([200, "true"]);
  });

  test("uploads pass, and a body over the limit does not", async () => {
    const upload = await send("/api/files", { body: "bytes", headers: { "content-type": "text/plain" } });
    expect(await (await send(`/api/files/${(await upload.json()).id}`)).text()).toBe('"bytes"');
    expect((await send("/api/runs", { body: { input: "x".repeat(20_000) } })).status).toBe(413);
  });
});

test("an app that does not say who the user is gets nobody in", async () => {
  expect(() => agent.handler({})).toThrow(/needs authenticate/);
  const statusWith = async (authenticate, url = "http://host/a/api/sessions") =>
    (await agent.handler({ basePath: "a", authenticate })(new Request(url))).status;
  expect(await statusWith(() => undefined)).toBe(401);
  expect(await statusWith(() => true)).toBe(500);
  expect(await statusWith(() => Promise.reject(new Error("down")))).toBe(500);
  expect(await statusWith(() => ({ id: "ada" }))).toBe(200);
  expect(await statusWith(() => ({ id: "ada" }), "http://host/api/sessions")).toBe(404);
});

test("the built agent's types check an app's code", async () => {
  write(folder, {
    "typed/tsconfig.json": JSON.stringify({
      compilerOptions: { strict: true, noEmit: true, module: "nodenext", types: [] },
    }),
    "typed/app.mts": `import { createAgent } from "../support/.build/app/agent.mjs";
const agent = await createAgent();
const handler = agent.handler({ authenticate: (request) => (request.headers.has("x") ? { id: "ada" } : null) });
export const response: Response = await handler(new Request("http://host/health"));
// @ts-expect-error: authenticate is required
agent.handler({ basePath: "/agent" });
`,
  });
  const { code, stdout } = await runNode([path.join(REPOSITORY, "node_modules/typescript/bin/tsc"), "-p", "typed"], {
    cwd: folder,
  });
  expect([code, stdout]).toEqual([0, ""]);
});
