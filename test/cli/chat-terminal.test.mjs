import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { hasTmux } from "../support/programs.mjs";
import { cleanUp, linesOf, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { openTerminal } from "../support/terminal.mjs";
import { buildChatAgent, MARKDOWN } from "./chat-agent.mjs";

const ESCAPES = "a\x1b]0;taken\x07b\x1b[2Jc\x9b31m &#27;]0;taken&#7; [x](https://e.example/&#27;[2J)";
const LONG = Array.from({ length: 60 }, (_, index) => `Paragraph ${index} ends.`).join("\n\n");
const count = (text, part) => text.split(part).length - 1;

describe.skipIf(!hasTmux)("chat in a terminal", () => {
  let folder;
  let model;
  const lastSent = () => model.requests.at(-1).messages.at(-1).content;

  async function open(args = [], options = {}) {
    const terminal = openTerminal(folder, ["chat", ...args], options);
    await terminal.idle();
    return terminal;
  }

  beforeAll(async () => {
    const replies = { markdown: MARKDOWN, escapes: ESCAPES, long: LONG, deep: `${"> ".repeat(5000)}bottom` };
    ({ folder, model } = await buildChatAgent(replies));
  });

  test("renders Markdown, tool calls and a subagent's calls, and leaves the terminal as it was", async () => {
    const terminal = await open();
    const shown = await terminal.enter("markdown", "const tea");
    expect(shown).toContain("It holds one teapot, see the shop (https://shop.example/teapot). It costs $5 or");
    expect(shown).toContain("│ Item    │ Price │\n├─────────┼───────┤\n│ 急須 🍵 │ 5     │");
    expect(terminal.text("-e")).toContain("\x1b[1mone");
    expect(await terminal.enter(calling(["findOrder", { id: "A-1" }]), "Result: {")).toContain(
      'looking for A-1\n✓ findOrder id: "A-1"\n  └ {"id":"A-1","item":"Teapot"}',
    );
    const task = calling(["stock"]);
    expect(await terminal.enter(calling(["delegate_to_clerk", { task }]), "Result: Result: 12")).toContain(
      "  ✓ clerk › stock\n    └ 12",
    );
    await terminal.idle();
    terminal.keys("C-d");
    const left = await terminal.sees(/exit status 0\n icanon/);
    expect(left).toMatch(/continue with --session session_/);
    expect(left).not.toContain("Ctrl-D");
  });

  test("streams, queues what is typed meanwhile, and Ctrl-C cancels only the turn", async () => {
    const terminal = await open();
    await terminal.enter("hold", "The first half");
    await terminal.enter("next", "next (queued)");
    model.release();
    expect(await terminal.sees("You said: next")).toContain("The first half and the second.");
    await terminal.enter("hold", /You said: next.*The first half/s);
    await terminal.enter("unsent", "unsent (queued)");
    terminal.keys("C-c");
    await terminal.sees("Cancelled.");
    expect(await terminal.idle()).toMatch(/─\n unsent\n─/);
    expect(lastSent()).toBe("hold");
    terminal.keys("C-c", "C-c");
    await terminal.sees("Ctrl-C again");
    terminal.keys("C-c");
    await terminal.sees("exit status 0");
  });

  test("approves, rejects with a reason and edits, and a draft approves nothing", async () => {
    const terminal = await open();
    const refund = (id) => ["refund", { id, cents: 500 }];
    expect(await terminal.enter(calling(refund("a"), refund("b"), refund("c")), "Run refund?")).toContain(
      '? refund needs approval\n  id: "a"\n  cents: 500',
    );
    await terminal.enter("yes please wait", "wait (queued)");
    expect(linesOf(folder, "refunds.txt")).toEqual([]);
    terminal.keys("Enter");
    await terminal.sees(/id: "b"\n {2}cents.*Run refund\?/s);
    await terminal.enter("n", "Why not?");
    await terminal.enter("too late", /id: "c"\n {2}cents.*Run refund\?/s);
    terminal.keys("Up", "Enter");
    await terminal.sees('"cents": 500');
    terminal.keys("BSpace", "BSpace");
    await terminal.enter("", "cannot be read");
    await terminal.enter(', "cents": "many"}', "Invalid arguments");
    await terminal.sees('"cents": "many"');
    terminal.keys("Up", "End", ...Array(6).fill("BSpace"));
    const shown = await terminal.enter("25", "You said: yes please wait");
    expect(linesOf(folder, "refunds.txt")).toEqual(["a 500", "c 25"]);
    expect(shown).toMatch(/Result: .*too late/s);
  });

  test("asks a question inline", async () => {
    const terminal = await open();
    const ask = calling(["ask_user", { question: "Which **size**?", options: ["Small", "Large"] }]);
    await terminal.enter(ask, "Which size?");
    await terminal.sees("Your answer");
    terminal.keys("Down", "Enter");
    await terminal.sees("Result: Large");
    await terminal.enter(ask, /Result: Large.*Your answer/s);
    await terminal.enter("Huge", "Result: Huge");
  });

  test("shows a sign-in link whole, and goes on once the person says so", async () => {
    const link = `https://login.example/authorize?state=${"x".repeat(120)}`;
    // Makes the server's questions look as its sign-ins do.
    const server = await serve(folder, { AGENTFOLD_DATA: tempFolder() });
    const proxy = http.createServer(async (request, response) => {
      const body = request.method === "POST" ? { answer: "in", ...(await json(request)) } : undefined;
      const reply = await server.api(request.url, {
        body: body && (body.decision ? body : { ...body, answer: undefined }),
        headers: request.headers["last-event-id"] && { "last-event-id": request.headers["last-event-id"] },
      });
      response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") });
      response.end(reply.text.replaceAll('"kind":"question"', `"kind":"sign-in","url":"${link}"`));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    cleanUp(() => proxy.close().closeAllConnections());
    const terminal = await open(["--url", `http://127.0.0.1:${proxy.address().port}`]);
    await terminal.enter(calling(["ask_user", { question: "?" }]), "Open the link");
    expect(terminal.text("-J")).toContain(`needs you to sign in\n${link}`);
    await terminal.enter("", "Result: in");
  });

  test("takes several lines, a paste as it is, and earlier messages from the history", async () => {
    const terminal = await open();
    terminal.type("one\\");
    terminal.keys("Enter");
    terminal.type("two");
    terminal.keys("M-Enter");
    await terminal.enter("三", "You said: one");
    expect(lastSent()).toBe("one\ntwo\n三");
    const pasted = Array.from({ length: 40 }, (_, index) => `line\t${index}`).join("\n");
    terminal.paste(pasted);
    await terminal.sees("+40 lines]");
    await terminal.enter("", "You said: line");
    expect(lastSent()).toBe(pasted);

    const next = await open();
    next.keys("Up", "Enter");
    await next.sees("You said: line");
    expect(lastSent()).toBe(pasted);
  });

  test("keys that outrun the menu of completions are sent as typed", async () => {
    const terminal = openTerminal(folder, ["chat"]);
    await terminal.idle();
    terminal.type("/");
    await terminal.sees("→ /");
    terminal.keys("BSpace", "hello", "Enter");
    await terminal.sees("You said: hello");
    await terminal.idle();
    terminal.type("/rev");
    await terminal.sees("→ /review");
    terminal.keys("iew B-2", "Enter");
    await terminal.sees("You said: Review B-2.");
  });

  test("completes commands and paths, attaches and saves files, and switches profile and session", async () => {
    const here = write(tempFolder(), { "my notes.txt": "buy tea", "report.txt": "mine" });
    const terminal = openTerminal(here, ["chat", "--project", folder]);
    await terminal.idle();
    terminal.type("/rev");
    await terminal.sees(/\/review ORDER +Review an order/);
    terminal.keys("Tab");
    await terminal.enter("A-7", "You said: Review A-7.");
    terminal.type("/attach my");
    await terminal.sees("→ my notes.txt");
    terminal.keys("Tab");
    await terminal.enter("", "Goes with your next message: my notes.txt");
    await terminal.enter("/model fast", "fast · local/small · + my notes.txt");
    await terminal.enter("read it", /› read it.*You said/s);
    expect(JSON.stringify(lastSent())).toContain("buy tea");
    expect(model.requests.at(-1).model).toBe("small");
    await terminal.enter(calling(["report"]), "keep it with /save");
    await terminal.enter("/save", "Saved");
    expect([read(here, "report.txt"), read(here, "report-2.txt")]).toEqual(["mine", "all is well"]);
    await terminal.enter("/export", /Exported.*Saved/s);
    const exported = fs.readdirSync(here).find((name) => name.endsWith(".md"));
    expect(read(here, exported)).toContain("You said: Review A-7.");
    await terminal.enter("/new", /Started the session.*\n local\/m · /s);
    await terminal.enter("/resume", /── \/review A-7 ──.*fast · local\/small/s);
    await terminal.enter("/modle", 'Did you mean "/model"?');
  });

  test("shows escape sequences as text, and survives deep nesting", async () => {
    const terminal = await open();
    const title = terminal.title();
    await terminal.enter("escapes", "a\\u001b]0;taken\\u0007b\\u001b[2Jc\\u009b31m");
    await terminal.enter(calling(["echo", { text: ESCAPES }]), "└ a\\u001b]0;taken");
    await terminal.enter("deep", "bottom");
    expect(terminal.title()).toBe(title);
    expect(await terminal.idle()).toMatch(/^earlier output/);
  });

  test("keeps the scrollback whole through a long answer and resizes, without colours under NO_COLOR", async () => {
    const terminal = await open([], { env: { NO_COLOR: "1" } });
    await terminal.enter("long", "Paragraph 59 ends.");
    await terminal.enter("markdown", "const tea");
    terminal.type("漢字".repeat(30));
    await terminal.sees("漢字漢字");
    for (const [columns, rows] of [
      [50, 24],
      [100, 15],
    ]) {
      terminal.resize(columns, rows);
      await terminal.sees(new RegExp(`\n─{${columns}}\n [^─]*\n─{${columns}}\n .*$`));
    }
    const shown = terminal.text("-e");
    expect(shown).toMatch(/^earlier output/);
    expect(shown).toContain(LONG);
    expect([count(shown, "Paragraph"), count(shown, "Alt-Enter"), count(shown, "漢")]).toEqual([60, 1, 30]);
    expect(shown).not.toContain("\x1b[");
  });

  test("takes up a waiting turn again, and notices a decision made elsewhere", async () => {
    const first = await open(["--session", "later"]);
    await first.enter(calling(["refund", { id: "z", cents: 1 }]), "Run refund?");
    first.keys("C-d");
    await first.sees("exit status 0");
    const second = openTerminal(folder, ["chat", "--continue"]);
    await second.sees("Run refund?");
    const { approvals } = (await cli(folder, ["approvals", "list", "--json"])).json;
    await cli(folder, ["approvals", "approve", approvals.find(({ sessionId }) => sessionId === "later").id]);
    await second.sees("Result: refunded 1");
    expect(await second.idle()).not.toContain("Run refund?");
  });

  test("talks to a deployed agent with a token, and waits for whoever has to approve", async () => {
    const env = { AGENTFOLD_DATA: tempFolder(), AGENTFOLD_TOKEN: "admin-token-of-some-length-0123456789" };
    const token = (await cli(folder, ["token", "create", "ada"], { env })).stdout.trim();
    const server = await serve(folder, env);
    const terminal = openTerminal(tempFolder(), ["chat", "--url", server.url], { env: { AGENTFOLD_TOKEN: token } });
    await terminal.idle();
    await terminal.enter(calling(["close"]), /Someone else has to decide.*Waiting for a decision/s);
    const { id } = await until("the approval", async () => (await server.api("/api/approvals")).body.approvals[0]);
    await server.api(`/api/approvals/${id}`, { body: { decision: "approve" } });
    await terminal.sees("Result: closed");
    await terminal.enter(calling(["refund", { id: "q", cents: 2 }]), "Run refund?");
    terminal.keys("C-c");
    await terminal.sees("Cancelled.");
    await server.kill();
    await terminal.enter("anyone there", "The agent cannot be reached");
    await terminal.idle();
  });
});
