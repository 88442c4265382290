// Against emulators that others wrote: `emulate` for Slack and GitHub, and `telegram-test-api`.
import { createHmac } from "node:crypto";
import { createEmulator } from "emulate";
import TelegramServer from "telegram-test-api";
import { beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { freePort } from "../support/postgres.mjs";
import { until } from "../support/process.mjs";
import { cleanUp } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, codeIn, deskModel, nowInSeconds, platformApi, saying } from "./desk.mjs";

const SECRET = "signing-secret";
const BOT_TOKEN = "123456:telegram";
let [model, server, slack, slackFront, github, telegram, users] = [];

async function emulator(service, seed) {
  const started = await createEmulator({ service, port: await freePort(), seed });
  cleanUp(() => started.close());
  const url = started.url.replace("localhost", "127.0.0.1");
  const call = async (token, route, body) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    return (await fetch(url + route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) })).json();
  };
  return { url, call };
}

beforeAll(async () => {
  const names = ["bot", "ada", "fay", "eve"];
  model = await deskModel();
  slack = await emulator("slack", {
    slack: {
      users: names.map((name) => ({ name })),
      tokens: names.map((name) => ({ token: `xox-${name}`, user: name })),
    },
  });
  users = Object.fromEntries(
    await Promise.all(
      names.map(async (name) => [name, (await slack.call(`xox-${name}`, "/api/auth.test", {})).user_id]),
    ),
  );
  // The emulator knows `text`, but not Slack's `markdown_text`.
  slackFront = await platformApi(({ url, headers, body: { markdown_text, token, ...body } }) =>
    slack.call(token ?? headers.authorization.slice(7), url, { text: markdown_text, ...body }),
  );
  github = await emulator("github", {
    tokens: Object.fromEntries(names.map((login) => [`gh-${login}`, { login, scopes: ["repo", "admin:repo_hook"] }])),
    github: { users: names.map((login) => ({ login })), repos: [{ owner: "ada", name: "shop" }] },
  });
  telegram = new TelegramServer({ host: "127.0.0.1", port: await freePort() });
  await telegram.start();
  cleanUp(() => telegram.stop());
  const folder = await buildDesk(model, {
    "gateways/slack.yaml": `allow: [${users.ada}]\nroles: { finance: [${users.fay}] }\napiUrl: ${slackFront.url}/api/`,
    "gateways/github.yaml": `allow: ["@Ada", "@bot"]\nroles: { finance: ["@fay"] }\nuserName: bot\napiUrl: ${github.url}`,
    "gateways/telegram.yaml": `allow: anyone\nmode: polling\napiUrl: ${telegram.config.apiURL}`,
  });
  server = await serve(folder, {
    ...{ SLACK_BOT_TOKEN: "xox-bot", SLACK_SIGNING_SECRET: SECRET, TELEGRAM_BOT_TOKEN: BOT_TOKEN },
    ...{ GITHUB_TOKEN: "gh-bot", GITHUB_WEBHOOK_SECRET: SECRET },
  });
});

