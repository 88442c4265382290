// A platform in one file of the project's, which also shows what any platform is handed.
import { beforeAll, describe, expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { project, read } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, deskModel, platformApi, repliesTo, saying } from "./desk.mjs";

const PAGER = `import type { CreatePlatform } from "agentfold";
const pager: CreatePlatform<{ url: string }> = ({ url }, { secret }) => {
  const key = secret("PAGER_KEY");
  return {
    maxLength: 120,
    async receive(request) {
      if (request.headers.get("x-key") !== key) return new Response("No", { status: 401 });
      return { messages: [await request.json()], response: Response.json({ stored: true }) };
    },
    download: async () => { throw new Error("Gone."); },
    async send(message) { await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(message) }); },
  };
};
export default pager;`;

describe("a platform of one's own", () => {
  let [server, texts, heard] = [];
  let count = 0;
  const page = (message, key = "pager-key") =>
    server.api("/gateways/pager", {
      body: { id: `${++count}`, sender: { id: "ada" }, ...message },
      headers: { "x-key": key },
    });

  async function partsOf(answer) {
    const thread = `thread${++count}`;
    await page({ thread, text: saying(answer) });
    await page({ thread, text: saying("THE END") });
    await heard(thread, /THE END/);
    return texts(thread).slice(0, -1);
  }

  beforeAll(async () => {
    const [model, api] = await Promise.all([deskModel(), platformApi()]);
    ({ texts, heard } = repliesTo(api));
    const files = {
      "gateways/pager.ts": PAGER,
      "gateways/pager.yaml": `allow: [ada]\noptions: { url: "\${env.PAGER_URL}" }`,
    };
    server = await serve(await buildDesk(model, files), { PAGER_KEY: "pager-key", PAGER_URL: api.url });
  });

  test("gives its own responses, and is told of a message that lacks a part", async () => {
    expect((await page({ thread: "a", text: "hi" }, "wrong")).status).toBe(401);
    expect((await page({ thread: "a", text: "hi" })).body).toEqual({ stored: true });
    expect((await page({ thread: 7, text: "hi" })).status).toBe(500);
    expect(server.app.stderr).toContain("needs id, thread, sender.id and text");
  });

  test("the sender is told of files that are left out, and the message goes on", async () => {
    const files = [
      { name: "big", mediaType: "a/b", size: 1e9 },
      { name: "gone", mediaType: "a/b", source: 1 },
    ];
    await page({ thread: "files", text: "see these", files });
    await heard("files", /see these/);
    expect(texts("files").slice(0, 2)).toEqual([
      "big is too large, so I have left it out.",
      "gone could not be fetched, so I have left it out.",
    ]);
  });

  test("a long reply is split between paragraphs, and a code block that fits stays whole", async () => {
    const pieces = ["word ".repeat(15).trim(), `\`\`\`js\n${"a();\n\n".repeat(14)}\`\`\``, "last ".repeat(10).trim()];
    expect(await partsOf(pieces.join("\n\n"))).toEqual(pieces);
  });
});

test("add keeps a gateway whose package is missing, and says what to install", async () => {
  const folder = project();
  expect(await cli(folder, ["add", "gateway", "email"])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/npm install "imapflow@.+" "nodemailer@.+" "postal-mime@.+"/),
  });
  expect(read(folder, "gateways/email.yaml")).toContain("allow: []");
});

test("every fault in gateways/ is a build error with its line and remedy", async () => {
  const cases = {
    "slack.yaml": ["allow: anyone", 1, /npm install "@chat-adapter\/slack@~4[\d.]+"$/],
    "open.yaml": ["platform: webhook", 1, /"allow" must say who may talk/],
    "star.yaml": ['platform: webhook\nallow: ["*"]', 2, /allow: anyone/],
    "number.yaml": ["platform: webhook\nallow: [+15550001]", 2, /in quotes/],
    "curly.yaml": ["platform: webhook\nallow: [“ada”]", 2, /straight quotes/],
    "literal.yaml": ["platform: webhook\nallow: anyone\nsecret: hunter2hunter2", 3, /holds a secret/],
    "typo.yaml": ["platform: webhook\nallow: anyone\nreplyURL: x", 3, /replyUrl/],
    "busy.yaml": ["platform: webhook\nallow: anyone\nwhenBusy: wait", 3, /queue, steer, interrupt, decline/],
    "telegarm.yaml": ["allow: anyone", 1, /Did you mean "?telegram/],
    "deep/webhook.yaml": ["allow: anyone", 1, /directly in gateways/],
    "my hook.yaml": ["platform: webhook\nallow: anyone", 1, /goes into a URL/],
  };
  const files = Object.entries(cases).map(([name, [text]]) => [`gateways/${name}`, text]);
  const { diagnostics } = (await cli(project(Object.fromEntries(files)), ["build", "--json"])).json;
  expect(Object.fromEntries(diagnostics.map(({ file, line, message }) => [file, [line, message]]))).toEqual(
    Object.fromEntries(
      Object.entries(cases).map(([name, [, line, pattern]]) => [
        `gateways/${name}`,
        [line, expect.stringMatching(pattern)],
      ]),
    ),
  );
});
