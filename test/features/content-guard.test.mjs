// One guarded agent behind a server. Whatever its hook removes starts with "HUSH", so one search finds any leak.
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { hook, platformApi, repliesTo, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { pdf } from "../support/documents.mjs";
import { calling, lastResults, scriptedModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { filesUnder, linesOf, project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startCollector } from "../telemetry/collector.mjs";

const GUARD = `import fs from "node:fs";
import type { Interceptor } from "agentfold";
const note = (file: string, value: object) => fs.appendFileSync(file, JSON.stringify(value) + "\\n");
export default {
  async beforeContent({ source, name, text }, { generate, sessionId }) {
    note("seen.log", { sessionId, source, name, text });
    if (text.includes("BOOM")) throw new Error("cannot read " + text);
    if (text.includes("FORBIDDEN")) return { refuse: "Not here." };
    if (text.includes("JUDGE")) await generate(text, { profile: "small", instructions: "Judge." });
    return { text: text.replace(/(HUSH|FILED)\\w*/g, "[gone]") };
  },
  beforeRun: ({ input }) => (input === "with context" ? { context: "from the CRM: " + "HUSH" + "context" } : undefined),
  async beforeTool({ name }, { generate }) {
    if (name === "judged") return { result: await generate("Is it fine?", { profile: "small" }) };
  },
  onDeleteUser(user) {
    if (fs.existsSync("crm-is-down")) throw new Error("The CRM is down.");
    note("deleted.log", user);
  },
} satisfies Interceptor;`;

const TOOLS = `import type { ToolContext, WorkflowContext } from "agentfold";
/** @AITool Look up. */
export const look = (word: string) => ({ found: word.toUpperCase() + "x", lines: "a\\nb" });
/** @AITool Fail. */
export function fail(word: string) { throw new Error(word.toUpperCase() + "x"); }
/** @AITool Much. */
export const much = () => "word ".repeat(30_000);
/** @AITool Judged. */
export const judged = () => "never";
/** @AITool Pay.
 * @approval */
export const pay = (to: string) => to.length;
/** @AITool Slow.
 * @background */
export const slow = (word: string) => word.toUpperCase() + "x";
/** @AITool Report. */
export async function report({ attach }: ToolContext) {
  await attach({ name: "r.txt", mediaType: "text/plain", data: "report " + "FILED" + "made", toModel: true });
  return "attached";
}
/** @AITool A workflow. */
export async function process(flow: WorkflowContext) {
  const { found } = await flow.call(look, "filed");
  const said = await flow.generate("About " + found);
  const told = await flow.delegate("clerk", "Task " + found);
  return { isIntact: found === "FILED" + "x", said, told };
}`;

let [model, folder, server, collector, data, heard] = [];

beforeAll(async () => {
  model = await scriptedModel(({ body, last }) => {
    if (body.model === "small") return "fine";
    if (body.messages[0].content.startsWith("You summarise")) return "They spoke of HUSHsummary.";
    if (last.role === "tool") return lastResults(body).join(" | ").slice(0, 2000);
    const said = typeof last.content === "string" ? last.content : last.content.map(({ text }) => text).join("\n");
    return said.startsWith("[[") ? JSON.parse(said) : `You said: ${said.slice(0, 2000)}`;
  });
  const api = await platformApi();
  ({ heard } = repliesTo(api));
  folder = project({
    "Agent.yaml": `name: agent\n${model.yaml}profiles: { small: { model: local/small } }\ntools: [ask_user, read_file, run_code]\nnotes: true\n`,
    "interceptors/guard.ts": GUARD,
    "tools/all.ts": TOOLS,
    "commands/brief.md": "FILEDtemplate {{topic}}",
    "gateways/desk.yaml": `platform: webhook\nallow: anyone\nreplyUrl: ${api.url}\n`,
    "subagents/clerk/instructions.md": "Help.",
    "subagents/clerk/Agent.yaml": "description: Helps.",
    "subagents/clerk/tools/own.ts": '/** @AITool Own. */\nexport const own = () => "HUSH" + "inner";',
  });
  await build(folder);
  [collector, data] = [await startCollector(), tempFolder()];
  const capture = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true", OTEL_BSP_SCHEDULE_DELAY: "50" };
  server = await serve(folder, { AGENTFOLD_DATA: data, WEBHOOK_SECRET, ...collector.env, ...capture });
});

const seenIn = (session) =>
  linesOf(folder, "seen.log")
    .map((line) => JSON.parse(line))
    .filter(({ sessionId }) => sessionId === session);
const sourcesIn = (session) => seenIn(session).map(({ source }) => source);
const lastRequest = () => JSON.stringify(model.requests.at(-1));
const file = (name, mediaType, content) => ({ name, mediaType, data: Buffer.from(content).toString("base64") });
const decide = (run, body) => server.api(`/api/approvals/${run.approvals[0].id}`, { body });

test("a message and a result pass once each, and are stored as the hook left them", async () => {
  await server.run("I am HUSHname", { sessionId: "once" });
  const run = await server.run(calling(["look", { word: "hush" }], ["fail", { word: "hush" }]), { sessionId: "once" });
  await server.run("Again", { sessionId: "once" });
  expect(run.toolCalls.map(({ result }) => result)).toEqual([{ found: "[gone]", lines: "a\nb" }, "[gone]"]);
  expect(sourcesIn("once")).toEqual(["message", "message", "result", "result", "message"]);
  expect((await server.api("/api/sessions/once")).body.title).toBe("I am [gone]");
});

test("a refused message fails its run and leaves nothing, and the session goes on", async () => {
  const files = [file("a.txt", "text/plain", "HUSHrefusedfile")];
  const refused = await server.run("FORBIDDEN HUSHrefused", { sessionId: "refused", files });
  expect(refused).toMatchObject({ status: "failed", error: { code: "refused", message: "Not here." } });
  expect((await server.api(`/api/runs/${refused.runId}/retry`, { body: {} })).status).toBe(409);
  await server.run("Next", { sessionId: "refused" });
  expect(model.requests.at(-1).messages.slice(1)).toEqual([{ role: "user", content: "Next" }]);
  expect((await server.api("/api/sessions/refused")).body.title).toBe("Next");
});

test("a hook that throws lets nothing through, and its error is not repeated", async () => {
  const before = model.requests.length;
  const reply = await server.api("/api/runs", { body: { input: "BOOM HUSHthrown", sessionId: "thrown" } });
  expect([reply.status, reply.body.error.code]).toEqual([500, "interceptor-failed"]);
  expect((await server.api("/api/sessions/thrown")).status).toBe(404);
  const upload = await server.run("Read", { files: [file("a.txt", "text/plain", "BOOM FILEDthrown")] });
  expect(upload.error.code).toBe("interceptor-failed");
  expect(model.requests).toHaveLength(before);
  const { toolCalls } = await server.run(
    calling(["look", { word: "boom hush" }], ["look", { word: "forbidden hush" }]),
  );
  expect(toolCalls.map(({ result }) => result)).toEqual([
    expect.stringMatching(/withheld. beforeContent in interceptors\/guard.ts failed: it threw/),
    "The tool ran, but its result is withheld. Not here.",
  ]);
});

test("steering, answers and the reason for a rejection pass", async () => {
  const asked = await server.run(calling(["ask_user", { question: "Who?" }]), { sessionId: "asked" });
  const steer = (input) => server.api(`/api/runs/${asked.runId}/steer`, { body: { input } });
  expect((await steer("FORBIDDEN HUSHsteer")).status).toBe(403);
  await steer("Also HUSHsteer");
  expect((await decide(asked, { decision: "approve", answer: "FORBIDDEN HUSHanswer" })).status).toBe(403);
  await decide(asked, { decision: "approve", answer: "HUSHanswer here" });
  expect((await server.ended(asked.runId)).toolCalls[0].result).toBe("[gone] here");
  expect(lastRequest()).toContain("Also [gone]");
  expect(sourcesIn("asked")).toEqual(Array(5).fill("message"));

  const paying = await server.run(calling(["pay", { to: "x" }]));
  await decide(paying, { decision: "reject", reason: "Ask HUSHreason" });
  expect((await server.ended(paying.runId)).output).toMatch(/Reason: Ask \[gone\]$/);
});

test("a tool gets an approver's edits as they are, and the model as the hook left them", async () => {
  const paying = await server.run(calling(["pay", { to: "x" }]));
  await decide(paying, { decision: "approve", arguments: { to: "FILEDedit" } });
  expect((await server.ended(paying.runId)).output).toBe('[The approver changed the arguments to {"to":"[gone]"}]\n9');
});

test("the command line leaves an answer to the agent's hooks", async () => {
  const asked = await server.run(calling(["ask_user", { question: "Who?" }]));
  const args = ["approvals", "answer", asked.approvals[0].id, "HUSHtyped"];
  expect(await cli(folder, args, { env: { AGENTFOLD_DATA: data, WEBHOOK_SECRET } })).toMatchObject({ code: 0 });
  expect((await server.ended(asked.runId)).output).toBe("[gone]");
});

test("the command line leaves the reason for a joint rejection to them too", async () => {
  const { runId } = await server.run(calling(["pay", { to: "x" }], ["pay", { to: "y" }]));
  const args = ["approvals", "reject", "--run", runId, "--tool", "pay", "--reason", "Ask HUSHmany"];
  expect(await cli(folder, args, { env: { AGENTFOLD_DATA: data, WEBHOOK_SECRET } })).toMatchObject({ code: 0 });
  const { toolCalls } = await server.ended(runId);
  expect(toolCalls.map(({ result }) => result.split("Reason: ")[1])).toEqual(["Ask [gone]", "Ask [gone]"]);
});

test("a model reads files as the hook left them, once, and the files stay whole", async () => {
  const files = [
    file("FILEDname.csv", "text/csv", "who\nFILEDcell"),
    file("bad.txt", "text/plain", "FORBIDDEN FILEDorder"),
    file("private.pdf", "application/pdf", pdf("Holder FILEDpdf")),
    file("plain.pdf", "application/pdf", pdf("Nothing private")),
    file("FILEDphoto.png", "image/png", "png"),
  ];
  await server.run("Read these", { sessionId: "files", files });
  const parts = model.requests.at(-1).messages.at(-1).content;
  expect(parts.map(({ type }) => type)).toEqual(["text", "text", "text", "image_url"]);
  expect(parts[0].text).toMatch(/who\n\[gone\].*withheld: Not here.*Holder \[gone\]/s);
  // Only the PDF that the hook left alone is still a file of the message, for models that read those.
  expect(parts[1].text).toMatch(/plain.pdf.*Nothing private/s);
  const { files: made } = await server.run(calling(["report"]), { sessionId: "files" });
  expect(lastRequest()).toContain("report [gone]");
  expect((await server.api(`/api/files/${made[0].id}`)).text).toBe("report FILEDmade");
  expect(sourcesIn("files")).toEqual(["message", ...Array(5).fill("upload"), "message", "result", "attachment"]);
  await server.run(calling(["read_file", { path: "bad.txt" }]), { sessionId: "files" });
  expect(seenIn("files").at(-1).text).toContain("FORBIDDEN FILEDorder");
});

test("a later page of a file passes, and one of a result does not pass again", async () => {
  const files = [file("long.txt", "text/plain", `${"line\n".repeat(6000)}FILEDlate`)];
  await server.run("Read", { sessionId: "pages", files });
  const [fileId] = /file_\w+/.exec(lastRequest());
  const page = await server.run(calling(["read_result", { callId: fileId, offset: 29_990 }]), { sessionId: "pages" });
  expect(page.output).toContain("[gone]");
  const { toolCalls } = await server.run(calling(["much"]), { sessionId: "pages" });
  const rest = await server.run(calling(["read_result", { callId: toolCalls[0].id, offset: 149_990 }]), {
    sessionId: "pages",
  });
  expect(rest.output).toContain("word word");
  expect(seenIn("pages").flatMap(({ source, name }) => (source === "result" ? name : []))).toEqual([
    "read_result",
    "much",
  ]);
});

test("no cut in a file halves a value, wherever the model asks to read", async () => {
  // One line, with a value where the preview ends and another where the first page of read_file does.
  const text = `${"word ".repeat(799)}. FILEDcut ${"word ".repeat(7198)}FILEDcut ${"word ".repeat(100)}`;
  expect([text.slice(3997, 4000), text.slice(39_996, 40_000)]).toEqual(["FIL", "FILE"]);
  await server.run("Read", { sessionId: "cuts", files: [file("one-line.txt", "text/plain", text)] });
  const [callId] = /file_\w+/.exec(lastRequest());
  const reads = [0, 4000, 40_000].map((offset) => ["read_file", { path: "one-line.txt", offset }]);
  const { toolCalls } = await server.run(calling(...reads, ["read_result", { callId, offset: 4000 }]), {
    sessionId: "cuts",
  });
  expect(toolCalls.map(({ result }) => result.slice(0, 6))).toEqual(["word w", "[gone]", "[gone]", "[gone]"]);
  expect(toolCalls[0].result).toContain("Go on with offset 39996.");
  expect(lastRequest()).not.toMatch(/FIL|Dcut/);
});

test("a client's history and tools pass once, though it sends them with each message", async () => {
  const messages = [
    { role: "system", content: "Be HUSHsystem" },
    { role: "user", content: "FORBIDDEN HUSHearlier" },
    { role: "user", content: "Before HUSHearlier" },
    { role: "assistant", content: "Yes HUSHassistant" },
    { role: "user", content: "Now" },
  ];
  const tools = [
    { type: "function", function: { name: "pick", description: "HUSHtool", parameters: { type: "object" } } },
  ];
  const count = () => linesOf(folder, "seen.log").length;
  const before = count();
  for (const _ of [1, 2]) await server.api("/v1/chat/completions", { body: { model: "agent", messages, tools } });
  expect(lastRequest()).toMatch(/Be \[gone\].*Before \[gone\].*Yes \[gone\]/);
  expect(lastRequest()).toContain('"description":"[gone]"');
  expect(count() - before).toBe(6 + 1);
});

test("the result of a client's tool passes", async () => {
  const tools = [{ type: "function", function: { name: "pick", parameters: { type: "object" } } }];
  const ask = async (...messages) =>
    (await server.api("/v1/chat/completions", { body: { model: "agent", messages, tools } })).body.choices[0].message;
  const question = { role: "user", content: calling(["pick"]) };
  const call = await ask(question);
  const result = { role: "tool", tool_call_id: call.tool_calls[0].id, content: "Picked HUSHclient" };
  expect((await ask(question, call, result)).content).toBe("Picked [gone]");
});

test("a program gets results unaltered, and what it gives back passes", async () => {
  const code = 'const { found } = await tools.look({ word: "filed" }); return [found, found.length];';
  const { toolCalls } = await server.run(calling(["run_code", { code }]), { sessionId: "code" });
  expect(toolCalls[0].result.result).toEqual(["[gone]", 6]);
  expect(sourcesIn("code")).toEqual(["message", "result"]);
});

test("a gateway's message passes", async () => {
  await hook(server, "desk", { sender: "ada", text: "Mine is HUSHgateway" });
  expect(await heard("ada", /Mine/)).toBe("You said: Mine is [gone]");
});

test("a subagent's task and results pass, and so does a background call's outcome", async () => {
  const task = calling(["own"]);
  expect((await server.run(calling(["delegate_to_clerk", { task }]), { sessionId: "sub" })).output).toBe("[gone]");
  expect(sourcesIn("sub")).toEqual(["message", "prompt", "result", "result"]);
  expect((await server.run("HUSHaddressed", { agent: "clerk" })).output).toBe("You said: [gone]");
  await server.run(calling(["slow", { word: "hush" }]));
  await until(
    "the outcome",
    () => model.requests.at(-1).messages.at(-1).content === "[gone]" && /background call/.test(lastRequest()),
  );
});

test("a workflow gets results unaltered, and its prompts pass", async () => {
  const { toolCalls } = await server.run(calling(["process"]), { sessionId: "flow" });
  expect(toolCalls[0].result).toEqual({
    isIntact: true,
    said: "You said: About [gone]",
    told: "You said: Task [gone]",
  });
  expect(sourcesIn("flow")).toEqual(["message", "prompt", "prompt", "result"]);
});

test("a command's prompt, another hook's context and a summary pass", async () => {
  expect((await server.run("/brief HUSHtopic")).output).toBe("You said: [gone] [gone]");
  expect((await server.run("with context")).output).toContain("from the CRM: [gone]");
  await server.run("long ".repeat(1000), { sessionId: "summary" });
  await server.run("/compact", { sessionId: "summary" });
  await server.run("And now?", { sessionId: "summary" });
  expect(lastRequest()).toContain("They spoke of [gone].");
});

test("what a hook asks a model counts towards the run", async () => {
  const run = await server.run(`JUDGE HUSHjudged`);
  expect(model.requests.findLast((request) => request.model === "small").messages).toEqual([
    { role: "system", content: "Judge." },
    { role: "user", content: "JUDGE HUSHjudged" },
  ]);
  expect(run.usage).toMatchObject({ inputTokens: 20, outputTokens: 10 });
  const called = await server.run(calling(["judged"]));
  expect([called.output, called.usage.inputTokens]).toEqual(["fine", 30]);
  expect((await cli(folder, ["call", "judged"], { env: { WEBHOOK_SECRET } })).stdout.trim()).toBe("fine");
});

test("notes pass", async () => {
  await server.run(JSON.stringify([["write_note", { text: "Likes FILEDnote" }]]).replace("FILED", "\\u0046ILED"));
  await server.run("Hello", { sessionId: "noted" });
  expect(lastRequest()).toContain("Likes [gone]");
  expect(sourcesIn("noted")).toEqual(["message", "note"]);
});

test("nothing that the hook removed has reached a model, the data folder, a span or the log", async () => {
  const holds = (bytes) => /HUSH\w+/.exec(bytes.toString("latin1"))?.[0];
  const stored = () => filesUnder(data).map((name) => fs.readFileSync(path.join(data, name)));
  // While it serves, the write-ahead log still has every version of every row.
  expect(stored().some((bytes) => bytes.includes("I am [gone]"))).toBe(true);
  expect(stored().flatMap((bytes) => holds(bytes) ?? [])).toEqual([]);
  await until("the last span", () => JSON.stringify(collector.spans).includes("Likes [gone]"));
  expect(holds(JSON.stringify(collector.spans))).toBeUndefined();
  expect(holds(server.app.stderr)).toBeUndefined();
  // The model that took the note has its own words in its history.
  const sent = JSON.stringify(model.requests.filter((request) => request.model !== "small"));
  expect(/HUSH\w+|FILED(?!note)\w+/.exec(sent)?.[0]).toBeUndefined();
});

test("onDeleteUser runs first, from the API and the command line, and nothing is deleted if it fails", async () => {
  const { owner } = (await server.api("/api/sessions/once")).body;
  const remove = () => server.api(`/api/users?owner=${encodeURIComponent(owner)}`, { method: "DELETE" });
  fs.writeFileSync(path.join(folder, "crm-is-down"), "");
  expect((await remove()).body.error.code).toBe("interceptor-failed");
  expect((await server.api("/api/sessions/once")).status).toBe(200);
  fs.rmSync(path.join(folder, "crm-is-down"));
  expect((await remove()).status).toBe(204);
  expect((await server.api("/api/sessions/once")).status).toBe(404);
  const env = { AGENTFOLD_DATA: data, WEBHOOK_SECRET };
  const [gateways] = (await cli(folder, ["users", "list", "ada", "--json"], { env })).json.owners;
  expect(await cli(folder, ["users", "delete", gateways], { env })).toMatchObject({ code: 0 });
  expect(linesOf(folder, "deleted.log").map((line) => JSON.parse(line))).toMatchObject([
    { id: "local", owner },
    { id: "ada", owner: gateways },
  ]);
});