describe("Slack", () => {
  // The emulator has no way to subscribe to its events, so they are signed here.
  function signed(body, { timestamp = nowInSeconds(), secret = SECRET, type = "application/json", headers } = {}) {
    const signature = `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`;
    return fetch(`${server.url}/gateways/slack`, {
      method: "POST",
      body,
      headers: {
        "content-type": type,
        "x-slack-request-timestamp": timestamp,
        "x-slack-signature": signature,
        ...headers,
      },
    });
  }
  const form = (fields) => signed(`${new URLSearchParams(fields)}`, { type: "application/x-www-form-urlencoded" });
  const deliver = (event, options) =>
    signed(
      JSON.stringify({ type: "event_callback", team_id: "T1", event_id: `Ev${event.ts}${event.type}`, event }),
      options,
    );
  async function write(name, channel, text, thread_ts) {
    const sent = await slack.call(`xox-${name}`, "/api/chat.postMessage", { channel, text, thread_ts });
    const event = {
      ...sent.message,
      channel: sent.channel,
      channel_type: sent.channel.startsWith("D") ? "im" : "channel",
    };
    expect((await deliver(event)).status).toBe(200);
    return event;
  }
  const directChannel = async (name) =>
    (await slack.call(`xox-${name}`, "/api/conversations.open", { users: users.bot })).channel.id;
  async function botSaid({ channel, ts }, name = "ada") {
    const { messages } = await slack.call(`xox-${name}`, `/api/conversations.${ts ? "replies" : "history"}`, {
      channel,
      ts,
    });
    return messages.filter(({ user }) => user === users.bot);
  }
  const heard = (place, pattern, name) =>
    until(`${pattern}`, async () =>
      (await botSaid(place, name)).find((message) => pattern.test(JSON.stringify(message))),
    );

  test("answers the URL check, and refuses a wrong or old signature", async () => {
    const check = JSON.stringify({ type: "url_verification", challenge: "echo" });
    expect(await (await signed(check)).json()).toEqual({ challenge: "echo" });
    expect((await signed(check, { secret: "other" })).status).toBe(401);
    expect((await signed(check, { timestamp: nowInSeconds() - 600 })).status).toBe(401);
  });

  test("a mention that comes as two events and again gets one reply, and the thread goes on without mentions", async () => {
    const root = await write("ada", "general", `<@${users.bot}> is 1 &lt; 2? <https://example.com/a|see>`);
    await deliver({ ...root, type: "app_mention" });
    await deliver(root, { headers: { "x-slack-retry-num": "1" } });
    await heard(root, /You said/);
    await write("eve", "general", `<@${users.bot}> not allowed`, root.ts);
    await write("fay", "general", "not to the agent", root.ts);
    await write("bot", "general", `<@${users.bot}> its own`, root.ts);
    await deliver({ ...root, ts: "1.2", thread_ts: root.ts, bot_id: "B9" });
    await write("ada", "general", saying("<!channel> done").replace("<", "&lt;"), root.ts);
    await heard(root, /done/);
    expect((await botSaid(root)).map(({ text }) => text)).toEqual([
      "You said: is 1 < 2? [see](https://example.com/a)",
      `<@${users.bot}> its own`,
      "<\u200b!channel> done",
    ]);
  });

  test("streams into one message", async () => {
    const place = { channel: await directChannel("ada") };
    await write("ada", place.channel, "hold slack");
    await heard(place, /"Thinking"/);
    model.release("slack");
    await heard(place, /Thinking about slack/);
    expect(await botSaid(place)).toHaveLength(1);
  });

  test("an approver presses a button in a direct message", async () => {
    const root = await write("ada", "general", `<@${users.bot}> ${calling(["refund", { account: "DE-hidden" }])}`);
    const channel = await directChannel("fay");
    const card = await heard({ channel }, /action_id/, "fay");
    const [approve] = card.blocks.find(({ type }) => type === "actions").elements;
    const payload = {
      type: "block_actions",
      trigger_id: "t1",
      user: { id: users.fay },
      channel: { id: channel },
      message: card,
      actions: [approve],
    };
    await form({ payload: JSON.stringify(payload) });
    await heard(root, /refunded/);
    expect(JSON.stringify(await botSaid({ channel }, "fay"))).toContain("DE-hidden");
    expect(JSON.stringify(await botSaid(root))).not.toContain("DE-hidden");
  });

  test("a slash command works in a direct message only", async () => {
    const channel = await directChannel("ada");
    const command = { command: "/help", text: "", user_id: users.ada };
    expect(await (await form({ ...command, trigger_id: "t2", channel_id: "C1" })).text()).toMatch(/direct message/);
    await form({ ...command, trigger_id: "t3", channel_id: channel });
    await heard({ channel }, /List the commands/);
  });
});

