// Requests signed as each platform's docs describe, with its API played by a server on loopback.
import { createHmac, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { beforeAll, describe, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, codeIn, deskModel, nowInSeconds, platformApi, saying } from "./desk.mjs";

const SECRET = "signing-secret";
const TEAMS_TOKEN = new UnsecuredJWT({ appid: "app" }).encode();
const SMS_URL = "https://agent.example.com/gateways/twilio";
const MARKDOWN =
  "# Sums\n\n**bold** ~~40~~ `a_b` 2*3*4 a < b @types/node [map](https://a.example/x_y/map)\n\n3. one\n   - two\n\n|a|b|\n|-|-|\n|1|2|";
const discordKeys = generateKeyPairSync("ed25519");
let [model, server, discord, discordSocket, teams, teamsKeys, whatsapp, twilio, telegram, github, slack, files] = [];

const post = (gateway, body, headers) =>
  fetch(`${server.url}/gateways/${gateway}`, {
    method: "POST",
    body,
    headers: { "content-type": "application/json", ...headers },
  });

/** Enough of Discord's socket for discord.js to become ready. */
function openDiscordSocket() {
  let sequence = 0;
  new WebSocketServer({ server: discord.server }).on("connection", (socket) => {
    const dispatch = (t, d) => socket.send(JSON.stringify({ op: 0, t, d, s: ++sequence }));
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 45_000 } }));
    socket.on("message", (data) => {
      const { op } = JSON.parse(data);
      if (op === 1) socket.send(JSON.stringify({ op: 11 }));
      if (op !== 2) return;
      const resume_gateway_url = discord.url.replace("http", "ws");
      dispatch("READY", {
        user: { id: "900", username: "bot" },
        application: { id: "900" },
        guilds: [],
        session_id: "s",
        resume_gateway_url,
      });
      discordSocket = { dispatch };
    });
  });
}

beforeAll(async () => {
  model = await deskModel();
  teamsKeys = await generateKeyPair("RS256");
  const keys = [{ ...(await exportJWK(teamsKeys.publicKey)), kid: "k", use: "sig" }];
  const session_start_limit = { total: 1000, remaining: 1000, reset_after: 1000, max_concurrency: 1 };
  discord = await platformApi(({ url }) =>
    url.endsWith("/gateway/bot")
      ? { url: discord.url.replace("http", "ws"), shards: 1, session_start_limit }
      : { id: "77" },
  );
  openDiscordSocket();
  teams = await platformApi(({ url }) => {
    if (url === "/keys") return { keys };
    if (url.includes("/attachments/")) return "GIF89a, as pasted";
    return url.endsWith("/token") ? { access_token: TEAMS_TOKEN, expires_in: 3600 } : { id: "a:sent" };
  });
  github = await platformApi(() => ({
    id: 1,
    token: "installation-token",
    expires_at: "2099-01-01T00:00:00Z",
    user: { id: 1 },
  }));
  files = await platformApi(({ url }) =>
    url === "/login" ? { status: 200, headers: { "content-type": "text/html" }, body: "Sign in" } : `inside ${url}`,
  );
  slack = await platformApi(() => ({ ok: true, user_id: "UBOT", ts: "2.2" }));
  whatsapp = await platformApi(({ url }) =>
    url.endsWith("/media") ? { url: "https://whatsapp.test/whatsapp" } : { messages: [{ id: "wamid.sent" }] },
  );
  twilio = await platformApi(({ url }) => (url === "/media" ? "inside the MMS" : { sid: "SM1" }));
  telegram = await platformApi(({ url }) => {
    if (url.includes("/file/")) return "inside the document";
    return {
      ok: true,
      result: { id: 5, username: "bot", file_path: "a.txt", message_id: 9, date: 1, chat: { id: 7, type: "private" } },
    };
  });
  const folder = await buildDesk(model, {
    "gateways/discord.yaml": `allow: ["1180000000000000001"]\napiUrl: ${discord.url}/v10`,
    "gateways/teams.yaml": `allow: [ada-object]\napiUrl: ${teams.url}\nloginUrl: ${teams.url}\nopenIdUrl: ${teams.url}/openidconfiguration`,
    "gateways/whatsapp.yaml": `allow: ["15550001"]\napiUrl: https://whatsapp.test`,
    "gateways/slack.yaml": "allow: [UADA]\napiUrl: https://slack.test/api/",
    "gateways/twilio.yaml": `allow: ["+15550001"]\nurl: ${SMS_URL}\napiUrl: ${twilio.url}`,
    "gateways/github.yaml": `allow: ["7"]\nuserName: desk\nappId: "12"\napiUrl: ${github.url}`,
    "gateways/telegram.yaml": `allow: ["7"]\napiUrl: ${telegram.url}`,
  });
  const publicKey = Buffer.from(discordKeys.publicKey.export({ format: "jwk" }).x, "base64url").toString("hex");
  const appKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    type: "pkcs1",
    format: "pem",
  });
  server = await serve(folder, {
    ...{ SLACK_BOT_TOKEN: "slack-token", SLACK_SIGNING_SECRET: SECRET },
    NODE_OPTIONS: `--require ${import.meta.dirname}/test-hosts.cjs`,
    TEST_HOSTS: JSON.stringify({
      "https://whatsapp.test/v": `${whatsapp.url}/v`,
      "https://slack.test/api/": `${slack.url}/`,
      ...Object.fromEntries(["whatsapp", "slack", "discord"].map((name) => [`https://${name}.test/`, `${files.url}/`])),
    }),
    ...{ GITHUB_WEBHOOK_SECRET: SECRET, GITHUB_PRIVATE_KEY: appKey.replaceAll("\n", "\\n") },
    ...{ DISCORD_BOT_TOKEN: "discord-token", DISCORD_PUBLIC_KEY: publicKey, DISCORD_APPLICATION_ID: "900" },
    ...{ TEAMS_APP_ID: "app", TEAMS_APP_PASSWORD: SECRET, TEAMS_APP_TENANT_ID: "tenant" },
    ...{
      WHATSAPP_ACCESS_TOKEN: "wa-token",
      WHATSAPP_APP_SECRET: SECRET,
      WHATSAPP_VERIFY_TOKEN: "verify",
      WHATSAPP_PHONE_NUMBER_ID: "42",
    },
    ...{ TWILIO_ACCOUNT_SID: "AC1", TWILIO_AUTH_TOKEN: SECRET, TWILIO_PHONE_NUMBER: "+15559999" },
    ...{ TELEGRAM_BOT_TOKEN: "5:telegram-token", TELEGRAM_WEBHOOK_SECRET: SECRET },
  });
});

