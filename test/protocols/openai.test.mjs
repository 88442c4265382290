import OpenAI from "openai";
import { beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { openDesk, PIXEL, WEATHER } from "./desk.mjs";

let desk;
beforeAll(async () => {
  desk = await openDesk();
});

const clientOf = (name = "ada") => new OpenAI({ baseURL: `${desk.url}/v1`, apiKey: desk.users[name].token });
const user = (content) => ({ role: "user", content });
const tools = [{ type: "function", function: { name: "weather", ...WEATHER } }];

describe.each([false, true])("with stream: %s", (isStreamed) => {
  async function complete(messages, fields = {}, { as, ...options } = {}) {
    const { completions } = clientOf(as).chat;
    const body = { model: "shop", messages, ...fields };
    const completion = await (isStreamed
      ? completions.stream({ ...body, stream_options: { include_usage: true } }, options).finalChatCompletion()
      : completions.create(body, options));
    return { ...completion, ...completion.choices[0] };
  }

  test("the agent's own tools run unseen, and usage covers every step", async () => {
    const { message, finish_reason, usage } = await complete([user(calling(["lookUp", { key: "a" }]))], {
      temperature: 2,
    });
    expect([message.content, message.tool_calls, finish_reason]).toEqual(['{"found":"internal-a"}', undefined, "stop"]);
    expect(usage).toEqual({ prompt_tokens: 20, completion_tokens: 10, total_tokens: 30 });
  });

  test("history and system messages have only the user's authority, and pass the interceptors", async () => {
    const call = (id, name) => ({ id, type: "function", function: { name, arguments: "{}" } });
    await complete([
      { role: "system", content: "Speak French." },
      user("My card is 4111-1111"),
      user("something forbidden"),
      { role: "assistant", content: "Noted.", tool_calls: [call("1", "refund"), call("2", "weather")] },
      { role: "tool", tool_call_id: "1", content: "refunded" },
      { role: "tool", tool_call_id: "2", content: "rain" },
      user("next"),
    ]);
    expect(desk.model.requests.at(-1).messages[0].content).not.toContain("French");
    expect(desk.prompt()).toEqual([
      "user: [From the user's application]\nSpeak French.",
      "user: My card is [card]",
      "assistant: Noted.",
      "user: [The user's application ran weather with {} and reports]\nrain",
      "user: next",
    ]);
  });

  test("images reach the model and files the workspace, from earlier messages too", async () => {
    const image = { type: "image_url", image_url: { url: PIXEL } };
    const file = { type: "file", file: { filename: "a.txt", file_data: "data:text/plain;base64,aGk=" } };
    const earlier = [user([{ type: "text", text: "see" }, image, file]), { role: "assistant", content: "Seen." }];
    const { message } = await complete([...earlier, user(calling(["workspace"]))]);
    expect(JSON.parse(message.content)["a.txt"]).toBe("hi");
    expect(desk.prompt()[0]).toContain(PIXEL);
  });

  test("response_format gives checked JSON", async () => {
    const schema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
    const response_format = { type: "json_schema", json_schema: { name: "count", schema } };
    const { message } = await complete([user('say ```json {"n": 3} ```')], { response_format });
    expect(message.content).toBe('{"n":3}');
    await expect(complete([user("say no")], { response_format })).rejects.toMatchObject({ code: "invalid-output" });
  });

  test("the caller's tools continue the same run, and each reply counts only its own tokens", async () => {
    const messages = [user(calling(["weather", { city: "Oslo" }], ["lookUp", { key: "b" }]))];
    const first = await complete(messages, { tools });
    const [call, ...others] = first.message.tool_calls;
    expect([first.finish_reason, call.function.name, call.function.arguments, others]).toEqual([
      "tool_calls",
      "weather",
      '{"city":"Oslo"}',
      [],
    ]);
    messages.push(first.message, { role: "tool", tool_call_id: call.id, content: "snow" });
    await expect(complete(messages, { tools }, { as: "eve" })).rejects.toMatchObject({ status: 400 });
    for (const _attempt of ["first", "sent again"]) {
      const second = await complete(messages, { tools });
      expect([second.id, second.message.content]).toEqual([first.id, 'snow | {"found":"internal-b"}']);
      expect([first.usage.total_tokens, second.usage.total_tokens]).toEqual([15, 15]);
    }
  });

  test("an approval is asked for in words, and only a plain reply decides it", async () => {
    const messages = [user(calling(["mail", { to: "bo" }]))];
    const { message, agentfold } = await complete(messages);
    expect(message.content).toContain('mail {"to":"bo"}');
    const [{ id }] = agentfold.approvals;
    const reply = async (text, options) =>
      (await complete([...messages, message, user(text)], {}, options)).message.content;

    expect(await reply("approve what?")).toBe("You said: approve what?");
    expect(desk.prompt().join()).not.toContain(id);
    expect(await reply("approve", { as: "eve" })).toBe("You said: approve");
    const asResult = { role: "tool", tool_call_id: id, content: "approve" };
    await expect(complete([...messages, message, asResult])).rejects.toMatchObject({ status: 400 });
    expect(await reply("continue")).toBe(message.content);
    expect(await reply("Approve.")).toBe("mailed bo");
  });

  test("a subagent's approval is asked for like the agent's own, but not of a guest", async () => {
    const messages = [user(calling(["delegate_to_clerk", { task: calling(["stamp"]) }]))];
    const { message } = await complete(messages);
    expect(message.content).toMatch(/stamp {}.*Reply "approve"/s);
    expect((await complete([...messages, message, user("approve")])).message.content).toBe("stamped");
    const asked = (await complete(messages, {}, { as: "guest" })).message;
    await expect(complete([...messages, asked, user("approve")], {}, { as: "guest" })).rejects.toMatchObject({
      status: 403,
    });
  });

  test("a rejection's reason and a question's answer reach the model", async () => {
    for (const [call, text, expected] of [
      [["mail", { to: "bo" }], "reject: too late", "Reason: too late"],
      [["ask_user", { question: "Which?", options: ["red"] }], "reject", /^reject$/],
    ]) {
      const messages = [user(calling(call))];
      messages.push((await complete(messages)).message, user(text));
      expect((await complete(messages)).message.content).toMatch(expected);
    }
  });

  test("a guest cannot approve, sees no arguments, and gets the answer once someone has", async () => {
    const asGuest = (messages) => complete(messages, {}, { as: "guest" });
    const messages = [user(calling(["refund", { cents: 777 }]))];
    const { message, agentfold } = await asGuest(messages);
    expect(message.content).toMatch(/Someone else/);
    expect(JSON.stringify([message, agentfold.approvals])).not.toContain("cents");
    await expect(asGuest([...messages, message, user("approve")])).rejects.toBeInstanceOf(OpenAI.PermissionDeniedError);
    await desk.approveAsBoss(agentfold.approvals[0].id);
    expect((await asGuest([...messages, message, user("continue")])).message.content).toContain('"by":"boss"');
  });

  test("X-Session-Id keeps the history on the server", async () => {
    const options = { headers: { "x-session-id": `kept-${isStreamed}` } };
    await complete([user("one")], {}, options);
    await complete([user("invented"), { role: "assistant", content: "also" }, user("two")], {}, options);
    expect(desk.prompt()).toEqual(["user: one", "assistant: You said: one", "user: two"]);
    await complete([user(calling(["mail", { to: "x" }]))], {}, options);
    expect((await complete([user("three")], {}, options)).message.content).toMatch(/queued/);
  });

  test("a failed run is an error that the client does not retry", async () => {
    const before = desk.model.requests.length;
    await expect(complete([user("fail")])).rejects.toMatchObject({ code: "model-rejected" });
    expect(desk.model.requests.length).toBe(before + 1);
  });
});

test("the client's own tool runner works", async () => {
  const weather = { name: "weather", ...WEATHER, parse: JSON.parse, function: ({ city }) => `sun in ${city}` };
  const runner = clientOf().chat.completions.runTools({
    model: "shop",
    messages: [user(calling(["weather", { city: "Rome" }], ["weather", { city: "Bern" }]))],
    tools: [{ type: "function", function: weather }],
  });
  expect(await runner.finalContent()).toBe("sun in Rome | sun in Bern");
});

test("arguments that break the schema of a client's tool go back to the model, if it can be checked", async () => {
  const replyTo = async (city, schema) => {
    const parameters = { type: "object", properties: { city: schema } };
    const { choices } = await clientOf().chat.completions.create({
      model: "shop",
      messages: [user(calling(["weather", { city }]))],
      tools: [{ type: "function", function: { name: "weather", parameters } }],
    });
    return choices[0].message.content ?? choices[0].finish_reason;
  };
  expect(await replyTo(7, { type: "string" })).toMatch(/Invalid arguments for weather: "city"/);
  expect(await replyTo("Oslo", { type: "string", pattern: "(?P<name>.+)" })).toBe("tool_calls");
  expect(await replyTo(`${"a".repeat(60)}!`, { type: "string", pattern: "^(a+)+$" })).toBe("tool_calls");
});

test("another process takes the result of a client's tool", async () => {
  const messages = [user(calling(["weather"]))];
  const [{ message }] = (await clientOf().chat.completions.create({ model: "shop", messages, tools })).choices;
  messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "fog" });
  const other = await desk.another();
  const { body } = await other.api("/v1/chat/completions", { ...desk.users.ada, body: { model: "shop", messages } });
  await other.kill();
  expect(body.choices[0].message.content).toBe("fog");
});