describe("GitHub", () => {
  const issue = async () =>
    `/repos/ada/shop/issues/${(await github.call("gh-ada", "/repos/ada/shop/issues", { title: "Help" })).number}/comments`;
  const comment = (name, route, body) => github.call(`gh-${name}`, route, { body });
  const botSaid = async (route) =>
    (await github.call("gh-ada", route)).filter(({ user }) => user.login === "bot").map(({ body }) => body);
  const heard = (route, pattern) =>
    until(`${pattern}`, async () => (await botSaid(route)).find((body) => pattern.test(body)));

  beforeAll(() => {
    const config = { url: `${server.url}/gateways/github`, secret: SECRET, content_type: "json" };
    return github.call("gh-ada", "/repos/ada/shop/hooks", { events: ["issue_comment"], config });
  });

  test("answers only mentions by listed people, and pings and fetches nothing", async () => {
    const route = await issue();
    await comment("eve", route, "@bot not allowed");
    await comment("ada", route, "> @bot quoted\n\nand @botanist");
    await comment(
      "ada",
      route,
      `@bot ${saying('cc @acme/all &#64;eve `@AITool` ![chart](https://example.com/x) <img src="x">')}`,
    );
    await heard(route, /^cc/);
    expect(await botSaid(route)).toEqual([
      'cc @\u200bacme/all @\u200beve `@AITool` [chart](https://example.com/x) \\<img src="x">',
    ]);
    expect(
      (await server.api("/gateways/github", { body: {}, headers: { "x-hub-signature-256": "sha256=00" } })).status,
    ).toBe(401);
  });

  test("an approval is a reply, also below a quote, and its arguments stay out of the issue", async () => {
    const route = await issue();
    await comment("ada", route, `@bot ${calling(["refund", { account: "DE-hidden" }])}`);
    const request = await heard(route, /waiting for approval/);
    await comment("fay", route, `> ${request}\r\n\r\napprove ${codeIn(request)}`);
    await heard(route, /refunded/);
    expect((await botSaid(route)).join()).not.toContain("DE-hidden");
  });
});

describe("Telegram", () => {
  const botSaid = (chatId) =>
    telegram.storage.botMessages.map(({ message }) => message).filter(({ chat_id }) => `${chat_id}` === `${chatId}`);
  const heard = (chatId, pattern) =>
    until(`${pattern}`, () => botSaid(chatId).find((message) => pattern.test(JSON.stringify(message))));
  const clientIn = (chatId) =>
    telegram.getClient(BOT_TOKEN, { chatId, userId: Math.abs(chatId), type: chatId < 0 ? "group" : "private" });
  const write = (chatId, text) => clientIn(chatId).sendMessage(clientIn(chatId).makeMessage(text));

  test("answers in its own Markdown, split to its length, with no previews", async () => {
    await write(1, saying(`**Total:** 1.5\n\n${"a.b ".repeat(1200)}\n\nend`));
    await heard(1, /end"/);
    const texts = botSaid(1).map(({ text }) => text);
    expect(botSaid(1)[0]).toMatchObject({
      text: "*Total:* 1\\.5",
      parse_mode: "MarkdownV2",
      link_preview_options: { is_disabled: true },
    });
    expect(Math.max(...texts.map(({ length }) => length))).toBeLessThanOrEqual(4096);
    expect(texts.join(" ").match(/a\\\.b/g)).toHaveLength(1200);
  });

  test("answers in a group only when mentioned", async () => {
    await write(-2, "among ourselves");
    await write(-2, "@TestNameBot hello");
    await heard(-2, /hello/);
    expect(botSaid(-2).map(({ text }) => text)).toEqual(["You said: hello"]);
  });

  test("takes commands, and a button as the answer to a question", async () => {
    const client = clientIn(3);
    await client.sendCommand(client.makeCommand("/start"));
    await heard(3, /List the commands/);
    await write(3, calling(["ask_user", { question: "Colour?", options: ["Red", "Blue"] }]));
    const { reply_markup } = await heard(3, /callback_data/);
    await client.sendCallback(client.makeCallbackQuery(reply_markup.inline_keyboard[0][1].callback_data));
    await heard(3, /"text":"Blue"/);
  });
});
