import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { filesUnder, read } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";
import { buildShop, FAR_AHEAD } from "./shop.mjs";

let folder;
let model;
let server;

beforeAll(async () => {
  ({ folder, model } = await buildShop());
  server = await serve(folder);
});

const at = (id, action = "") => `/api/sessions/${encodeURIComponent(id)}${action}`;
const texts = async (id) => (await server.api(at(id))).body.messages.map(({ text }) => text);
const search = async (q) =>
  (await server.api(`/api/sessions?${new URLSearchParams({ q })}`)).body.sessions.map(({ id }) => id);
const rename = (id, title) => server.api(at(id), { method: "PATCH", body: { title } });
const remove = (id) => server.api(at(id), { method: "DELETE" });
const fork = (id, body = {}) => server.api(at(id, "/fork"), { body });
const inline = (name, text, mediaType = "text/plain") => ({
  name,
  mediaType,
  data: Buffer.from(text).toString("base64"),
});
const upload = (query, body, headers) => fetch(`${server.url}/api/files${query}`, { method: "POST", body, headers });
const workspaceOf = async (sessionId, files) =>
  (await server.run(calling(["workspace"]), { sessionId, files })).toolCalls[0].result;

function filesHolding(root, text) {
  const data = path.join(root, ".data");
  return filesUnder(data).filter((name) => fs.readFileSync(path.join(data, name)).includes(text));
}

test("pages hold every session once, most recently used first", async () => {
  const runs = await Promise.all(Array.from({ length: 11 }, () => server.run("paged")));
  await server.run("again", { sessionId: runs[3].sessionId });
  const ids = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await server.api(`/api/sessions?q=paged&limit=4${cursor}`);
    ids.push(...body.sessions.map(({ id }) => id));
    cursor = body.next && `&cursor=${body.next}`;
  }
  expect(ids[0]).toBe(runs[3].sessionId);
  expect(ids.sort()).toEqual(runs.map(({ sessionId }) => sessionId).sort());
});

test("a word of thousands of messages finds each of their sessions once, in order", async () => {
  for (let turn = 0; turn < 40; turn++) await server.run("ubiquitous", { sessionId: "common" });
  const ids = ["common"];
  while (ids.length <= 52) ids.push((await fork("common", { sessionId: `common${ids.length}` })).body.id);
  // Its matches are the oldest, and its use is the latest.
  await server.run("something else", { sessionId: "common" });
  await server.run("something else", { sessionId: "titled" });
  await rename("titled", "Ubiquitous");
  const { sessions } = (await server.api("/api/sessions?limit=54")).body;
  expect(sessions.map(({ id }) => id).sort()).toEqual([...ids, "titled"].sort());
  await server.run("something else");
  expect((await server.api("/api/sessions?q=ubiquitous&limit=100")).body).toEqual({ sessions });
  expect((await server.api("/api/sessions?q=ubiquitous&limit=3")).body.sessions).toEqual(sessions.slice(0, 3));
});

test.each(["limit=0", "limit=1.5", "limit=1001", "limit=x", "cursor=x", "mine=yes"])(
  "listing refuses %s",
  async (query) => {
    expect((await server.api(`/api/sessions?${query}`)).status).toBe(400);
  },
);

test.each(["a/b", "what?#", "100%", "a%2Fb", "日本 😀", "__proto__"])(
  "a session may be called %s",
  async (sessionId) => {
    await server.run("hello", { sessionId });
    expect((await server.api(at(sessionId))).body.id).toBe(sessionId);
    expect((await server.api(at(sessionId, "/export"))).body.id).toBe(sessionId);
  },
);

