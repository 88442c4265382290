// Gateways together with subagents, schedules and questions, on a platform that has buttons, drafts and a feed.
import { beforeAll, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { linesOf } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, deskModel, platformApi, repliesTo } from "./desk.mjs";

const CHAT = `export default ({ url }) => {
  const call = async (path, body) => {
    const response = await fetch(url + path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
    if (!response.ok) throw Object.assign(new Error("Slow down."), { retryAfter: 600 });
    return response.json();
  };
  return {
    maxButtons: 3,
    receive: async (request) => ({ messages: [await request.json()] }),
    async listen(accept) {
      await accept(await call("/feed", {}));
    },
    privateThread: async (id) => "@" + id,
    send: async (message) => (await call("/send", message), message.id),
    edit: (sentId, message) => call("/edit", message),
  };
};`;

const CLERK = `import { appendFileSync } from "node:fs";
/** Pay out.\n * @AITool\n * @approvers finance */
export function pay(account: string) { appendFileSync("paid.txt", account + "\\n"); return "paid"; }`;

const scheduled = (prompt) => `---\ncron: "0 0 29 2 *"\ndeliver: { gateway: chat, thread: board }\n---\n${prompt}`;

let [model, api, folder, server, texts, heard] = [];
let count = 0;
const messageOf = (id, thread, text) => ({
  id: `${++count}`,
  sender: { id },
  thread,
  text,
  isPrivate: thread === `@${id}`,
});
const say = (...parts) => server.api("/gateways/chat", { body: messageOf(...parts) });
const delegating = (task) => calling(["delegate_to_clerk", { task }]);

/** The buttons that follow the message with these words. */
async function buttonsAfter(thread, words) {
  const after = api.calls.indexOf(await api.got(new RegExp(`"thread":"${thread}".*${words}`)));
  const next = () => api.calls.slice(after).find(({ body }) => body.thread === thread && body.buttons);
  return (await until("buttons", next)).body.buttons.map(({ value }) => value);
}

beforeAll(async () => {
  const flood = Array.from({ length: 30 }, () => messageOf("loud", "@loud", "/hlep"));
  const feed = [[...flood, messageOf("quiet", "@quiet", "after the flood")]];
  const respond = ({ url, body }) => {
    if (url === "/feed") return feed.shift() ?? [];
    return body.text === "Thinking" && body.thread === "@limited" ? { status: 429 } : {};
  };
  [model, api] = await Promise.all([deskModel(), platformApi(respond)]);
  ({ texts, heard } = repliesTo(api));
  const files = {
    "gateways/chat.ts": CHAT,
    "gateways/chat.yaml": `allow: anyone\nroles: { finance: [fay] }\noptions: { url: "${api.url}" }`,
    "subagents/clerk/Agent.yaml": "description: Pays.\ninstructions: Pay.\ntools: [ask_user]",
    "subagents/clerk/tools/pay.ts": CLERK,
    "schedules/refund.md": scheduled(
      calling(["refund", { account: "DE-scheduled" }], ["ask_user", { question: "Sure?" }]),
    ),
  };
  folder = await buildDesk(model, files, "limits: { guestRequestsPerMinute: 10 }");
  server = await serve(folder);
});

test("a sender over the limit in a feed is told so, and holds up nobody else", async () => {
  await Promise.all([heard("quiet", /after the flood/), heard("loud", /too fast/)]);
});

test("a subagent's question is asked in the thread, and a button answers it", async () => {
  await say("ada", "hall", delegating(calling(["ask_user", { question: "Which bank?", options: ["North", "South"] }])));
  const [, south] = await buttonsAfter("hall", "Which bank");
  await say("eve", "hall", south);
  await heard("hall", /may not decide/);
  await say("ada", "hall", south);
  await heard("hall", /^South$/);
});

test("a schedule's run waits for an approver, and its answer is delivered once", async () => {
  await server.api("/api/schedules/refund/run", { method: "POST" });
  const [approve] = await buttonsAfter("@fay", "DE-scheduled");
  await say("fay", "@fay", approve);
  await heard("board", /^refunded/);
  expect(texts("board")).toEqual([
    expect.stringMatching(/waiting for approval/),
    expect.stringMatching(/nobody can answer/),
  ]);
  const history = async () => (await server.api("/api/schedules/refund/history")).body.firings;
  await until("the history", async () => (await history())[0].status === "completed");
  expect(linesOf(folder, "refunds.txt")).toEqual(["DE-scheduled"]);
});

test("a subagent's text is not drafted, and a rate limit on drafts holds up no answer", async () => {
  await say("bob", "@bob", delegating("hold inner"));
  await model.holding("inner");
  // This one's first draft is due after bob's would be.
  await say("limited", "@limited", "hold outer");
  await until("a refused draft", () => api.refused.length);
  for (const name of ["inner", "outer"]) model.release(name);
  await Promise.all([heard("bob", /about inner/), heard("limited", /about outer/)]);
  expect(texts("bob")).toEqual(["Thinking about inner"]);
});

test("a subagent's approval outlasts a kill, and another process takes the click", async () => {
  const second = await serve(folder);
  await say("cy", "shop", delegating(calling(["pay", { account: "DE-inner" }])));
  const [approve] = await buttonsAfter("@fay", "DE-inner");
  await server.kill();
  server = second;
  await say("cy", "shop", approve);
  await heard("shop", /Someone else has to decide/);
  await Promise.all([say("fay", "@fay", approve), say("fay", "@fay", approve)]);
  await Promise.all([heard("shop", /^paid$/), heard("fay", /has been decided/)]);
  expect(linesOf(folder, "paid.txt")).toEqual(["DE-inner"]);
  expect(texts("shop").join()).not.toContain("DE-inner");
});
