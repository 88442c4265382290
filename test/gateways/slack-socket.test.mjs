import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { project, REPOSITORY } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, deskModel, platformApi, saying } from "./desk.mjs";

test("Socket Mode takes events, buttons and commands with no route, and pings nobody", async () => {
  const slack = await platformApi(() => ({
    ok: true,
    user_id: "UBOT",
    ts: "2.2",
    url: slack.url.replace("http", "ws"),
  }));
  const acks = new Map();
  let socket;
  new WebSocketServer({ server: slack.server }).on("connection", (opened) => {
    opened.on("message", (data) => acks.set(JSON.parse(data).envelope_id, JSON.parse(data).payload));
    opened.send(JSON.stringify({ type: "hello" }));
    socket = opened;
  });
  const gateway = `mode: socket\nallow: [UADA]\napiUrl: ${slack.url}/`;
  const folder = await buildDesk(await deskModel(), { "gateways/slack.yaml": gateway });
  const server = await serve(folder, { SLACK_BOT_TOKEN: "bot-token", SLACK_APP_TOKEN: "xapp-token" });
  await until("the socket", () => socket);
  expect((await slack.got(/connections.open/)).headers.authorization).toBe("Bearer xapp-token");

  async function send(envelope_id, type, payload) {
    socket.send(JSON.stringify({ envelope_id, type, payload }));
    await until("its acknowledgement", () => acks.has(envelope_id));
    return acks.get(envelope_id);
  }
  const message = (ts, text) => ({
    type: "event_callback",
    event: { type: "message", channel: "D1", channel_type: "im", user: "UADA", ts, text },
  });
  expect((await server.api("/gateways/slack", { body: message("0.1", "never") })).status).toBe(404);
  await send("a", "events_api", message("1.1", saying("Install @types/node, <!channel>")));
  expect((await slack.got(/channel>/)).body.markdown_text).toBe("Install @types/node, <\u200b!channel>");

  await send("b", "events_api", message("1.2", calling(["cancel", { order: "A-123" }])));
  const [action] = JSON.parse((await slack.got(/action_id/)).body.blocks).at(-1).elements;
  const place = { channel: { id: "D1" }, container: { type: "message", channel_id: "D1", message_ts: "2.2" } };
  await send("c", "interactive", {
    type: "block_actions",
    trigger_id: "t",
    user: { id: "UADA" },
    ...place,
    actions: [action],
  });
  await slack.got(/cancelled 5/);

  const command = { command: "/new", text: "", channel_id: "C1", user_id: "UADA", trigger_id: "u" };
  expect(await send("d", "slash_commands", command)).toEqual({ text: expect.stringContaining("in a direct message") });
});

/** A project with a copy of the adapter, in whose files `from` is replaced. */
function withAlteredAdapter(from, to) {
  const folder = project({ "instructions.md": "Help.", "gateways/slack.yaml": "allow: []\napiUrl: ${env.SLACK_URL}" });
  const [adapter, modules] = [
    path.join(folder, "node_modules/@chat-adapter/slack"),
    path.join(REPOSITORY, "node_modules"),
  ];
  fs.cpSync(path.join(modules, "@chat-adapter/slack"), adapter, { recursive: true });
  const others = fs.readdirSync(modules).filter((name) => name !== "@chat-adapter");
  for (const name of [...others, "@chat-adapter/shared"])
    fs.symlinkSync(path.join(modules, name), path.join(folder, "node_modules", name));
  for (const file of ["package.json", "dist/index.js"].map((name) => path.join(adapter, name)))
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(from, to));
  return folder;
}

test("an adapter of another version fails the build, and one that lacks a member the start", async () => {
  const { stderr } = await cli(withAlteredAdapter(/"version": "4\.\d+/, '"version": "4.999'), ["build"]);
  expect(stderr).toMatch(/not made for @chat-adapter\/slack 4\.999.*npm install "@chat-adapter\/slack@~4/s);
  const folder = withAlteredAdapter(/\bfinalize\b/g, "finish");
  await cli(folder, ["build"]);
  const env = { SLACK_BOT_TOKEN: "bot-token", SLACK_SIGNING_SECRET: "secret", SLACK_URL: (await platformApi()).url };
  await expect(serve(folder, env)).rejects.toThrow("on which agentfold relies");
});