describe("Discord", () => {
  const user = { id: "1180000000000000001", username: "ada" };
  function interact(interaction, { timestamp = nowInSeconds(), tamper = "" } = {}) {
    const body = JSON.stringify({ id: randomUUID(), token: "t", user, ...interaction });
    const signature = sign(null, Buffer.from(timestamp + body), discordKeys.privateKey).toString("hex");
    return post("discord", body + tamper, { "x-signature-ed25519": signature, "x-signature-timestamp": timestamp });
  }
  const ask = (channel_id, value) =>
    interact({ type: 2, channel_id, data: { name: "ask", options: [{ name: "message", type: 3, value }] } });
  const sentTo = (channel) => discord.calls.filter(({ url }) => url === `/v10/channels/${channel}/messages`);

  test("answers a ping, and refuses a wrong or old signature", async () => {
    expect(await (await interact({ type: 1 })).json()).toEqual({ type: 1 });
    expect((await interact({ type: 1 }, { tamper: " " })).status).toBe(401);
    expect((await interact({ type: 1 }, { timestamp: nowInSeconds() - 600 })).status).toBe(401);
  });

  test("hears mentions and direct messages on its socket, and no bots", async () => {
    await until("the socket", () => discordSocket);
    const write = (content, more) =>
      discordSocket.dispatch("MESSAGE_CREATE", {
        id: randomUUID(),
        type: 0,
        channel_id: "10",
        guild_id: "1",
        author: user,
        content,
        mentions: [{ id: "900" }],
        attachments: [],
        ...more,
      });
    write("among ourselves", { mentions: [] });
    write("<@900> a bot", { author: { ...user, bot: true } });
    write("<@900> mentioned");
    write("direct", { guild_id: undefined, channel_id: "11", mentions: [] });
    await Promise.all([discord.got(/10\/messages .*mentioned/), discord.got(/11\/messages .*direct/)]);
    expect(sentTo("10").map(({ body }) => body)).toEqual([
      { content: "You said: mentioned", allowed_mentions: { parse: [] }, flags: 4 },
    ]);
  });

  test("fetches an attachment without the bot's token", async () => {
    const attachments = [
      { filename: "a.txt", content_type: "text/plain; charset=utf-8", url: "https://discord.test/discord" },
    ];
    await until("the socket", () => discordSocket);
    const message = { id: "file", type: 0, channel_id: "14", author: user, content: "", mentions: [], attachments };
    discordSocket.dispatch("MESSAGE_CREATE", message);
    await discord.got(/14\/messages .*inside \/discord/);
    expect((await files.got(/discord/)).headers.authorization).toBeUndefined();
  });

  test("makes no mention of a package, and no italics of a product", async () => {
    await ask("19", saying(MARKDOWN));
    expect((await discord.got(/Sums/)).body.content).toContain("2\\*3\\*4 a < b @types/node");
  });

  test("a long code block is closed and opened again, and a rate limit is waited out", async () => {
    const { respond } = discord;
    discord.respond = (call) => (discord.refused.length ? respond(call) : { status: 429, body: { retry_after: 0.8 } });
    const lines = Array.from({ length: 200 }, (_, index) => `const line${index} = 1;`);
    expect((await (await ask("12", saying(`\`\`\`ts\n${lines.join("\n")}\n\`\`\``))).json()).type).toBe(4);
    await discord.got(/line199/);
    const parts = sentTo("12").map(({ body }) => /^```ts\n(.*)\n```$/s.exec(body.content)[1]);
    expect([parts.length, parts.join("\n")]).toEqual([2, lines.join("\n")]);
    expect(sentTo("12")[0].at - discord.refused[0].at).toBeGreaterThanOrEqual(800);
  });

  test("a button approves", async () => {
    await ask("13", calling(["cancel", { order: "A-1" }]));
    const [{ custom_id }] = (await discord.got(/custom_id/)).body.components[0].components;
    await interact({ type: 3, channel_id: "13", message: { id: "77" }, data: { custom_id, component_type: 2 } });
    await discord.got(/13\/messages .*cancelled 3/);
  });
});

