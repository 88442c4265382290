import { beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../dist/lib/client.mjs";
import { startIssuer } from "../server/issuer.mjs";
import { calling, scriptedModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { collect, serve } from "../support/server.mjs";

const FILES = {
  "commands/Review.md":
    "\ufeff---\r\ndescription: Review an order\r\n---\r\n\r\nSECRET-RULES for {{order}}: {{ reason? }} costs $1, \\{{kept}}\r\n",
  "commands/plain.md": "Be brief.",
  "commands/all.md": "Say $ARGUMENTS twice.",
  "commands/audit.md": "<!-- For the yearly audit -->\n---\nroles: [auditor]\n---\nAudit.",
  "commands/README.md": "Not a command.",
  "commands/lib/greeting.ts": 'export const greeting = "Hello";',
  "commands/greet.ts": `import type { Command } from "agentfold";
    import { greeting } from "./lib/greeting.ts";
    export const description = "Greet someone";
    export const usage = "NAME";
    export default (async (args, { user, attach, secret }) => {
      if (args === "fail") throw new Error("no card in /srv, key " + secret("CARD_KEY"));
      if (args === "ask") return { prompt: "Greet " + user.id };
      await attach({ name: "card.txt", mediaType: "text/plain", data: args });
      return greeting + ", " + args;
    }) satisfies Command;`,
  "commands/slow.ts": `import fs from "node:fs";
    export default () => new Promise(() => fs.appendFileSync("slow.txt", "ran\\n"));`,
  "interceptors/guard.ts": `export function beforeRun({ input, command }) {
      if (input.includes("forbidden")) return { refuse: "Not " + command + "." };
      return { input: input.replace(/\\d{16}/, "[card]") };
    }`,
  "tools/shop.ts": `/** Refunds.
    @AITool
    @approval */
    export const refund = () => "ok";
    /** @AITool Looks. */
    export const look = () => "internal-result";`,
};
const ENV = { AGENTFOLD_TOKEN: "an-admin-token-of-some-length-012345", CARD_KEY: "key-0123456789" };

let folder;
let model;
let server;
let admin;
let signIn;
const sent = () =>
  model.requests
    .at(-1)
    .messages.slice(1)
    .map(({ content }) => content);
const names = async (client) => (await client.commands()).map(({ name }) => name);

beforeAll(async () => {
  const issuer = await startIssuer();
  model = await scriptedModel(({ body, last }) => {
    if (body.messages[0].content.startsWith("You summarise")) return "They spoke of tea.";
    return last.content.startsWith("[[") ? JSON.parse(last.content) : "Fine.";
  });
  const prices = "prices: { local/m: { input: 1000, output: 2000 } }\n";
  folder = await build(project({ ...FILES, "Agent.yaml": model.yaml + issuer.yaml + prices }));
  server = await serve(folder, ENV);
  admin = createClient({ url: server.url, token: ENV.AGENTFOLD_TOKEN });
  signIn = async (id, roles) => createClient({ url: server.url, ...(await issuer.signIn(id, { realm: { roles } })) });
});

describe("a Markdown command", () => {
  test.each([
    ['/review "A 1" it is {{order}} $&', "SECRET-RULES for A 1: it is {{order}} $& costs $1, {{kept}}"],
    ["/REVIEW\nA-1", "SECRET-RULES for A-1:  costs $1, {{kept}}"],
    ["/plain", "Be brief."],
    ["/plain about tea", "Be brief.\n\nabout tea"],
    ['/all "a" b', 'Say "a" b twice.'],
  ])("%j becomes its prompt", async (input, prompt) => {
    await admin.run(input);
    expect(sent()).toEqual([prompt]);
  });

  test("keeps its prompt in the model's history and out of what a guest reads", async () => {
    const guest = await signIn("reader");
    const { sessionId } = await guest.run("/review 7");
    await guest.run("more", { sessionId });
    expect(sent()).toEqual([expect.stringContaining("SECRET-RULES"), "Fine.", "more"]);
    expect(JSON.stringify([await guest.session(sessionId), await guest.commands()])).not.toContain("SECRET");
  });

  test("without its argument is refused, and nothing is stored", async () => {
    await expect(admin.run("/review", { sessionId: "none" })).rejects.toThrow(
      "ORDER is missing: /review ORDER [REASON]",
    );
    await expect(admin.session("none")).rejects.toMatchObject({ status: 404 });
  });
});

describe("a function", () => {
  test("answers with text and files as any run does, and the model never sees it", async () => {
    const events = await collect(admin.stream("/greet Ada", { sessionId: "greeted" }));
    expect(events.map(({ type }) => type)).toEqual(["run.started", "text.delta", "file.created", "run.finished"]);
    const { output, files } = events.at(-1).result;
    expect([output, await (await admin.download(files[0].id)).text()]).toEqual(["Hello, Ada", "Ada"]);
    await admin.run("/greet ask", { sessionId: "greeted" });
    expect(sent()).toEqual([expect.stringMatching(/^Greet \w/)]);
  });

  test("that throws fails the run, with no secret for a member and no detail for a guest", async () => {
    const { error } = await admin.run("/greet fail");
    expect(error).toMatchObject({ code: "command-failed", message: expect.stringContaining("no card in /srv") });
    expect(error.message).not.toContain(ENV.CARD_KEY);
    expect((await (await signIn("g")).run("/greet fail")).error.message).toBe("The agent could not answer.");
  });

  test("comes after beforeRun, which can refuse it and change its arguments", async () => {
    expect((await admin.run("/greet forbidden")).error.message).toContain("Not greet.");
    expect((await admin.run("/greet 4111111111111111")).output).toBe("Hello, [card]");
    await admin.run("/plain 4111111111111111");
    expect(sent()).toEqual(["Be brief.\n\n[card]"]);
  });

  test("can be cancelled, and is not run again after a crash", async () => {
    const env = { ...ENV, AGENTFOLD_DATA: `${folder}/.crashing` };
    const first = await serve(folder, env);
    const start = async (count) => {
      const { runId } = await first.run("/slow", { background: true });
      await until("the command", () => linesOf(folder, "slow.txt").length === count);
      return runId;
    };
    expect((await first.api(`/api/runs/${await start(1)}/cancel`, { method: "POST" })).body.status).toBe("cancelled");
    const runId = await start(2);
    await first.kill();
    expect((await (await serve(folder, env)).ended(runId)).error.code).toBe("command-interrupted");
    expect(linesOf(folder, "slow.txt")).toHaveLength(2);
  });
});

describe("a message that starts with a slash", () => {
  test.each([
    ["/etc/hosts is empty"],
    ["/tmp is full"],
    ["/dev is gone"],
    ["/ 2"],
    ["/notes.txt"],
    ["// a comment"],
    ["//TODO fix this"],
    ["//help me", "/help me"],
    ["//tmp", "/tmp"],
  ])("%j is text", async (input, text = input) => {
    await admin.run(input);
    expect(sent()).toEqual([text]);
  });

  test("is text for a caller who turns commands off", async () => {
    await admin.run("/help", { commands: false });
    expect(sent()).toEqual(["/help"]);
  });

  test("names the nearest command if it is a slip", async () => {
    const refusal = { status: 400, code: "unknown-command", message: expect.stringContaining('"/review"') };
    await expect(admin.run("/reveiw 12")).rejects.toMatchObject(refusal);
  });
});

test("a command does not exist for someone who lacks its role, nor the agent's insides for a guest", async () => {
  const guest = await signIn("visitor");
  const open = "all greet plain review slow help new sessions resume fork export compact".split(" ");
  expect(await names(guest)).toEqual(open);
  expect((await guest.run("/help")).output).not.toContain("audit");
  for (const input of ["/audit", "/tools", "/usage", "/model"])
    await expect(guest.run(input)).rejects.toThrow("There is no");
  await expect(guest.run("/audi")).rejects.not.toThrow("audit");
  expect((await (await signIn("auditor", ["auditor"])).run("/audit")).output).toBe("Fine.");
  expect((await admin.run("/tools")).output).toContain("- `refund` (needs approval) Refunds.");
});

describe("the built-in commands", () => {
  test("list, resume and fork only the caller's own sessions", async () => {
    const ada = await signIn("ada");
    await ada.run("/help", { sessionId: "tea" });
    await ada.run("about [tea](x)", { sessionId: "tea" });
    await ada.run("about coffee", { sessionId: "coffee" });
    const say = (input) => ada.run(input, { sessionId: "here" });
    expect((await say("/sessions")).output).toMatch(/^1\. about coffee .*\n2\. about \\\[tea\\\]/);
    expect((await say("/sessions tea")).output).not.toContain("coffee");
    expect((await ada.sessions()).sessions.map(({ id }) => id)).toEqual(["coffee", "tea"]);
    for (const [input, sessionId] of [
      ["/resume", "coffee"],
      ["/resume 2", "tea"],
      ["/resume tea", "tea"],
    ]) {
      expect((await say(input)).action).toEqual({ type: "switch-session", sessionId });
    }
    expect((await say("/resume 9")).error.code).toBe("not-found");
    expect((await admin.run("/resume tea")).error.code).toBe("not-found");
    expect((await say("/fork")).error.message).toContain("nothing to fork");
    const { action } = await ada.run("/fork", { sessionId: "tea" });
    await ada.run("go on", { sessionId: action.sessionId });
    expect(sent()).toEqual(["about [tea](x)", "Fine.", "go on"]);
  });

  test("/new gets out of a session that waits for approval", async () => {
    const { sessionId, status } = await admin.run(calling(["refund"]));
    const started = await admin.run("/new", { sessionId });
    expect([status, started.status]).toEqual(["waiting", "completed"]);
    expect(started.action.sessionId).not.toBe(sessionId);
  });

  test("those that only read are answered while the session waits, and go when it is deleted", async () => {
    await admin.run("about tea", { sessionId: "busy" });
    const waiting = await admin.run(calling(["refund"]), { sessionId: "busy" });
    const inputs = ["/help", "/usage", "/export", "/fork", "/compact"];
    const results = await Promise.all(inputs.map((input) => admin.run(input, { sessionId: "busy" })));
    expect(results.map(({ status, sessionId }) => `${status} ${sessionId}`)).toEqual([
      ...Array(4).fill("completed busy"),
      "queued busy",
    ]);
    expect(results[1].output).toContain("- local/m: 20 tokens in");
    const { file } = results[2].action;
    expect(await (await admin.download(file.id)).text()).toContain("about tea");
    await admin.decide(waiting.approvals[0].id, { decision: "approve" });
    expect((await server.ended(waiting.runId)).status).toBe("completed");
    await admin.deleteSession("busy");
    await expect(admin.download(file.id)).rejects.toMatchObject({ status: 404 });
  });

  test("/export shows a guest no more than the API does", async () => {
    const guest = await signIn("exporter");
    const { sessionId } = await guest.run(calling(["look"]));
    const { action } = await guest.run("/export", { sessionId });
    const text = await (await guest.download(action.file.id)).text();
    expect(text).toContain("Called look");
    expect(text).not.toContain("internal-result");
  });

  test("/compact replaces the history with a summary, and /usage adds up", async () => {
    const say = (input) => admin.run(input, { sessionId: "long" });
    expect((await say("/compact")).output).toContain("too short");
    await say("tea ".repeat(1000));
    expect((await say("/compact")).output).toMatch(/^Compacted from 4,\d+ to \d+ characters/);
    await say("and now?");
    expect(sent()).toEqual([expect.stringContaining("They spoke of tea."), "and now?"]);
    expect((await say("/usage")).output).toContain(
      "- local/m: 20 tokens in, 10 out, cost 0.0400\n- Summaries: 10 tokens in",
    );
  });
});

test("the chat protocols take commands", async () => {
  const parts = [{ type: "text", text: "/greet Ada" }];
  const ui = await server.api("/api/chat", { body: { id: "ui", messages: [{ id: "1", role: "user", parts }] } });
  const messages = [{ id: "1", role: "user", content: "/greet Ada" }];
  const agUi = await server.api("/ag-ui", { body: { threadId: "ag", runId: "r", messages, tools: [], context: [] } });
  for (const { text } of [ui, agUi]) expect(text).toContain("Hello, Ada");
});

test("a wrong command file is named with its line", async () => {
  const broken = project({
    "commands/a.md": "\n---\ndescription: x\nrole: [admin]\nprofile: fast\n---\nText",
    "commands/b.md": "---\ndescription: a: b\n---\nText",
    "commands/c.md": "---\nroles: [admin]\nText",
    "commands/d.md": "---\n---\n",
    "commands/D.ts": "export default () => 1;",
    "commands/e f.md": "Text",
    "commands/g.md": "---\nroles: admin\n---\n",
    "commands/i.md": "# Title\n---\nroles: [admin]\n---\nText",
    "commands/more/h.md": "Text",
  });
  const { diagnostics } = (await cli(broken, ["build", "--json"])).json;
  expect(diagnostics.map(({ file, line, message }) => `${file}:${line} ${message}`).sort()).toEqual(
    [
      /a.md:4 .*Did you mean "roles"/,
      /a.md:5 There is no profile "fast"/,
      /b.md:2 .*not valid YAML/,
      /c.md:1 .*no closing/,
      /d.md:1 Both commands\/D.ts and/,
      /e f.md:1 .*named after its file/,
      /g.md:2 .*list/,
      /g.md:4 .*no prompt/,
      /i.md:3 "roles" is outside the front matter/,
      /h.md:1 .*left out/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  const misspelt = project({ "commands/a.ts": 'export const role = ["admin"]; export default () => "x";' });
  expect((await cli(misspelt, ["invoke", "/a"])).stderr).toMatch(/commands\/a.ts .*Did you mean "roles"/);
});

test("a project's command replaces the built-in one", async () => {
  const own = project({ "commands/new.ts": 'export default () => "What is new";' });
  expect((await cli(own, ["invoke", "/new", "--session", "s", "--json"])).json).toMatchObject({
    output: "What is new",
    sessionId: "s",
  });
});
