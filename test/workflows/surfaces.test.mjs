import { HttpAgent } from "@ag-ui/client";
import { createClient, newGuestKey } from "agentfold/client";
import { AbstractChat, DefaultChatTransport } from "ai";
import { beforeAll, describe, expect, test } from "vitest";
import { codeIn, hook, platformApi, repliesTo, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { APPROVE, CLIENTS, connect } from "../mcp-server/clients.mjs";
import { chatState } from "../protocols/chat-state.mjs";
import { prompt } from "../schedules/files.mjs";
import { cli, until } from "../support/process.mjs";
import { linesOf, write } from "../support/project.mjs";
import { collect, serve } from "../support/server.mjs";
import { buildOffice, callOf, TRIP, tokenFor } from "./office.mjs";

const AGENTFOLD_TOKEN = "the-admin-token-of-these-tests-0123456789";
let folder, server, admin, ada, adaToken, heard, texts;

beforeAll(async () => {
  const api = await platformApi();
  ({ heard, texts } = repliesTo(api));
  const gateway = (rest) => `platform: webhook\nreplyUrl: ${api.url}\nallow: anyone\n${rest}`;
  const files = {
    "gateways/desk.yaml": gateway("whenBusy: interrupt"),
    "gateways/trips.yaml": gateway("tool: plan"),
    "schedules/size.md": prompt("0 0 29 2 *", "tool: pick\ndeliver: { gateway: desk, thread: sizes }", ""),
    "mcp/office.yaml": "tools: [confirm, plan, nap]",
  };
  folder = await buildOffice(
    files,
    "expose: [pay]\nwidget: { origins: [https://shop.example], guests: { tools: [pay, confirm, lookUp] } }\n",
  );
  adaToken = await tokenFor(folder, "ada");
  server = await serve(folder, { AGENTFOLD_TOKEN, WEBHOOK_SECRET });
  [admin, ada] = [AGENTFOLD_TOKEN, adaToken].map((token) => createClient({ url: server.url, token }));
});

const approveFirst = async ({ runId, approvals }) => {
  await admin.decide(approvals[0].id, { decision: "approve" });
  return until("the next wait", async () => {
    const result = await admin.get(runId);
    return result.waits?.[0].on === "signal" && result.status === "waiting" && result;
  });
};

const guestClient = () => createClient({ url: server.url, token: newGuestKey() });

describe("over the API", () => {
  test("a member may start a workflow, which names its session, but no hidden one and no tool", async () => {
    const { sessionId, data } = await ada.run({ tool: "nap", arguments: { time: "1ms" } });
    expect([data, (await ada.session(sessionId)).title]).toEqual([{ isRested: true }, "nap"]);
    for (const tool of ["book", "lookUp", "unheardOf"])
      await expect(ada.run({ tool })).rejects.toMatchObject({ status: 403 });
    await expect(guestClient().run({ tool: "pay" })).rejects.toMatchObject({ status: 403 });
  });

  test("only an admin sees the values of steps, of hidden calls and of the calls within those", async () => {
    const started = await ada.run(callOf("pay", { invoice: "A" }));
    const { runId, sessionId } = started;
    const live = collect(ada.events(runId, { after: (await ada.session(sessionId)).runs[0].lastEventId }));
    const { waits, toolCalls } = await approveFirst(started);
    expect(waits).toEqual([{ on: "signal", key: "CLASSIFIED-15A", until: expect.any(String) }]);
    expect(toolCalls[0].toolCalls[0]).toMatchObject({ kind: "step", result: "CLASSIFIED iban" });
    const waiting = [await ada.get(runId), await ada.session(sessionId), await live];
    expect(waiting[0].waits).toEqual([{ on: "signal", until: waits[0].until }]);
    expect(waiting[0].toolCalls[0].toolCalls[1]).toMatchObject({ name: "lookUp", result: "found A" });
    await expect(ada.signal(waits[0].key)).rejects.toMatchObject({ status: 403 });
    expect(await admin.signal(waits[0].key, "booked")).toEqual({ status: "delivered", runId });
    const ended = await ada.wait(runId);
    expect(ended.output).toBe('{"receipt":"booked"}');
    const { action } = await ada.run("/export json", { sessionId });
    const shown = [
      ...[started, ...waiting, ended, await collect(ada.events(runId))],
      await ada.exportSession(sessionId, { format: "markdown" }),
      await (await ada.download(action.file.id)).text(),
      (await server.api(`/api/chat/${sessionId}/stream`, { token: adaToken })).text,
    ];
    expect(JSON.stringify(shown)).not.toContain("CLASSIFIED");
  });

  test("a guest's workflow reaches hidden tools, which their model still cannot call", async () => {
    const guest = guestClient();
    expect((await guest.run(callOf("transfer", { iban: "X" }))).output).toContain("no tool named");
    const { runId, toolCalls } = await approveFirst(await guest.run(callOf("pay", { invoice: "G" })));
    expect(toolCalls[0].toolCalls.find(({ name }) => name === "transfer").status).toBe("ok");
    const shown = [await guest.get(runId), await collect(guest.events(runId))];
    expect(JSON.stringify(shown)).not.toMatch(/CLASSIFIED|over the limit/);
    await admin.cancel(runId);
  });

  test("a guest sees a workflow's request only if they may decide it", async () => {
    const guest = guestClient();
    const [others] = (await guest.run(callOf("pay", { invoice: "B" }))).approvals;
    expect(others).toEqual({ id: others.id, tool: "pay", isForOthers: true });
    expect((await guest.run(callOf("confirm"))).approvals).toMatchObject([
      { question: "Go ahead?", arguments: { cents: 5 } },
    ]);
  });

  test("runs are listed by workflow and by wait, and the timeline has each step", async () => {
    const { runId } = await approveFirst(await ada.run({ tool: "pay", arguments: { invoice: "C" } }));
    const ids = async (query) => (await admin.runs(query)).runs.map((run) => run.runId);
    expect(await ids({ workflow: "book", waitsFor: "signal" })).toEqual([runId]);
    expect(await ids({ signal: "CLASSIFIED-15C", status: "waiting" })).toEqual([runId]);
    expect(await ids({ workflow: "p_y" })).toEqual([]);
    const { spans, waits } = await admin.timeline(runId);
    expect(spans).toMatchObject([{ kind: "workflow", name: "pay", status: "pending" }]);
    expect(spans[0].children).toMatchObject([
      { kind: "step", name: "find account", details: { result: "CLASSIFIED iban" } },
      { kind: "tool", name: "lookUp" },
      { kind: "workflow", name: "book", children: [{ name: "lookUp" }] },
      {
        kind: "wait",
        name: "approval",
        status: "ok",
        details: { question: "Pay over the limit?", decision: "approve" },
      },
      { kind: "tool", name: "transfer" },
      { kind: "wait", name: "signal", status: "pending", details: { signal: "CLASSIFIED-15C", until: waits[0].until } },
    ]);
  });

  test("a retry shows the failed step and its second try in one workflow", async () => {
    const { runId, sessionId } = await admin.run({ tool: "fragile" });
    write(folder, { "mended.txt": "mended" });
    expect((await admin.retry(runId)).data).toBe("mended");
    expect((await admin.timeline(runId)).spans).toMatchObject([
      { status: "ok", children: [{ status: "error" }, { status: "ok" }] },
    ]);
    expect(await admin.session(sessionId)).toMatchObject({
      runs: [{ runId, tool: "fragile", status: "completed" }],
      messages: [{ role: "user" }, { toolCalls: [{ result: "mended", toolCalls: [{ status: "ok" }] }] }],
    });
  });

  test("a chat client's new message queues behind a workflow, which only force ends without tidying up", async () => {
    const send = (content) =>
      server.api("/v1/chat/completions", {
        headers: { "x-session-id": "sleepy" },
        body: { model: name, messages: [{ role: "user", content }] },
      });
    const { name } = await admin.info();
    const first = await send(callOf("nap", { time: "9d" }));
    expect(first.text).toContain("The run waits until");
    expect((await send("Wake up")).text).toContain("Your message is queued");
    expect((await admin.cancel(first.headers.get("x-run-id"), { force: true })).status).toBe("cancelled");
    expect(linesOf(folder, "up.txt")).not.toContain("9d");
  });

  test("the playground starts a stored run, whose approval is asked", async () => {
    const { runId } = await admin.tryTool("confirm", { arguments: {} });
    expect((await admin.wait(runId)).approvals).toMatchObject([{ question: "Go ahead?" }]);
  });
});

describe("a form is answered", () => {
  const headers = () => ({ authorization: `Bearer ${adaToken}` });

  test("by the AI SDK's chat, with a tool's output", async () => {
    const transport = new DefaultChatTransport({ api: `${server.url}/api/chat`, headers });
    const chat = new (class extends AbstractChat {})({ state: chatState([]), transport });
    await chat.sendMessage({ text: callOf("plan") });
    const { toolCallId, input } = chat.lastMessage.parts.findLast((part) => part.input?.question);
    expect(input.answerSchema.required).toEqual(["city", "nights", "seat"]);
    await chat.addToolOutput({ tool: "plan", toolCallId, output: TRIP });
    await chat.sendMessage();
    expect([chat.error, JSON.parse(chat.lastMessage.parts.at(-1).text)]).toEqual([undefined, TRIP]);
  });

  test("by AG-UI's client, as an interrupt", async () => {
    const thread = new HttpAgent({ url: `${server.url}/ag-ui`, headers: headers() });
    thread.addMessage({ id: "first", role: "user", content: callOf("plan") });
    await thread.runAgent();
    const [{ id, responseSchema }] = thread.pendingInterrupts;
    expect(responseSchema.properties.answer.required).toEqual(["city", "nights", "seat"]);
    await thread.runAgent({ resume: [{ interruptId: id, status: "resolved", payload: { answer: TRIP } }] });
    expect(JSON.parse(thread.messages.at(-1).content)).toEqual(TRIP);
  });

  test("on the command line, which also signals a run that the server carries on", async () => {
    const { runId } = await ada.run({ tool: "parcel" });
    const signal = async (key) => (await cli(folder, ["signal", key, "--run", runId, "--json"])).json;
    expect(await signal("label")).toEqual({ status: "kept" });
    expect(await signal("parcel")).toEqual({ status: "delivered", runId });
    const { id } = await until("the question", async () => (await ada.get(runId)).approvals[0]);
    expect(await cli(folder, ["approvals", "answer", id, "perhaps"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("does not fit"),
    });
    expect((await cli(folder, ["approvals", "answer", id, "No"])).stdout).toContain("kept");
  });
});

describe("on a gateway", () => {
  const say = (sender, text, gateway = "desk") => hook(server, gateway, { sender, text });

  test("a request shows its question and details, and a form is answered in lines", async () => {
    await say("bo", callOf("confirm"));
    const request = await heard("bo", /Go ahead\?.*"cents": 5/s);
    await say("bo", `approve ${codeIn(request)}`);
    await heard("bo", /^confirmed$/);
    await say("bo", callOf("plan"));
    await heard("bo", /Where do you want.*seat: aisle \/ window/s);
    await say("bo", "city: Oslo\nnights: many\nseat: window");
    await heard("bo", /does not fit.*nights/);
    await say("bo", "city: Oslo\nnights: 2\nseat: window");
    expect(JSON.parse(await heard("bo", /^{"city/))).toEqual(TRIP);
  });

  test("a guest who may not decide is not shown the question, even of an exposed workflow", async () => {
    await hook(server, "desk", { sender: "cy", thread: "room", text: callOf("pay", { invoice: "D" }) });
    await heard("room", /waiting for approval/);
    expect(texts("room").join()).not.toContain("over the limit");
  });

  test("a new message does not interrupt a workflow", async () => {
    await say("di", callOf("nap", { time: "700ms" }));
    await until(
      "the workflow to start",
      async () => (await admin.runs({ workflow: "nap", waitsFor: "time" })).runs.length,
    );
    await say("di", "Hello");
    await heard("di", /You said: Hello/);
    expect(texts("di")[0]).toBe('{"isRested":true}');
  });

  test("a thread is told once of long waits, and is asked what comes after them", async () => {
    await say("gus", callOf("parcel"));
    await heard("gus", /This takes a while/);
    await admin.signal("parcel");
    await until("the next wait", async () => (await admin.runs({ signal: "label" })).runs.length);
    await admin.signal("label");
    await heard("gus", /Send it\?.*1\. yes/s);
    await say("gus", "1");
    await heard("gus", /^sent$/);
    expect(texts("gus")).toHaveLength(3);
  });

  test("a background workflow asks in the thread, and its outcome follows", async () => {
    await say("ed", callOf("survey"));
    await heard("ed", /What do you like/);
    await say("ed", "tea");
    await heard("ed", /^They like tea$/);
  });

  test("the question of a webhook's or a schedule's workflow can be answered", async () => {
    await hook(server, "trips", { sender: "fay" });
    await say("fay", `answer ${codeIn(await heard("fay", /Start your reply/))} ${JSON.stringify(TRIP)}`, "trips");
    await heard("fay", /"city": "Oslo"/);
    await admin.runSchedule("size");
    await heard("sizes", /Which size.*2\. large/s);
    const { id } = (await admin.approvals()).approvals.find(({ tool }) => tool === "pick");
    await admin.decide(id, { decision: "approve", answer: "large" });
    await heard("sizes", /^large$/);
  });
});

test.each(CLIENTS)("over MCP, %s is asked in forms, and comes back for a run that waits", async (kind) => {
  const peer = await connect(kind, { url: `${server.url}/mcp/office`, token: adaToken });
  peer.answers.push({ action: "accept", content: TRIP });
  expect((await peer.call("plan")).structuredContent).toEqual(TRIP);
  const { content, isError } = await peer.call("confirm");
  expect([isError, content[0].text, peer.asked.at(-1)]).toEqual([
    undefined,
    expect.stringContaining("waits for approval"),
    expect.stringContaining("Go ahead?"),
  ]);
  peer.answers.push(APPROVE);
  expect(await peer.text("workflow_result", { runId: JSON.parse(content[1].text).runId })).toBe("confirmed");
  expect((await peer.call("nap", { time: "300ms" })).structuredContent).toEqual({ isRested: true });
  expect(await peer.text("nap", { time: "9d" })).toContain("waits until");
});
