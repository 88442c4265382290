import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { chunk, ending, scriptedModel } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { cleanUp, REPOSITORY, write } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";
import { buildShop, FAR_AHEAD, streamed, textOf } from "./shop.mjs";

/** What the model answers next: text, calls, or a function that writes the response. After them it says "Done." */
let script = [];
let folder;
let model;
let server;

beforeAll(async () => {
  model = await scriptedModel(({ response }) => {
    const next = script.shift() ?? "Done.";
    return typeof next === "function" ? void next(response) : next;
  });
  ({ folder } = await buildShop("", model));
  server = await serve(folder);
});

const eventsAfter = (runId, id) => server.send(`/api/runs/${runId}/events`, { headers: { "last-event-id": id } });
const lastSent = () => model.requests.at(-1).messages.at(-1).content;

describe("Idempotency-Key", () => {
  test("requests at once, in any mode, make one run", async () => {
    const before = model.requests.length;
    const headers = { "idempotency-key": "once" };
    const modes = Array.from({ length: 12 }, (_, index) => ({ background: index % 3 === 0 }));
    const runs = await Promise.all(modes.map((mode) => server.run("hello", mode, { headers })));
    const events = await streamed(server, "/api/runs", { headers, body: { input: "other words", stream: true } });
    expect(new Set([...runs, ...events].map(({ runId }) => runId)).size).toBe(1);
    expect(textOf(events)).toBe("Done.");
    expect(model.requests.length - before).toBe(1);
  });

  test("a refused request does not use up its key", async () => {
    const headers = { "idempotency-key": "refused" };
    expect((await server.run(" ", {}, { headers })).error.code).toBe("invalid-request");
    expect((await server.run("hello", {}, { headers })).status).toBe("completed");
  });
});

describe("startAt", () => {
  test("a delayed run is 202, does not block its session, and can be cancelled", async () => {
    const { status, body } = await server.api("/api/runs", { body: { input: "later", startAt: FAR_AHEAD } });
    expect([status, body.status]).toEqual([202, "queued"]);
    expect((await server.run("now", { sessionId: body.sessionId })).status).toBe("completed");
    expect((await server.api(`/api/runs/${body.runId}/steer`, { body: { input: "x" } })).status).toBe(409);
    expect((await server.api(`/api/runs/${body.runId}/cancel`, { method: "POST" })).body.status).toBe("cancelled");
    const events = await streamed(server, `/api/runs/${body.runId}/events`);
    expect(events).toMatchObject([{ type: "run.finished" }]);
    expect((await eventsAfter(body.runId, events[0].id)).status).toBe(204);
  });

  test("it starts by itself, and not early", async () => {
    const startAt = new Date(Date.now() + 300).toISOString();
    const events = await streamed(server, "/api/runs", { body: { input: "soon", startAt, stream: true } });
    const { messages } = (await server.api(`/api/sessions/${events[0].sessionId}`)).body;
    expect(Date.parse(messages[0].at)).toBeGreaterThanOrEqual(Date.parse(startAt));
  });
});

test("a steered message joins the turn, and one after its end is 409", async () => {
  script = [[["hold", { file: "steered" }]]];
  const before = model.requests.length;
  const { runId } = await server.run("work", { background: true });
  await until("the first step", () => model.requests.length > before);
  const steer = () => server.api(`/api/runs/${runId}/steer`, { body: { input: "and this" } });
  expect((await steer()).status).toBe(200);
  write(folder, { steered: "" });
  await server.ended(runId);
  expect(lastSent()).toBe("and this");
  expect((await steer()).body.error.code).toBe("run-ended");
});

