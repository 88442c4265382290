import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { ApiError, createClient } from "../../dist/lib/client.mjs";
import { calling, chunk, ending, scriptedModel } from "../support/model.mjs";
import { tempFolder } from "../support/project.mjs";
import { collect, serve } from "../support/server.mjs";
import { buildShop, FAR_AHEAD, textOf } from "./shop.mjs";

const token = "admin-token";
let model;
let server;
let client;

beforeAll(async () => {
  const shop = await buildShop();
  model = shop.model;
  server = await serve(shop.folder, { AGENTFOLD_TOKEN: token });
  client = createClient({ url: `${server.url}/`, token: async () => token });
});

afterEach(() => vi.useRealTimers());

const clientThrough = (fetch, options) => createClient({ url: server.url, token, fetch, ...options });

describe("methods", () => {
  test("info, run, start, get, wait and events", async () => {
    expect((await client.info()).name).toBe("shop");
    expect((await client.run("hello")).output).toBe("You said: hello");
    const { runId } = await client.start("again", { idempotencyKey: "again" });
    const result = await client.wait(runId);
    expect([await client.get(runId), await client.run("again", { idempotencyKey: "again" })]).toEqual([result, result]);
    const events = await collect(client.events(runId));
    expect(await collect(client.events(runId, { after: events[0].id }))).toEqual(events.slice(1));
    expect(await collect(client.events(runId, { after: events.at(-1).id }))).toEqual([]);
  });

  test("stream, approvals, steer and decide", async () => {
    const { type, runId } = (await collect(client.stream(calling(["mail", { to: "a" }])))).at(-1);
    expect(type).toBe("run.waiting");
    const [approval] = (await client.approvals({ limit: 1 })).approvals;
    await client.steer(runId, "thanks");
    expect(await client.decide(approval.id, { decision: "approve", arguments: { to: "b" } })).toMatchObject({ runId });
    expect(await client.wait(runId)).toMatchObject({ output: "You said: thanks", toolCalls: [{ result: "mailed b" }] });
  });

  test("a signal stops the waiting, and cancel the run", async () => {
    const { runId } = await client.start("later", { startAt: new Date(FAR_AHEAD) });
    await expect(client.wait(runId, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    expect((await client.get(runId)).status).toBe("queued");
    expect((await client.cancel(runId)).status).toBe("cancelled");
  });

  test("upload and download", async () => {
    const file = await client.upload(new File(["a,b"], "größe & co.csv", { type: "text/csv" }));
    expect(file).toMatchObject({ name: "größe & co.csv", mediaType: "text/csv" });
    expect((await client.run("read", { files: [file.id] })).output).toContain("a,b");
    expect(await (await client.download(file.id)).text()).toBe("a,b");
  });

  test("sessions", async () => {
    const id = "a/b?c";
    const { runId } = await client.run("marmalade", { sessionId: id });
    expect((await client.renameSession(id, "Jam")).title).toBe("Jam");
    const { owner } = await client.forkSession(id, { runId, sessionId: "copy" });
    expect(JSON.parse(await client.exportSession(id))).toEqual(await client.session(id, { owner }));
    expect(await client.exportSession(id, { format: "markdown" })).toMatch(/^# Jam/);
    await client.deleteSession(id);
    expect((await client.sessions({ search: "marmalade", mine: true })).sessions).toMatchObject([{ id: "copy" }]);
    const error = await client.session(id).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ status: 404, code: "not-found" });
  });
});

describe("failures", () => {
  const broken = () => new TypeError("fetch failed");

  /** Passes on the first `size` bytes of a response, and then breaks. */
  async function cutOff(response, size) {
    const start = Buffer.from(await response.arrayBuffer()).subarray(0, size);
    const pieces = [start];
    const pull = (controller) => {
      if (pieces.length) controller.enqueue(pieces.shift());
      else controller.error(broken());
    };
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
  }

  test("a stream that breaks at any place loses and doubles nothing", async () => {
    const input = calling(["lookUp", { key: "é😀" }]);
    const { runId, output } = await client.run(input, { idempotencyKey: "cut" });
    const whole = await collect(client.events(runId));
    const length = Buffer.byteLength((await server.api(`/api/runs/${runId}/events`)).text);
    const cutAt = async (size) => {
      let count = 0;
      const flaky = clientThrough(async (...request) =>
        count++ ? fetch(...request) : cutOff(await fetch(...request), size),
      );
      expect(await collect(flaky.stream(input, { idempotencyKey: "cut" }))).toEqual(whole);
    };
    await Promise.all(Array.from({ length: Math.ceil(length / 13) }, (_, index) => cutAt(index * 13)));
    expect(textOf(whole)).toBe(output);
  });

  test("a stream that falls silent is rejoined, also past a rate limit", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const stream = { headers: { "content-type": "text/event-stream" } };
    const answers = [
      new Response(new ReadableStream(), stream),
      new Response("", { status: 429 }),
      new Response('data: {"type":"run.finished","result":"the result"}\n\n', stream),
    ];
    const waited = clientThrough(async () => answers.shift()).wait("run");
    while (answers.length) await vi.advanceTimersByTimeAsync(1000);
    expect(await waited).toBe("the result");
  });

  test("a run whose answer is lost is not started twice", async () => {
    const before = model.requests.length;
    const mishaps = [
      () => Promise.reject(broken()),
      () => new Response("", { status: 502 }),
      (response) => cutOff(response, 10),
    ];
    const flaky = clientThrough((...request) => fetch(...request).then(mishaps.shift()));
    expect((await flaky.run("once")).output).toBe("You said: once");
    expect(model.requests.length - before).toBe(1);
  });

  test("a long run outlasts a proxy's timeouts, but not a server that is gone", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const behindProxy = (isUp, timeouts = 3) =>
      clientThrough(async (url, request) => {
        if (isUp && (url.endsWith("/health") || timeouts-- <= 0)) return fetch(url, request);
        vi.setSystemTime(Date.now() + 100_000);
        return new Response("", { status: 504 });
      });
    expect((await behindProxy(true).run("long")).status).toBe("completed");
    await expect(behindProxy(false).run("long")).rejects.toMatchObject({ status: 504 });
  });

  test("what cannot be repeated safely, or cannot succeed, is not tried again", async () => {
    const send = vi.fn(() => Promise.reject(broken()));
    await expect(clientThrough(send).steer("run", "hello")).rejects.toThrow("fetch failed");
    await expect(clientThrough(send).run("hello", { outputSchema: { const: 1n } })).rejects.toThrow("BigInt");
    await expect(clientThrough(send, { token: "two\nlines" }).info()).rejects.toThrow("header");
    expect(send).toHaveBeenCalledTimes(1);
    expect(() => createClient({ url: "localhost:8080" })).toThrow("http://");
    await expect(clientThrough(async () => new Response("<p>Sign in")).wait("run")).rejects.toThrow(
      "not an event stream",
    );
  });

  test("a stream goes on across a killed and restarted server", async () => {
    const slow = await scriptedModel(({ index, response }) => {
      if (index === 0) response.write(chunk({ content: "A first draft" }));
      else response.end(chunk({ content: "The final " }) + chunk({ content: "answer" }) + ending());
    });
    const { folder } = await buildShop("", slow);
    const env = { AGENTFOLD_DATA: tempFolder() };
    const first = await serve(folder, env);
    const events = [];
    let restarted;
    for await (const event of createClient({ url: first.url }).stream("hello")) {
      events.push(event);
      if (event.type === "text.delta")
        restarted ??= first.kill().then(() => serve(folder, { ...env, PORT: new URL(first.url).port }));
    }
    await restarted;
    expect(textOf(events)).toBe("The final answer");
    expect(events.map(({ type }) => type).filter((type) => type !== "text.delta")).toEqual([
      "run.started",
      "step.retried",
      "run.finished",
    ]);
  });
});