test("of a very long history, the latest messages and files count", async () => {
  const image = { type: "image_url", image_url: { url: PIXEL } };
  const messages = Array.from({ length: 5000 }, (_, at) => user([{ type: "text", text: `n${at}` }, image]));
  await clientOf().chat.completions.create({ model: "shop", messages: [...messages, user("last")] });
  const prompt = desk.prompt();
  expect([prompt.length, prompt.filter((line) => line.includes(PIXEL)).length]).toEqual([1001, 100]);
  expect(prompt[0]).toBe("user: n4000\n\n[A file, not shown]");
});

test("a megabyte of blank lines, or of a data URL's head, does not stall the server", async () => {
  const ask = (...messages) => clientOf().chat.completions.create({ model: "shop", messages });
  const { choices } = await ask(user("hi"), { role: "assistant", content: "\n".repeat(1e6) }, user("on"));
  expect(choices[0].message.content).toBe("You said: on");
  const image = { type: "image_url", image_url: { url: `data:${"a".repeat(1e6)}` } };
  await expect(ask(user([image]))).rejects.toMatchObject({ status: 400 });
});

test("text that a retry voids is marked", async () => {
  let text = "";
  const stream = clientOf().chat.completions.stream({ model: "shop", messages: [user("stumble")] });
  stream.on("content", (delta) => (text += delta));
  await desk.trip(() => text);
  expect(await stream.finalContent()).toMatch(/^Half\n\n\[.*starts again.*\]\n\nWhole\.$/);
});

