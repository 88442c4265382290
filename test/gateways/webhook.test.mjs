import { beforeAll, describe, expect, test } from "vitest";
import { testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, runNode, until } from "../support/process.mjs";
import { linesOf } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import {
  buildDesk,
  codeIn,
  deskModel,
  hook,
  nowInSeconds,
  platformApi,
  repliesTo,
  saying,
  signature,
  WEBHOOK_SECRET,
} from "./desk.mjs";

let [model, api, folder, server, texts, heard] = [];
const say = (sender, text, thread, gateway = "open") => hook(server, gateway, { sender, text, thread });
const promptsWith = (words) => model.requests.filter(({ messages }) => `${messages.at(-1).content}`.includes(words));

beforeAll(async () => {
  [model, api] = await Promise.all([deskModel(), platformApi()]);
  ({ texts, heard } = repliesTo(api));
  const gateway = (rest) => `platform: webhook\nreplyUrl: ${api.url}\n${rest}\n`;
  folder = await buildDesk(model, {
    "gateways/open.yaml": gateway("allow: anyone\nroles: { finance: [fay] }"),
    "gateways/Closed.YML": `\ufeff${gateway("allow: [ada]").replaceAll("\n", "\r\n")}`,
    ...Object.fromEntries(
      ["steer", "interrupt", "decline"].map((name) => [
        `gateways/${name}.yaml`,
        gateway(`allow: anyone\nwhenBusy: ${name}`),
      ]),
    ),
  });
  server = await serve(folder, { WEBHOOK_SECRET });
});

