import { beforeAll, expect, test } from "vitest";
import { buildDesk, deskModel, hook, platformApi, repliesTo, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { calling } from "../support/model.mjs";
import { serve } from "../support/server.mjs";
import { browserOf, startAuthority } from "./authority.mjs";

const PUBLIC_ONLY = `export default ({ url }) => ({
  receive: async (request) => ({ messages: [await request.json()] }),
  send: async (message) => void (await fetch(url, { method: "POST", body: new URLSearchParams({ thread: message.thread, text: message.text }) })),
});`;

let [server, texts, heard] = [];

beforeAll(async () => {
  const [model, api, authority] = await Promise.all([deskModel(), platformApi(), startAuthority()]);
  ({ texts, heard } = repliesTo(api));
  const files = {
    "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${api.url}`,
    "gateways/forum.js": PUBLIC_ONLY,
    "gateways/forum.yaml": `allow: anyone\noptions: { url: "${api.url}" }`,
  };
  const folder = await buildDesk(
    model,
    files,
    `mcpServers: [{ name: crm, url: "${authority.url}/open", oauth: true }]`,
  );
  server = await serve(folder, { WEBHOOK_SECRET, AGENTFOLD_VAULT_KEY: "k".repeat(32) });
});

test("a sign-in link goes to the sender alone, and the run goes on in the thread once they send its code", async () => {
  await hook(server, "webhook", { sender: "ada", thread: "room", text: calling(["crm__whoami"]) });
  const [, link] = /<(http.*)>/.exec(await heard("ada", /Sign in/));
  const { code } = await browserOf("ada-at-crm").signIn(link);
  await hook(server, "webhook", {
    sender: "ada",
    thread: "ada",
    text: code.replace(/^\d/, (digit) => (Number(digit) + 1) % 10),
  });
  await heard("ada", /not the code/);
  await hook(server, "webhook", { sender: "ada", thread: "ada", text: `${code}\n\nSent from my phone` });
  await heard("ada", /You are signed in/);
  await heard("room", /ada-at-crm/);
  expect(texts("room")).toEqual(["I have sent you a private link to sign in.", "ada-at-crm [secret]"]);
});

test("where nothing is private, no link is sent and the model is told why", async () => {
  await server.api("/gateways/forum", {
    body: { id: "1", sender: { id: "bob" }, thread: "topic", text: calling(["crm__whoami"]) },
  });
  await heard("topic", /no private way/);
  expect(texts("topic").join()).not.toContain("http");
});