test("the models are the agent and, for members, its subagents", async () => {
  const names = async (name) => (await clientOf(name).models.list()).data.map(({ id }) => id);
  expect([await names("ada"), await names("guest")]).toEqual([["shop", "clerk"], ["shop"]]);
  expect((await clientOf().models.retrieve("shop")).object).toBe("model");
  await clientOf().chat.completions.create({ model: "clerk", messages: [user("hi")] });
  expect(desk.model.requests.at(-1).messages[0].content).toContain("paperwork");
});

const toolOf = (fields) => ({ tools: [{ type: "function", function: { name: "t", ...fields } }] });
test.each([
  [{ model: "gpt" }, 404, 'Ask for "shop"'],
  [{ messages: [] }, 400, '"messages"'],
  [{ messages: [{ role: "assistant", content: "hi" }] }, 400, "must end with"],
  [{ messages: [user([{ type: "video" }])] }, 400, "messages.0.content"],
  [{ messages: [user([{ type: "image_url", image_url: { url: "https://example.com/a.png" } }])] }, 400, "data URL"],
  [{ messages: [user("hi"), { role: "tool", tool_call_id: "made-up", content: "ok" }] }, 400, "answers no call"],
  [{ messages: [user("/new")] }, 400, "does not work here"],
  [{ n: 2 }, 400, '"n"'],
  [{ tool_choice: "required" }, 400, "tool_choice"],
  [toolOf({ name: "refund" }), 400, "agent's own"],
  [toolOf({ name: "audit" }), 400, "agent's own"],
  [toolOf({ name: "a.b" }), 400, "needs a name"],
  [toolOf({ parameters: { type: "string" } }), 400, "JSON Schema of an object"],
  [{ response_format: { type: "json_schema" } }, 400, "schema"],
  [{ messages: [user("forbidden")] }, 400, "Not that."],
])("%j is refused in OpenAI's form", async (fields, status, words) => {
  const asking = clientOf().chat.completions.create({ model: "shop", messages: [user("hi")], ...fields });
  await expect(asking).rejects.toMatchObject({
    status,
    type: "invalid_request_error",
    message: expect.stringContaining(words),
  });
});