describe("coming in", () => {
  test("a thread is a session, and the reply is signed", async () => {
    expect((await say("ada", "first")).status).toBe(200);
    await say("ada", "second");
    await heard("ada", /second/);
    expect(texts("ada")).toEqual(["You said: first", "You said: second"]);
    expect(promptsWith("second")[0].messages).toHaveLength(4);
    const { headers, raw } = await api.got(/You said: first/);
    expect(headers["webhook-signature"]).toBe(signature(headers["webhook-id"], headers["webhook-timestamp"], raw));
  });

  test("a body that would fill the heap is refused before any platform reads it", async () => {
    const response = await fetch(`${server.url}/gateways/open`, { method: "POST", body: "[".repeat(100_000) });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("nested more than 64")]);
  });

  test("a repeated delivery gives one run and one reply", async () => {
    const deliver = () => hook(server, "open", { sender: "twice", text: "only once" }, { id: "same" });
    await Promise.all([deliver(), deliver(), deliver()]);
    await heard("twice", /only once/);
    expect((await deliver()).status).toBe(200);
    await say("twice", "the end");
    await heard("twice", /the end/);
    expect(texts("twice")).toHaveLength(2);
    expect(promptsWith("only once")).toHaveLength(1);
  });

  test("bad requests are refused with their cause, and unlisted senders are ignored", async () => {
    const message = { sender: "ada", thread: "bad", text: "never" };
    const refusals = await Promise.all([
      hook(server, "closed", message, { headers: { "webhook-signature": signature("a", 1, "b") } }),
      hook(server, "closed", message, { timestamp: nowInSeconds() - 400 }),
      hook(server, "closed", { ...message, txet: "" }),
      hook(server, "closed", { ...message, text: " " }),
      hook(server, "nowhere", message),
      server.api("/gateways/closed"),
    ]);
    expect(refusals.map(({ status }) => status)).toEqual([401, 401, 400, 400, 404, 401]);
    expect(refusals[1].text).toMatch(/webhook-timestamp must be within 300/);
    expect((await say("eve", "never", "bad", "closed")).status).toBe(200);
    await say("ada", "fine", "bad", "closed");
    await heard("bad", /fine/);
    expect(promptsWith("never")).toEqual([]);
  });

  test("a request that a proxy forwards is taken, though the API refuses it", async () => {
    const headers = { "x-forwarded-for": "192.0.2.1" };
    expect((await hook(server, "open", { sender: "far", text: "hi" }, { headers })).status).toBe(200);
    expect((await server.api("/api/sessions", { headers })).status).toBe(403);
  });

  test("files come in and go out", async () => {
    const files = [{ name: "a.txt", mediaType: "text/plain", data: btoa("inside the file") }];
    await hook(server, "open", { sender: "filer", text: "read", files });
    await heard("filer", /inside the file/);
    await say("filer", calling(["report"]));
    expect((await api.got(/r\.txt/)).body.files[0].data).toBe(btoa("figures"));
  });

  testOnce("no server starts without the secret, but dev and a one-shot command need none", async () => {
    for (const env of [{}, { WEBHOOK_SECRET: "" }]) {
      const { code, stderr } = await runNode([".build/app/app.mjs"], { cwd: folder, env: { PORT: "0", ...env } });
      expect([code, stderr]).toEqual([1, expect.stringMatching(/WEBHOOK_SECRET is .* gateways\//)]);
    }
    const inDev = await serve(folder, { AGENTFOLD_DEV: "1", AGENTFOLD_DATA: `${folder}/.dev` });
    expect(inDev.app.stderr).toContain("gateways/open.yaml is left off. To start it, set WEBHOOK_SECRET");
    expect((await hook(inDev, "open", { sender: "ada", text: "never" })).status).toBe(404);
    await inDev.kill();
    expect((await cli(folder, ["doctor"])).stdout).toMatch(/WEBHOOK_SECRET is not set, and gateways/);
    expect((await cli(folder, ["invoke", "alone"])).stdout).toContain("You said: alone");
  });
});

describe("a thread with several senders", () => {
  test("each acts with their own roles, and hears only those who have them all", async () => {
    await say("bob", "bob's remark", "room");
    await say("fay", "fay's remark", "room");
    await heard("room", /bob's remark/);
    await heard("room", /fay's remark/);
    await say("fay", calling(["whoami"]), "room");
    await heard("room", /^fay:finance$/);
    expect(JSON.stringify(promptsWith("fay:finance").at(-1))).not.toContain("bob's remark");
    await say("bob", "and now?", "room");
    await heard("room", /and now\?/);
    const { messages } = promptsWith("and now?")[0];
    expect(JSON.stringify(messages)).toContain("fay's remark");
    expect(messages.some(({ role }) => role === "tool")).toBe(false);
  });

  test("commands work, but those that show other sessions only in private", async () => {
    for (const text of ["a secret plan", "/new", "afresh", "/sessions"]) await say("cy", text);
    await heard("cy", /1\. a secret plan/);
    expect(promptsWith("afresh")[0].messages).toHaveLength(2);
    await say("cy", "/resume 1");
    await heard("cy", /Resumed/);
    await say("cy", "back again");
    await heard("cy", /back again/);
    expect(JSON.stringify(promptsWith("back again"))).toContain("a secret plan");
    await say("cy", "/sessions", "hall");
    await say("cy", "/hlep", "hall");
    await heard("hall", /no command \/hlep/);
    expect(texts("hall")[0]).toMatch(/only in a private chat/);
  });
});

describe("waiting", () => {
  test("an approver gets the arguments in private, and nobody else decides", async () => {
    await say("dan", calling(["refund", { account: "DE-hidden" }]), "shop");
    const code = codeIn(await heard("fay", /DE-hidden/));
    await heard("shop", /waiting for approval/);
    await say("dan", `approve ${code}`, "shop");
    await heard("shop", /Someone else has to decide/);
    await say("eve", `approve ${code}`, "shop");
    await heard("shop", /may not decide/);
    await say("fay", `approve ${code} but only half`);
    await heard("fay", /send only/);
    await say("fay", "approve 100234");
    await heard("fay", /no request 100234/);
    // Whoever has nothing to decide may mean an order.
    await say("eve", "approve 100234");
    await heard("eve", /You said: approve 100234/);
    expect(linesOf(folder, "refunds.txt")).toEqual([]);
    await say("fay", `Approve ${code}`);
    await heard("shop", /^refunded$/);
    await say("fay", `reject ${code}`);
    await heard("fay", /has been decided/);
    expect(linesOf(folder, "refunds.txt")).toEqual(["DE-hidden"]);
    expect([...texts("shop"), ...texts("dan")].join()).not.toContain("DE-hidden");
  });

  test("a decision over the API reaches the thread, and a message meanwhile queues", async () => {
    await say("gil", calling(["cancel", { order: "A-77" }]));
    await heard("gil", /A-77/);
    await say("gil", "meanwhile");
    await heard("gil", /once the open request is settled/);
    const { id } = (await server.api("/api/approvals")).body.approvals.find(({ requester }) => requester.id === "gil");
    await server.api(`/api/approvals/${id}`, { body: { decision: "approve" } });
    await heard("gil", /You said: meanwhile/);
    expect(texts("gil").slice(2)).toEqual(["cancelled 4", "You said: meanwhile"]);
  });

  test("a command that changes the session says that it waits, and /new leaves a question behind", async () => {
    await say("jo", calling(["ask_user", { question: "Which day?" }]));
    await heard("jo", /Which day/);
    for (const text of ["/compact", "/new", "something else"]) await say("jo", text);
    await heard("jo", /You said: something else/);
    expect(texts("jo").filter((text) => /once the open request/.test(text))).toHaveLength(1);
  });

  test("what is private to a sender does not go to a thread of the same name", async () => {
    await say("42", calling(["cancel", { order: "C-private" }]), "42");
    expect((await api.got(/C-private/)).body.thread).toBe("@42");
    expect((await say("eve", "never", "@42")).status).toBe(400);
  });

  test("only the one who was asked answers a question", async () => {
    await say("hal", calling(["ask_user", { question: "Which colour?", options: ["Red", "Blue"] }]), "paint");
    await heard("paint", /Which colour\?\s+1\. Red\s+2\. Blue/);
    await say("eve", "1", "paint");
    await heard("paint", /You said: .*1$/s);
    await say("hal", "2", "paint");
    await heard("paint", /^Blue$/);
  });
});

test("/start gives the commands, among them the gateway's own", async () => {
  await say("newcomer", "/start");
  expect(await heard("newcomer", /./)).toMatch(/\/new.*\/stop/s);
});

describe("a message during a run", () => {
  test.each([
    ["open", ["Thinking about open", "You said: more"]],
    ["steer", ["You said: more"]],
    ["interrupt", ["You said: more"]],
    ["decline", [expect.stringMatching(/still working/), "Thinking about decline"]],
  ])("%s", async (gateway, expected) => {
    const sender = `busy-${gateway}`;
    await say(sender, `hold ${gateway}`, undefined, gateway);
    await model.holding(gateway);
    await say(sender, "more", undefined, gateway);
    // A thread's messages are handled in order, so this refusal follows the handling of the one before.
    await say(sender, "/hlep", undefined, gateway);
    await heard(sender, /hlep/);
    if (gateway !== "interrupt") model.release(gateway);
    await until("the replies", () => texts(sender).length > expected.length);
    expect(texts(sender).filter((text) => !text.includes("hlep"))).toEqual(expected);
  });

  test("/stop cancels it", async () => {
    await say("ivy", "hold ivy");
    await model.holding("ivy");
    await say("ivy", "/stop");
    await say("ivy", "next");
    await heard("ivy", /next/);
    expect(texts("ivy")).toEqual(["Stopped.", "You said: next"]);
  });
});

describe("going out", () => {
  test("mentions of everyone are inert", async () => {
    await say("loud", saying("@everyone @here <!channel> <@&12> a@here.example"));
    expect(await heard("loud", /everyone/)).toBe(
      "@\u200beveryone @\u200bhere <\u200b!channel> <\u200b@&12> a@here.example",
    );
  });

  test("a failed send is repeated under its id, in order, and no sooner than Retry-After", async () => {
    const failures = [{ status: 500 }, { status: 429, headers: { "retry-after": "1" } }];
    api.respond = ({ body }) =>
      (body.text === "You said: refuse" ? { status: 400 } : body.thread === "@slow" && failures.shift()) || {};
    for (const text of ["one", "refuse", "two"]) await say("slow", text);
    await heard("slow", /two/);
    expect(texts("slow")).toEqual(["You said: one", "You said: two"]);
    const sent = await api.got(/You said: one/);
    expect(api.refused.map(({ headers }) => headers["webhook-id"] === sent.headers["webhook-id"])).toEqual([
      true,
      true,
      false,
    ]);
    expect(sent.at - api.refused[1].at).toBeGreaterThanOrEqual(1000);
  });

  test("a deleted user's unsent reply is dropped, and the thread's next one goes out", async () => {
    api.respond = ({ body }) => (body.text === "You said: stuck" ? { status: 503 } : {});
    await say("leaver", "stuck", "lobby");
    await until("a refusal", () => api.refused.some(({ body }) => body.thread === "lobby"));
    await say("stayer", "behind it", "lobby");
    const owner = encodeURIComponent("gateway.open//leaver");
    expect((await server.api(`/api/users?owner=${owner}`, { method: "DELETE" })).status).toBe(204);
    await heard("lobby", /behind it/);
    expect(texts("lobby")).toHaveLength(1);
  });
});