test("Slack's files are fetched with its token, and a sign-in page is not taken for one", async () => {
  const shared = ["slack", "login"].map((name) => ({
    name,
    mimetype: "text/plain",
    url_private: `https://slack.test/${name}`,
  }));
  const event = { type: "message", subtype: "file_share", channel: "D1", channel_type: "im", user: "UADA", ts: "1.1" };
  const [body, time] = [JSON.stringify({ type: "event_callback", event: { ...event, files: shared } }), nowInSeconds()];
  const signature = `v0=${createHmac("sha256", SECRET).update(`v0:${time}:${body}`).digest("hex")}`;
  await post("slack", body, { "x-slack-request-timestamp": time, "x-slack-signature": signature });
  await Promise.all([slack.got(/inside \/slack/), slack.got(/login could not be fetched/)]);
  expect((await files.got(/slack/)).headers.authorization).toBe("Bearer slack-token");
});

describe("Teams", () => {
  async function send(activity, { audience = "app", key = teamsKeys.privateKey, expires = "5m" } = {}) {
    const token = await new SignJWT({ serviceurl: teams.url })
      .setProtectedHeader({ alg: "RS256", kid: "k" })
      .setIssuer("https://api.botframework.com")
      .setAudience(audience)
      .setExpirationTime(expires)
      .sign(key);
    const body = {
      ...{ type: "message", id: randomUUID(), channelId: "msteams", serviceUrl: teams.url },
      ...{ from: { id: "29:ada", aadObjectId: "ada-object", name: "Ada" }, recipient: { id: "28:app", name: "Desk" } },
      conversation: { id: "a:direct", conversationType: "personal" },
      ...activity,
    };
    return post("teams", JSON.stringify(body), { authorization: `Bearer ${token}` });
  }

  test("refuses a token for another bot, from another key, or out of date", async () => {
    const faults = [
      { audience: "other" },
      { key: (await generateKeyPair("RS256")).privateKey },
      { expires: nowInSeconds() - 900 },
    ];
    for (const fault of faults) expect((await send({ text: "never" }, fault)).status).toBe(401);
  });

  test("answers a mention in a channel", async () => {
    const conversation = { id: "19:room@thread.tacv2;messageid=1", conversationType: "channel" };
    await send({ text: "among ourselves", conversation });
    await send({
      text: "<at>Desk</at> is Array<string> fine?",
      conversation,
      entities: [{ type: "mention", mentioned: { id: "28:app" } }],
    });
    const { body, headers } = await teams.got(/19.*activities/);
    expect([body.text, headers.authorization]).toEqual(["You said: is Array<string> fine?", `Bearer ${TEAMS_TOKEN}`]);
  });

  test("a pasted image gets the type that its bytes have", async () => {
    const attachments = [{ contentType: "image/*", contentUrl: `${teams.url}/v3/attachments/1/views/original` }];
    await send({ text: "pasted", attachments });
    expect((await teams.got(/activities .*pasted/)).body.text).toContain("data:image/gif");
  });

  test("an approval asked for in a channel goes to a new private chat", async () => {
    const conversation = { id: "19:other@thread.tacv2", conversationType: "channel" };
    const entities = [{ type: "mention", mentioned: { id: "28:app" } }];
    await send({ text: calling(["cancel", { order: "B-hidden" }]), conversation, entities });
    expect(decodeURIComponent((await teams.got(/B-hidden/)).url)).toContain("/a:sent/");
    expect((await teams.got(/conversations .*members/)).body.members[0].id).toBe("ada-object");
  });

  test("a message that meets another in its conversation is sent again", async () => {
    const { respond } = teams;
    teams.respond = (call) => (teams.refused.length || !/in a clash/.test(call.raw) ? respond(call) : { status: 412 });
    await send({ text: "in a clash" });
    await teams.got(/in a clash/);
  });

  test("a card's button approves", async () => {
    await send({ text: calling(["cancel", { order: "A-12" }]) });
    const [{ data }] = (await teams.got(/direct.*actionId/)).body.attachments[0].content.actions;
    await send({ value: data });
    await teams.got(/cancelled 4/);
  });
});