describe("search", () => {
  beforeAll(async () => {
    const said = {
      latin: "Crème brûlée was delivered to Zürich, order A-1001",
      greek: "Καλημέρα κόσμε",
      japanese: "東京都に荷物を送ってくださいコーヒーmaker",
      korean: "서울에서 주문했습니다",
      wide: "ＷＩＤＥ ﾃｽﾄ",
      syntax: 'NOT this OR "that" NEAR(x)\0after',
    };
    await Promise.all(Object.entries(said).map(([sessionId, input]) => server.run(input, { sessionId })));
  });

  test.each([
    ["creme BRULEE", "latin"],
    ["Zu\u0308rich", "latin"],
    ["deliver", "latin"],
    ["orders delivering", "latin"],
    ["A-1001", "latin"],
    ["zurich - order", "latin"],
    ["zurich*", "latin"],
    ["καλημερα", "greek"],
    ["荷物", "japanese"],
    ["maker", "japanese"],
    ["서울", "korean"],
    ["wide テスト", "wide"],
    ['NOT "that', "syntax"],
    ["NEAR(x) OR", "syntax"],
    ["\0after", "syntax"],
  ])("%j finds its session", async (query, id) => expect(await search(query)).toEqual([id]));

  test.each(["物荷", "zurich 荷物", "zurich OR 荷物", "text:zurich", '"', "*", "(", "^", "'; --", "\0"])(
    "%j finds nothing",
    async (query) => expect(await search(query)).toEqual([]),
  );

  test("survives a message that is one enormous word", async () => {
    const { sessionId } = await server.run(`preamble ${"я".repeat(4_000_000)}`);
    expect(await search("preamble")).toEqual([sessionId]);
    expect((await remove(sessionId)).status).toBe(204);
  });

  test("follows a renamed title", async () => {
    await rename("latin", "Walrus");
    expect((await rename("latin", "  Narwhal\n tusk ")).body.title).toBe("Narwhal tusk");
    expect([await search("walrus"), await search("narwhal"), await search("zurich")]).toEqual([
      [],
      ["latin"],
      ["latin"],
    ]);
    for (const title of [" ", "x".repeat(201)]) expect((await rename("latin", title)).status).toBe(400);
  });
});

describe("fork", () => {
  test("goes on from any turn, and leaves the source alone", async () => {
    const words = ["one", "two", "three"];
    const turns = [];
    for (const word of words) turns.push(await server.run(word, { sessionId: "trunk" }));
    const history = words.flatMap((word) => [word, `You said: ${word}`]);
    for (const [index, runId] of [...turns.map((turn) => turn.runId), undefined].entries()) {
      const { id } = (await fork("trunk", { runId })).body;
      await server.run("branch", { sessionId: id });
      const sent = model.requests
        .at(-1)
        .messages.slice(1)
        .map(({ content }) => content);
      expect(sent).toEqual([...history.slice(0, 2 * index + 2), "branch"]);
    }
    expect(await texts("trunk")).toEqual(history);
  });

  test("refuses a taken id, an unknown turn and a turn that has not ended", async () => {
    await server.run("first", { sessionId: "open" });
    const { runId } = await server.run(calling(["mail", { to: "a" }]), { sessionId: "open" });
    const refusals = await Promise.all(
      [{ sessionId: "open" }, { runId: "none" }, { runId }].map((body) => fork("open", body)),
    );
    expect(refusals.map(({ body }) => body.error.code)).toEqual(["session-exists", "not-found", "run-not-ended"]);
    expect(await texts((await fork("open")).body.id)).toEqual(["first", "You said: first"]);
  });

  test("keeps its files and stays searchable when the source is deleted", async () => {
    const { sessionId } = await server.run("heirloom", { files: [inline("kept.txt", "kept")] });
    const { id } = (await fork(sessionId)).body;
    await remove(sessionId);
    const [file] = (await server.api(at(id))).body.messages[0].files;
    expect((await server.api(`/api/files/${file.id}`)).text).toBe("kept");
    expect(await workspaceOf(id)).toEqual({ "kept.txt": "kept" });
    expect(await search("heirloom")).toEqual([id]);
  });
});