describe("events", () => {
  /** Deltas may be merged and progress is not kept, so streams are compared without those differences. */
  function merged(events) {
    const all = [];
    for (const { id: _id, ...event } of events) {
      if (event.type.endsWith(".delta") && all.at(-1)?.type === event.type) all.at(-1).text += event.text;
      else if (!["tool.progress", "run.waiting"].includes(event.type)) all.push(event);
    }
    return all;
  }

  /** Follows a run through its approvals, letting the model write a piece each time that it hears of one. */
  async function followLive(steps) {
    let writeMore = () => {};
    const piecewise = (pieces) => (response) => {
      writeMore = () => {
        const piece = pieces.shift();
        if (piece === "BREAK") response.destroy();
        else if (piece) response[pieces.length ? "write" : "end"](piece);
      };
      writeMore();
    };
    script = steps.map(piecewise);
    const events = [];
    for (let response = await server.send("/api/runs", { body: { input: "go", stream: true } }); ; ) {
      for await (const event of eventsOf(response)) {
        events.push(event);
        if (event.type.endsWith(".delta")) writeMore();
      }
      const { result, id } = events.at(-1);
      if (result.status !== "waiting") return events;
      await server.api(`/api/approvals/${result.approvals[0].id}`, { body: { decision: "approve" } });
      response = await eventsAfter(result.runId, id);
    }
  }

  const say = (content) => chunk({ content });
  const use = (name, args) =>
    chunk({ tool_calls: [{ index: 0, id: name, function: { name, arguments: JSON.stringify(args) } }] }) +
    ending("tool_calls");

  test("resuming from every id gives exactly the rest", async () => {
    const events = await followLive([
      [
        chunk({ reasoning_content: "Hm" }),
        chunk({ reasoning_content: "m." }),
        say("Let "),
        say("me 😀"),
        use("count", {}),
      ],
      [use("report", { text: "a", toModel: false })],
      [say("Asking."), use("mail", { to: "a" })],
      [say("All "), say("done"), say("."), ending()],
    ]);
    expect(new Set(events.map(({ type }) => type)).size).toBe(11);
    const { runId } = events[0];
    expect(merged(await streamed(server, `/api/runs/${runId}/events`))).toEqual(merged(events));
    for (const [index, { id }] of events.slice(0, -1).entries()) {
      const rest = await collect(eventsOf(await eventsAfter(runId, id)));
      expect(merged(rest), id).toEqual(merged(events.slice(index + 1)));
    }
    expect((await eventsAfter(runId, events.at(-1).id)).status).toBe(204);
    expect((await eventsAfter(runId, "nonsense")).status).toBe(400);
  });

  test("an id from a lost attempt is told to discard its text", async () => {
    const events = await followLive([
      [say("Lost "), say("words"), "BREAK"],
      [say("Kept "), say("words"), ending()],
    ]);
    expect(events.map(({ type }) => type)).toContain("step.retried");
    for (const [index, { id, runId }] of events.slice(0, -1).entries()) {
      const rest = await collect(eventsOf(await eventsAfter(runId, id)));
      expect(textOf([...events.slice(0, index + 1), ...rest]), id).toBe("Kept words");
    }
  });

  test("a run goes on when its client leaves", async () => {
    script = [[["hold", { file: "left" }]]];
    let runId;
    for await (const event of eventsOf(await server.send("/api/runs", { body: { input: "go", stream: true } }))) {
      runId = event.runId;
      if (event.type === "tool.started") break;
    }
    write(folder, { left: "" });
    expect((await server.ended(runId)).status).toBe("completed");
  });
});

describe("outputSchema", () => {
  const outputSchema = { type: "object", properties: { total: { type: "integer" } }, required: ["total"] };

  test("an answer that does not fit is sent back with the reason", async () => {
    script = ["Twelve.", '{"total":"twelve"}', 'Here:\n```json\n{"total":12}\n```'];
    expect(await server.run("count", { outputSchema })).toMatchObject({ status: "completed", data: { total: 12 } });
    expect(lastSent()).toContain("total");
  });

  test("the run fails if it never fits", async () => {
    script = ["{}", "{}", "{}"];
    const run = await server.run("count", { outputSchema });
    expect([run.status, run.error.code, run.data, script]).toEqual(["failed", "invalid-output", undefined, []]);
  });

  test.each([null, false, 0, ""])("%j is data too", async (value) => {
    script = [JSON.stringify(value)];
    expect((await server.run("count", { outputSchema: {} })).data).toBe(value);
  });

  test.each([
    { type: "text" },
    { required: "total" },
    { pattern: "(" },
    { $ref: "#/$defs/none" },
    { properties: { total: "integer" } },
    { properties: 5 },
    { anyOf: [] },
    "object",
  ])("%j is refused before the model is asked", async (schema) => {
    const before = model.requests.length;
    const { status } = await server.api("/api/runs", { body: { input: "count", outputSchema: schema } });
    expect([status, model.requests.length]).toEqual([400, before]);
  });

  test("a Standard Schema refines and transforms", async () => {
    const { loadAgent } = await import(path.join(REPOSITORY, "dist/lib/index.mjs"));
    const agent = await loadAgent((await buildShop("", model)).folder);
    cleanUp(() => agent.close());
    const even = z.number().refine((number) => number % 2 === 0, "must be even");
    script = ['{"total":3}', '{"total":4}'];
    const { data } = await agent.run("count", { outputSchema: z.object({ total: even.transform(String) }) });
    expect(data).toEqual({ total: "4" });
    expect(lastSent()).toContain('"total": must be even');
    await expect(agent.run("count", { outputSchema: z.date() })).rejects.toMatchObject({ code: "invalid-request" });
  });
});