describe("WhatsApp", () => {
  function send(message, { secret = SECRET, number = "42", statuses } = {}) {
    const messages = [{ id: randomUUID(), from: "15550001", timestamp: `${nowInSeconds()}`, ...message }];
    const value = {
      metadata: { phone_number_id: number },
      contacts: [{ wa_id: "15550001", profile: { name: "Ada" } }],
      ...(statuses ? { statuses } : { messages }),
    };
    const body = JSON.stringify({
      object: "whatsapp_business_account",
      entry: [{ changes: [{ field: "messages", value }] }],
    });
    return post("whatsapp", body, {
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    });
  }
  const text = (body) => ({ type: "text", text: { body } });

  test("answers the subscription check, and refuses a wrong signature", async () => {
    const check = (token) =>
      fetch(`${server.url}/gateways/whatsapp?hub.mode=subscribe&hub.verify_token=${token}&hub.challenge=12`);
    expect([await (await check("verify")).text(), (await check("wrong")).status]).toEqual(["12", 403]);
    expect((await send(text("never"), { secret: "other" })).status).toBe(401);
  });

  test("answers for its own number, outlasts a rate limit that comes as 400, and takes a button", async () => {
    const { respond } = whatsapp;
    whatsapp.respond = (call) =>
      whatsapp.refused.length
        ? respond(call)
        : { status: 400, body: { error: { code: 131056, message: "Pair rate limit hit" } } };
    await send(text("for another number"), { number: "43" });
    await send(text(saying("**bold**")));
    await send(text(calling(["cancel", { order: "A-123" }])));
    const [{ reply }] = (await whatsapp.got(/"buttons"/)).body.interactive.action.buttons;
    expect(whatsapp.calls[0].body).toMatchObject({ to: "15550001", text: { body: "*bold*", preview_url: false } });
    await send({ type: "interactive", interactive: { type: "button_reply", button_reply: reply } });
    await whatsapp.got(/cancelled 5/);
  });

  test("fetches a document with its token, and takes a location as text", async () => {
    await send({ type: "document", document: { id: "media", filename: "a.txt", mime_type: "text/plain" } });
    await send({ type: "location", location: { latitude: 52.5, longitude: 13.4 } });
    await whatsapp.got(/52.5/);
    const texts = whatsapp.calls.map(({ body }) => body.text?.body).join();
    expect([/inside \/whatsapp/.test(texts), /could not be fetched|\[Document/.test(texts)]).toEqual([true, false]);
    expect((await files.got(/whatsapp/)).headers.authorization).toBe("Bearer wa-token");
  });

  test("answers with its own marks", async () => {
    await send(text(saying(MARKDOWN)));
    expect((await whatsapp.got(/Sums/)).body.text.body).toContain(
      "*Sums*\n\n*bold* ~40~ `a_b` 2*3*4 a < b @types/node map (https://a.example/x_y/map)",
    );
  });

  test("logs a message that was accepted and then not delivered", async () => {
    const errors = [{ code: 131047, title: "Re-engagement message" }];
    await send({}, { statuses: [{ status: "failed", recipient_id: "15550001", errors }] });
    await until("the log", () => /not delivered.*131047/.test(server.app.stderr));
  });
});

describe("Twilio", () => {
  function send(more, secret = SECRET) {
    const fields = { MessageSid: randomUUID(), From: "+15550001", To: "+15559999", ...more };
    const signed =
      SMS_URL +
      Object.keys(fields)
        .sort()
        .map((name) => name + fields[name])
        .join("");
    const headers = {
      "content-type": "application/x-www-form-urlencoded",
      "x-twilio-signature": createHmac("sha1", secret).update(signed).digest("base64"),
    };
    return post("twilio", `${new URLSearchParams(fields)}`, headers);
  }

  test("refuses a wrong signature, fetches media, and takes an approval as a reply", async () => {
    expect((await send({ Body: "never" }, "other")).status).toBe(401);
    const response = await send({
      Body: "read",
      NumMedia: "1",
      MediaUrl0: `${twilio.url}/media`,
      MediaContentType0: "text/plain",
    });
    expect(await response.text()).toContain("<Response");
    expect((await twilio.got(/inside the MMS/)).body).toMatchObject({ To: "+15550001", From: "+15559999" });
    await send({ Body: calling(["cancel", { order: "A-1234" }]) });
    await send({ Body: `Approve ${codeIn((await twilio.got(/A-1234/)).body.Body)}` });
    await twilio.got(/cancelled 6/);
  });

  test("answers in plain text, from the number that was written to", async () => {
    await send({ Body: saying(MARKDOWN), To: "+15558888" });
    expect((await twilio.got(/Sums/)).body).toMatchObject({
      From: "+15558888",
      Body: "Sums\n\nbold [struck out: 40] a_b 2*3*4 a < b @types/node map (https://a.example/x_y/map)\n\n3. one\n  - two\n\na | b\n1 | 2",
    });
  });

  test("a refusal is logged with Twilio's reason", async () => {
    twilio.respond = () => ({
      status: 400,
      body: { code: 21610, message: "Attempt to send to unsubscribed recipient" },
    });
    await send({ Body: "again" });
    await until("the log", () => server.app.stderr.includes("unsubscribed recipient (21610)"));
  });
});

test("Telegram's webhook needs its secret, and brings each file of an album", async () => {
  const document = { file_id: "f", file_name: "a.txt", mime_type: "text/plain" };
  const message = {
    message_id: 1,
    date: 1,
    from: { id: 7, first_name: "Ada" },
    chat: { id: 7, type: "private" },
    media_group_id: "9",
    document,
  };
  const send = (secret) =>
    post("telegram", JSON.stringify({ update_id: 1, message }), { "x-telegram-bot-api-secret-token": secret });
  expect([(await send("wrong")).status, (await send(SECRET)).status]).toEqual([401, 200]);
  await telegram.got(/sendMessage .*inside the document/);
  expect(server.app.stderr).not.toContain("telegram-token");
});

test("Telegram gets a file, and the chat is told of one that it refuses", async () => {
  const message = {
    date: 1,
    from: { id: 7, first_name: "Ada" },
    chat: { id: 7, type: "private" },
    text: calling(["report"]),
  };
  const ask = (id) =>
    post("telegram", JSON.stringify({ update_id: id, message: { ...message, message_id: id } }), {
      "x-telegram-bot-api-secret-token": SECRET,
    });
  await ask(2);
  expect((await telegram.got(/sendDocument/)).raw).toMatch(/filename="r.txt".*figures/s);
  const { respond } = telegram;
  const refusal = { status: 400, body: { ok: false, error_code: 400, description: "Bad Request: file is too big" } };
  telegram.respond = (call) => (call.url.endsWith("sendDocument") ? refusal : respond(call));
  await ask(3);
  await telegram.got(/cannot be sent here/);
});

test("a GitHub App answers a review comment with its installation's token", async () => {
  const user = { id: 7, login: "ada", type: "User" };
  const body = JSON.stringify({
    ...{ action: "created", installation: { id: 34 }, pull_request: { number: 5 }, sender: user },
    repository: { name: "shop", owner: { login: "ada" } },
    comment: { id: 61, in_reply_to_id: 60, user, body: "@desk why this line?" },
  });
  const signature = `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`;
  await post("github", body, { "x-github-event": "pull_request_review_comment", "x-hub-signature-256": signature });
  expect(await github.got(/why this line/)).toMatchObject({
    url: "/repos/ada/shop/pulls/5/comments/60/replies",
    headers: { authorization: "token installation-token" },
  });
});