test("an export is the session, and its Markdown turns no message into markup", async () => {
  const hostile = "``` ![x](https://example.com/x.png) <script>";
  const { sessionId } = await server.run(hostile);
  expect((await server.api(at(sessionId, "/export"))).body).toEqual((await server.api(at(sessionId))).body);
  const { text, headers } = await server.api(at(sessionId, "/export?format=markdown"));
  expect(headers.get("content-disposition")).toMatch(/^attachment; filename=".*\.md"/);
  expect(text).toContain(`\`\`\`\`text\n${hostile}\n\`\`\`\``);
  expect(text.replace(/^````text\n.*\n````$/gm, "")).not.toMatch(/(?<!\\)[<[]/);
});

describe("delete", () => {
  test("leaves the text in no file, also when the index spans many pages", async () => {
    const sessionId = "zqxj-id";
    const many = (prefix) => Array.from({ length: 3000 }, (_, index) => `${prefix}${index}`).join(" ");
    const { id } = await (await upload("?name=zqxj.txt", "zqxj upload ".repeat(2000))).json();
    await server.run(many("zqxj"), { sessionId, files: [id] }, { headers: { "idempotency-key": "zqxj-key" } });
    const { sessionId: neighbour } = await server.run(many("zqy"));
    await rename(sessionId, "zqxj title");
    const { runId, files } = await server.run(
      calling(["report", { text: "zqxj report", toModel: true }], ["mail", { to: "zqxj" }]),
      { sessionId },
    );
    await server.api(`/api/runs/${runId}/steer`, { body: { input: "zqxj steered" } });
    await server.run("zqxj queued", { sessionId });
    expect(await search("zqxj7")).toEqual([sessionId]);
    expect(filesHolding(folder, "zqxj")).not.toEqual([]);

    expect((await remove(sessionId)).status).toBe(204);
    expect(filesHolding(folder, "qxj")).toEqual([]);
    for (const route of [at(sessionId), `/api/runs/${runId}`, `/api/files/${id}`, `/api/files/${files[0].id}`]) {
      expect((await server.api(route)).status).toBe(404);
    }
    expect([await search("zqxj7"), await search("zqy7")]).toEqual([[], [neighbour]]);
  });

  test("ends a run under way, and frees the id", async () => {
    const body = { input: calling(["hold", { file: "never" }]), sessionId: "busy", stream: true };
    const events = eventsOf(await server.send("/api/runs", { body }));
    while ((await events.next()).value.type !== "tool.started");
    await remove("busy");
    expect((await collect(events)).map(({ type }) => type)).not.toContain("text.delta");
    await server.run("afresh", { sessionId: "busy" });
    expect(await texts("busy")).toEqual(["afresh", "You said: afresh"]);
    expect(await search("afresh")).toEqual(["busy"]);
  });

  test("retention deletes idle sessions, but none that has work ahead", async () => {
    const shop = await buildShop("limits: { retention: 200ms }\n");
    const brief = await serve(shop.folder);
    const waiting = await brief.run(calling(["mail", { to: "a" }]));
    const delayed = await brief.run("later", { startAt: FAR_AHEAD });
    const { sessionId } = await brief.run("zqxj", { files: [inline("a.txt", "zqxj")] });
    await until("the session to expire", async () => (await brief.api(at(sessionId))).status === 404);
    const { sessions } = (await brief.api("/api/sessions")).body;
    expect(sessions.map(({ id }) => id).sort()).toEqual([waiting.sessionId, delayed.sessionId].sort());
    // The workspace goes after the session, and so may vanish while it is being read.
    await until("its text to be gone", async () => {
      try {
        return !filesHolding(shop.folder, "zqxj").length;
      } catch (error) {
        if (error.code !== "ENOENT") throw error;
      }
    });
  });
});

describe("files", () => {
  test.each([0, 256])("an upload of %i bytes comes back the same, as a download that cannot run", async (length) => {
    const bytes = Uint8Array.from({ length }, (_, index) => index);
    const info = await (
      await upload("?name=r%C3%A9%22.html", bytes, { "content-type": "text/html; charset=utf-8" })
    ).json();
    expect(info).toMatchObject({ name: "ré_.html", mediaType: "text/html", size: length });
    const response = await server.send(`/api/files/${info.id}`);
    expect(new Uint8Array(await response.arrayBuffer())).toEqual(bytes);
    expect(response.headers.get("content-disposition")).toMatch(/^attachment;.*r%C3%A9_\.html$/);
    expect(response.headers.get("content-security-policy")).toContain("sandbox");
  });

  test("a form holds exactly one file", async () => {
    const form = new FormData();
    expect((await upload("", form)).status).toBe(400);
    form.append("file", new Blob(["a,b"], { type: "text/csv" }), "größe.csv");
    expect(await (await upload("", form)).json()).toMatchObject({ name: "größe.csv", mediaType: "text/csv", size: 3 });
    form.append("file", new Blob(["c"]), "other");
    expect((await upload("", form)).status).toBe(400);
  });

  test("reach the model and the workspace, under names that stay inside it", async () => {
    const uploaded = await (await upload("?name=a.txt", "uploaded")).json();
    const { sessionId } = await server.run("", {
      files: [
        uploaded,
        inline("a.txt", "inline"),
        inline("../../out.txt", "climber"),
        inline("..", "png", "image/png"),
      ],
    });
    const sent = JSON.stringify(model.requests.at(-1).messages.at(-1));
    for (const part of ["uploaded", "inline", "data:image/png;base64,cG5n"]) expect(sent).toContain(part);
    expect(await workspaceOf(sessionId)).toEqual({
      "a.txt": "uploaded",
      "a-2.txt": "inline",
      "out.txt": "climber",
      file: "png",
    });
    expect(await workspaceOf("elsewhere")).toEqual({});
  });

  test("that are long reach the model as a preview and a path, and it can read on", async () => {
    const rows = Array.from({ length: 12_000 }, (_, index) => `part${index},${index}\n`).join("");
    const { id } = await (await upload("?name=parts.csv", rows, { "content-type": "text/csv" })).json();
    const { sessionId } = await server.run("Look", { files: [id] });
    const { content } = model.requests.at(-1).messages.at(-1);
    const [notice, offset] = /offset (\d+) gives more\. .* workspace, at "parts.csv"/.exec(content);
    expect(content).toContain(`${rows.slice(0, offset)}\n[Cut off`);
    expect([content.length < 4500, notice]).toEqual([true, expect.any(String)]);

    const pages = [Number(offset), 150_000].map((from) => ["read_result", { callId: id, offset: from }]);
    const { toolCalls } = await server.run(calling(...pages), { sessionId });
    expect(toolCalls[0].result).toBe(`${rows.substr(offset, 99_900)}\n[More at offset ${+offset + 99_900}.]`);
    expect(toolCalls[1].result.replace(/\n+\[End.]$/, "")).toBe(rows.slice(150_000).trimEnd());
    expect(model.requests.at(-1).messages[1].content).toBe(content);
    const elsewhere = await server.run(calling(pages[0]));
    expect(elsewhere.toolCalls[0].status).toBe("error");
  });

  test("take the place of a folder or a link of the same name, without following it", async () => {
    const { sessionId } = await server.run(calling(["clutter"]));
    await server.run("here", { sessionId, files: [inline("folder", "one"), inline("link", "two")] });
    expect(await workspaceOf(sessionId)).toEqual({ folder: "one", link: "two" });
    expect(read(folder, "instructions.md")).toBe("Use the tools.\n");
  });

  test.each([
    { name: "a", mediaType: "text/plain", data: "data:text/plain;base64,YQ==" },
    { name: "a", mediaType: "text/plain", data: "YQ==YQ==" },
    { name: "a", mediaType: "text/plain", data: "YWJjZ" },
    { name: "a", mediaType: "plain", data: "YQ==" },
    { id: "a", surprise: true },
    null,
  ])("%j is refused", async (file) => {
    expect((await server.run("read it", { files: [file] })).error.code).toBe("invalid-request");
  });

  test.each([true, false])("a tool attaches one for the user, with toModel %s", async (toModel) => {
    const { files, sessionId } = await server.run(calling(["report", { text: "figures", toModel }]));
    expect(files).toMatchObject([{ name: "report.txt", mediaType: "text/plain", size: 7 }]);
    expect((await server.api(`/api/files/${files[0].id}`)).text).toBe("figures");
    expect(JSON.stringify(model.requests.at(-1).messages.at(-1)).includes("figures")).toBe(toModel);
    expect((await server.api(at(sessionId))).body.messages[1].files).toEqual(files);
  });
});

test("pinned sessions can be listed apart, and keep their place by use", async () => {
  for (const sessionId of ["pin-old", "pin-new"]) await server.run("pinnable", { sessionId });
  const pin = (body) => server.api(at("pin-old"), { method: "PATCH", body });
  const pinned = async () => (await server.api("/api/sessions?pinned=true")).body.sessions.map(({ id }) => id);
  expect((await pin({ pinned: true, title: "Kept pinnable" })).body).toMatchObject({
    pinned: true,
    title: "Kept pinnable",
  });
  expect([await pinned(), await search("pinnable")]).toEqual([["pin-old"], ["pin-new", "pin-old"]]);
  expect((await pin({})).status).toBe(400);
  await pin({ pinned: false });
  expect(await pinned()).toEqual([]);
});

test("a session lists its runs, from which a client can rejoin or read on", async () => {
  const sessionId = "with-runs";
  await server.run("first", { sessionId });
  const { runId, approvals } = await server.run(calling(["mail", { to: "x" }]), { sessionId });
  await server.run("later", { sessionId, startAt: FAR_AHEAD });
  const { runs } = (await server.api(at(sessionId))).body;
  expect(runs).toMatchObject([
    { status: "completed" },
    { status: "waiting", runId, approvals },
    { status: "queued", queued: { text: "later" } },
  ]);
  const after = async (place) => (await server.api(at(sessionId, `?after=${place}`))).body;
  expect((await after(runs[0].lastEventId)).runs).toEqual(runs.slice(1));
  expect((await after(runs[1].lastEventId - 1)).messages).toEqual([]);
  expect((await after("soon")).error.code).toBe("invalid-request");

  await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve" } });
  const headers = { "last-event-id": runs[1].lastEventId };
  const [next] = await collect(eventsOf(await server.send(`/api/runs/${runId}/events`, { headers })));
  expect(next.type).toBe("approval.decided");
});
