import { once } from "node:events";
import { beforeAll, describe, expect, test } from "vitest";
import { ONE_OF_EACH, PROVIDERS, SIGNATURE } from "./formats.mjs";
import { agentOn, call, keyOf, raw, refusal, streamed } from "./harness.mjs";

const NOW = { "retry-after": "0" };
const unfinished = (format) => format.write({ text: "Half an ans" }).slice(0, -1);

describe.each(ONE_OF_EACH)("%s", (provider) => {
  const { format, key } = PROVIDERS[provider];
  let model;
  beforeAll(async () => {
    model = await agentOn(provider, { limits: { retries: 1, steps: 3 } });
  });

  test("streams text and reasoning, runs the calls of a step, and adds up usage", async () => {
    const calls = [call("add", '{"a":1,"b":2}'), call("ping")];
    const turn = await model.ask([{ thought: "Hmm.", text: "Let me see. ", calls }, "Drei 🎉"]);
    expect(turn).toMatchObject({
      status: "completed",
      output: "Drei 🎉",
      usage: { inputTokens: 20, outputTokens: 10 },
    });
    expect(streamed(turn.events, "text.delta")).toBe("Let me see. Drei 🎉");
    expect(streamed(turn.events, "reasoning.delta")).toBe("Hmm.");
    expect(turn.last.calls).toEqual(calls.map(({ id, name, json }) => ({ id, name, input: JSON.parse(json) })));
    expect(turn.last.results).toEqual([
      { id: "add00001", text: "3" },
      { id: "ping00001", text: "pong" },
    ]);
    expect(turn.last.text).toContain("Use the tools.");
    if (key) expect(Object.values(turn.last.headers).join()).toContain(keyOf(key));
  });

  test("reads a stream that arrives a byte at a time", async () => {
    const trickle = async (response) => {
      const bytes = Buffer.concat(format.write({ text: "Süß 🎉" }).map((piece) => Buffer.from(piece)));
      for (const byte of bytes) await new Promise((resolve) => response.write(Buffer.of(byte), resolve));
      response.end();
    };
    expect(await model.ask([trickle])).toMatchObject({ output: "Süß 🎉", retries: 0 });
  });

  test("takes absent arguments as none, and applies defaults", async () => {
    const { toolCalls } = await model.ask([{ calls: [call("ping", ""), call("add", '{"a":1}')] }, "Done"]);
    expect(toolCalls).toMatchObject([{ arguments: {}, result: "pong" }, { result: 11 }]);
  });

  test("decodes an array that came as a string, but never a string", async () => {
    const { toolCalls } = await model.ask([{ calls: [call("echo", '{"items":"[1,2]","text":"[1,2]"}')] }, "Done"]);
    expect(toolCalls[0].result).toEqual({ items: [1, 2], text: "[1,2]" });
  });

  // The last two become numbers that end in zeros, which look exact.
  test.each(["1234567890123456789", "1234567890123000001", "1000000000000000001"])(
    "never rounds the id %s",
    async (id) => {
      const asNumber = ["id", "count", "text"].map((name) => call("echo", `{"${name}":${id}}`, `${name}1`));
      const { toolCalls, last } = await model.ask([{ calls: [...asNumber, call("echo", `{"id":"${id}"}`)] }, "Done"]);
      expect(toolCalls.map(({ status }) => status)).toEqual(["error", "error", "error", "ok"]);
      expect(toolCalls[3].result).toEqual({ id });
      expect(last.results[0].text).toContain("send it as a string");
      expect(last.text).not.toContain(String(Number(id)));
    },
  );

  test("replaces ids that are empty or used twice", async () => {
    const adding = (a, id) => call("add", `{"a":${a}}`, id);
    const steps = [{ calls: [adding(1, ""), adding(2, "same"), adding(3, "same")] }, { calls: [adding(4, "same")] }];
    const { last } = await model.ask([...steps, "Done"]);
    const ids = last.calls.map(({ id }) => id);
    expect(new Set(ids.filter(Boolean)).size).toBe(4);
    expect(last.results).toEqual(ids.map((id, index) => ({ id, text: String(11 + index) })));
  });

  test("keeps the history valid after a call with a made-up name", async () => {
    const { last, output } = await model.ask([{ calls: [call("multi_tool_use.parallel", "{}", "a1")] }, "Sorry"]);
    expect(output).toBe("Sorry");
    expect(last.calls[0].name).toMatch(/^[\w-]{1,64}$/);
    expect(last.results[0].text).toContain("multi_tool_use.parallel");
  });

  test("fails, naming the limit, when the output limit leaves nothing", async () => {
    const { status, error } = await model.ask([{ thought: "Hmm.", isCutOff: true }]);
    expect([status, error.code]).toEqual(["failed", "output-limit"]);
    expect(error.message).toContain("maxOutputTokens");
  });

  test.skipIf(format.parsesArguments).each([
    ['{"text":"unfini', true],
    ['{"text":"unfini', false],
    ["", true],
  ])("does not run a call that ends at %j (limit reported: %s)", async (json, isCutOff) => {
    const { toolCalls, last } = await model.ask([{ calls: [call("echo", json)], isCutOff }, "Sorry"]);
    expect(toolCalls).toMatchObject([{ status: "error" }]);
    expect(last.calls).toMatchObject([{ name: "echo", input: {} }]);
    expect(last.results[0].text).toContain("cut off");
  });

  test.concurrent.each([
    ["an error event", raw(...unfinished(format), format.error)],
    ["an error event before any output", raw(format.error)],
    ["an early end", raw(...unfinished(format))],
    ["a body that is no stream", raw("<html>Welcome</html>")],
    ["a closed socket", (response) => response.write(unfinished(format)[0], () => response.destroy())],
  ])("retries only the step after %s", async (_, broken) => {
    const turn = await model.ask([{ calls: [call("ping")] }, broken, "Whole"]);
    expect(turn).toMatchObject({ status: "completed", output: "Whole", retries: 1, toolCalls: [{ result: "pong" }] });
    expect(turn.requests[2].body).toEqual(turn.requests[1].body);
  });

  test.each([429, 500, 503, 529])("retries HTTP %i", async (status) => {
    expect(await model.ask([refusal(status, undefined, NOW), "Now"])).toMatchObject({ output: "Now", retries: 1 });
  });

  test.each([
    [429, "model-rate-limited", 2],
    [529, "model-unavailable", 2],
    [400, "model-rejected", 1],
    [402, "model-quota", 1],
    [404, "model-not-found", 1],
  ])("gives up on HTTP %i with %s and the provider's words", async (status, code, attempts) => {
    const reply = refusal(status, { error: { message: "Their own words." } }, NOW);
    const { error, requests } = await model.ask([reply, reply, reply]);
    expect(error).toEqual({ code, message: expect.stringContaining(`Their own words. (HTTP ${status})`) });
    expect(requests).toHaveLength(attempts);
  });

  test("fails at once on 401, naming the key's variable and hiding the key", async () => {
    const { error, requests } = await model.ask([refusal(401, { error: { message: `Bad key ${key && keyOf(key)}` } })]);
    expect(error).toEqual({ code: "model-auth", message: expect.stringContaining(key ?? "apiKeyEnv") });
    expect(error.message).not.toContain("test-key");
    expect(requests).toHaveLength(1);
  });

  test("drops the connection when cancelled, and keeps what was said", async () => {
    let closed;
    const { message } = model.script([
      (response) => {
        closed = once(response, "close");
        for (const piece of unfinished(format)) response.write(piece);
      },
    ]);
    let result;
    for await (const event of model.agent.stream(message)) {
      if (event.text?.endsWith("ans")) await model.agent.cancel(event.runId);
      result = event.result;
    }
    await closed;
    expect(result.status).toBe("cancelled");
    const next = await model.ask(["Again"], { sessionId: result.sessionId });
    expect(next.last.text).toContain("Half an ans");
  });

  test("asks for a closing answer at the step limit, with every result in view", async () => {
    const steps = [1, 2, 3].map((a) => ({ calls: [call("add", `{"a":${a}}`, `id${a}`)] }));
    const turn = await model.ask([...steps, { text: "So far", calls: [call("ping")] }]);
    expect(turn).toMatchObject({ status: "completed", output: "So far", error: { code: "step-limit" } });
    expect(turn.toolCalls).toHaveLength(3);
    expect(turn.last.results.map(({ text }) => text)).toEqual(["11", "12", "13"]);
    if (provider === "ollama") expect(turn.last.schemas).toEqual({});
    else if (provider !== "bedrock") expect(turn.last.text).toMatch(/"(tool_choice|type|mode)":"none"/i);
  });

  test("shows images, inlines text files, and names what the model cannot read", async () => {
    const file = (name, mediaType, text) => ({ name, mediaType, data: Buffer.from(text) });
    const pdf = file("a.pdf", "application/pdf", "%PDF-1.7");
    const files = [
      file("a.png", "image/png", "pixels"),
      pdf,
      file("a.txt", "text/plain", "Dear Ada"),
      file("a.zip", "application/zip", "zipped"),
    ];
    const { last, status } = await model.ask(["Seen"], { files });
    expect(status).toBe("completed");
    expect(last.text.includes(btoa("pixels"))).toBe(provider !== "deepseek");
    expect(last.text.includes(btoa("%PDF-1.7"))).toBe(!["deepseek", "ollama", "xai"].includes(provider));
    expect(last.text).toContain("Dear Ada");
    expect(last.text).toContain("a.zip");
    expect(last.text).not.toContain(btoa("zipped"));
  });

  test("replays reasoning unchanged, also after a restart", async () => {
    const first = await model.ask([{ thought: "Private thought.", calls: [call("ping")] }, "Done"]);
    await model.restart();
    const second = await model.ask(["Again"], { sessionId: first.sessionId });
    for (const { text } of [first.last, second.last]) {
      expect(text).toContain("Private thought.");
      if (provider !== "deepseek" && provider !== "ollama") expect(text).toContain(SIGNATURE);
    }
  });
});

describe("silence", () => {
  test.concurrent.each(ONE_OF_EACH)("%s times out before the headers and within the stream", async (provider) => {
    const model = await agentOn(
      provider,
      { limits: { retries: 0, modelTimeout: "200ms" } },
      { files: { "tools/tools.ts": undefined } },
    );
    const stall = (response, format) => response.write(unfinished(format)[0]);
    for (const { error } of await Promise.all([model.ask([() => {}]), model.ask([stall])])) {
      expect(error).toEqual({ code: "model-unavailable", message: expect.stringContaining("limits.modelTimeout") });
    }
  });
});
