import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { link } from "../compiler/support.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { CLI, cli, startNode, until } from "../support/process.mjs";
import { linesOf, project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";
import { collect, connect, eventsOf } from "../support/server.mjs";

const tool = (name, body, { parameters = "", tags = "", top = "" } = {}) =>
  `${top}\n/** A tool. @AITool ${tags} */\nexport async function ${name}(${parameters}) { ${body} }\n`;

async function dev(folder, { env, flags = [] } = {}) {
  const app = startNode([CLI, "dev", "--port", "0", ...flags], { cwd: folder, env });
  const port = await until("dev to listen", () => /http:\/\/[\d.]+:(\d+)/.exec(app.stderr)?.[1]);
  const server = connect(`http://127.0.0.1:${port}`, env);
  const status = async () => (await server.api("/api/dev")).body;
  const say = async (...call) => (await server.run(calling(call))).output;
  const answers = (expected, ...call) => until(`the answer ${expected}`, async () => (await say(...call)) === expected);
  const breaks = (code) =>
    until(code, async () => (await status()).diagnostics.find((diagnostic) => diagnostic.code === code));
  return { ...server, app, port, status, say, answers, breaks };
}

function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, they linger as zombies.
    return process.platform !== "linux" || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

let model;
beforeAll(async () => {
  model = await obedientModel();
});
const agent = (files) => project({ "Agent.yaml": model.yaml, ...files });

describe("while it runs", () => {
  let folder;
  let outside;
  let server;
  const FS = 'import fs from "node:fs";';
  const gated = (word) =>
    tool(
      "gated",
      `fs.appendFileSync("starts.log", process.pid + "\\n");
      while (!fs.existsSync("go.flag")) await new Promise((resolve) => setTimeout(resolve, 10));
      return "${word}";`,
      { top: FS },
    );
  const counter = (name, step) =>
    tool(name, `return String(count(${step}));`, { top: 'import { count } from "../lib/count.ts";' });
  const promptHolds = (text) =>
    until(`the prompt to hold ${text}`, async () => {
      await server.run("hello");
      return JSON.stringify(model.requests.at(-1)).includes(text);
    });

  beforeAll(async () => {
    outside = write(path.join(tempFolder(), "dist"), { "far.ts": 'export const far = "far 1";' });
    const far = `import { far } from "../../${path.basename(path.dirname(outside))}/dist/far.ts";`;
    folder = agent({
      ".env": "COLOUR=red\nREAL=file\n",
      "lib/count.ts": "let total = 0;\nexport const count = (step: number) => (total += step);",
      "lib/word.ts": 'export const word = "word 1";',
      "tools/plain.ts": tool("plain", 'return "one";'),
      "tools/word.ts": tool("said", 'return word + ", " + far;', {
        top: `import { word } from "../lib/word.ts";${far}`,
      }),
      "tools/env.ts": tool("env", "return `${process.env.COLOUR} ${process.env.REAL}`;"),
      "tools/gated.ts": gated("old"),
      "tools/pay.ts": tool("pay", 'return "paid 1";', { tags: "@approval" }),
      "tools/up.ts": counter("up", 1),
      "tools/down.ts": counter("down", -1),
      "tools/quit.ts": tool("quit", 'process.kill(process.pid, "SIGKILL");'),
      "tools/echo.ts": tool("echo", "return text;", { parameters: "text: string" }),
      ...Object.fromEntries([..."abcdefgh"].map((name) => [`tools/${name}.ts`, tool(name, "return 1;")])),
    });
    server = await dev(folder, { env: { REAL: "real" } });
  });

  test("edits go live while no request fails and the session goes on", async () => {
    const results = [];
    let isEditing = true;
    const clients = ["x", "y", "z"].map(async (sessionId) => {
      while (isEditing) results.push(await server.run(calling(["plain"]), { sessionId }));
    });
    for (const word of ["two", "three", "four"]) {
      write(folder, { "tools/plain.ts": tool("plain", `return "${word}";`) });
      await server.answers(word, "plain");
    }
    isEditing = false;
    await Promise.all(clients);
    expect(results.filter(({ status }) => status !== "completed")).toEqual([]);
    const { messages } = (await server.api("/api/sessions/x")).body;
    expect(messages.filter(({ role }) => role === "user")).toHaveLength(
      results.filter(({ sessionId }) => sessionId === "x").length,
    );
  });

  test("a file saved by rename, again and again", async () => {
    for (const word of ["renamed 1", "renamed 2"]) {
      write(folder, { "tools/plain.ts.tmp": tool("plain", `return "${word}";`) });
      fs.renameSync(path.join(folder, "tools/plain.ts.tmp"), path.join(folder, "tools/plain.ts"));
      await server.answers(word, "plain");
    }
  });

  test("a file that is saved again during a build never goes live half written", async () => {
    write(folder, { "tools/plain.ts": tool("plain", 'return "before";') });
    await server.answers("before", "plain");
    const { build } = await server.status();
    // While the lock is held, a build reads its sources and cannot finish.
    const lock = path.join(folder, ".build/dev-development/lock");
    fs.writeFileSync(lock, String(process.pid));
    write(folder, { "tools/plain.ts": "// The first half.\n" });
    for (const _ of [1, 2]) expect(await server.say("plain")).toBe("before");
    write(folder, { "tools/plain.ts": tool("plain", 'return "whole";') });
    expect(await server.say("plain")).toBe("before");
    fs.rmSync(lock);
    await server.answers("whole", "plain");
    expect((await server.status()).build).toBe(build + 1);
  });

  test("a file that is emptied for good is built all the same", async () => {
    write(folder, { "tools/h.ts": "" });
    await until("the tool to go", async () => (await server.say("h")).includes("no tool named"));
  });

  test("changed types are validated", async () => {
    write(folder, { "tools/a.ts": tool("a", "return typeof size;", { parameters: "size: number" }) });
    await server.answers("number", "a", { size: "3" });
    expect(await server.say("a", { size: "large" })).toContain("size");
  });

  test("imports from outside tools/ and the project, and a folder that is replaced", async () => {
    write(folder, { "lib/word.ts": 'export const word = "word 2";' });
    await server.answers("word 2, far 1", "said");
    write(outside, { "far.ts": 'export const far = "far 2";' });
    await server.answers("word 2, far 2", "said");
    fs.renameSync(path.join(folder, "lib"), path.join(folder, "old"));
    fs.cpSync(path.join(folder, "old"), path.join(folder, "lib"), { recursive: true });
    for (const word of ["word 3", "word 4"]) {
      write(folder, { "lib/word.ts": `export const word = "${word}";` });
      await server.answers(`${word}, far 2`, "said");
    }
  });

  test("a folder outside the project that is removed and made again", async () => {
    fs.rmSync(outside, { recursive: true });
    await server.breaks("unresolved-import");
    for (const far of ["far 3", "far 4"]) {
      write(outside, { "far.ts": `export const far = "${far}";` });
      await server.answers(`word 4, ${far}`, "said");
    }
  });

  test("a file that is saved before its folder is watched", async () => {
    const late = path.join(write(tempFolder(), { "late.ts": 'export const late = "built";' }), "late.ts");
    // The module saves the file as it loads, which is after the build has read it.
    const top = `${FS} import { late } from "../../${path.basename(path.dirname(late))}/late.ts";
      if (late === "built") fs.writeFileSync(${JSON.stringify(late)}, 'export const late = "saved";');`;
    write(folder, { "tools/c.ts": tool("c", "return late;", { top }) });
    await server.answers("saved", "c");
  });

  test("a module that tools share stays one module, also when an edit begins to import it", async () => {
    for (const [name, step] of [
      ["up", 10],
      ["b", 20],
    ]) {
      const { build } = await server.status();
      write(folder, { [`tools/${name}.ts`]: counter(name, step) });
      await until("the reload", async () => (await server.status()).build > build);
      expect((await server.run(calling([name], ["down"]))).output).toBe(`${step} | ${step - 1}`);
    }
  });

  test("an edit that is undone, and a package that reads .env as it loads", async () => {
    for (const word of ["done", "undone", "done"]) {
      write(folder, { "tools/plain.ts": tool("plain", `return "${word}";`) });
      await server.answers(word, "plain");
    }
    write(folder, {
      "node_modules/paint/package.json": '{ "type": "module" }',
      "node_modules/paint/index.js": "export const colour = process.env.COLOUR;",
      "package.json": "{}",
    });
    for (const word of ["dark", "light"]) {
      const top = 'import { colour } from "paint";';
      write(folder, { "tools/g.ts": tool("g", `return "${word} " + colour;`, { top }) });
      await server.answers(`${word} red`, "g");
    }
  });

  test(".env is read again, and the real environment wins", async () => {
    expect(await server.say("env")).toBe("red real");
    write(folder, { ".env": "COLOUR=blue\nREAL=file\n" });
    await server.answers("blue real", "env");
    expect(await server.say("g")).toBe("light blue");
    fs.rmSync(path.join(folder, ".env"));
    await server.answers("undefined real", "env");
  });

  test("new and deleted files, in new folders too", async () => {
    fs.mkdirSync(path.join(folder, "tools/deep/er"), { recursive: true });
    await server.status();
    write(folder, { "tools/deep/er/fresh.ts": tool("fresh", 'return "here";') });
    await server.answers("here", "fresh");
    fs.rmSync(path.join(folder, "tools/deep"), { recursive: true });
    await until("the tool to go", async () => (await server.say("fresh")).includes("no tool named"));
  });

  test("instructions, skills, knowledge and subagents", async () => {
    write(folder, { "instructions.md": "Speak like a pirate." });
    await promptHolds("Speak like a pirate.");
    write(folder, { "skills/knots/SKILL.md": "---\nname: knots\ndescription: Tying bowlines.\n---\nLoop it." });
    await promptHolds("Tying bowlines.");
    for (const fact of ["The parrot is green.", "The parrot is purple."]) {
      write(folder, { "knowledge/birds.md": fact });
      await until(fact, async () => (await server.say("search_knowledge", { query: "parrot" })).includes(fact));
    }
    write(folder, { "subagents/cook/instructions.md": "Cook.", "subagents/cook/Agent.yaml": "description: Cooks." });
    for (const dish of ["stew", "pie"]) {
      write(folder, { "subagents/cook/tools/dish.ts": tool("dish", `return "${dish}";`) });
      await server.answers(dish, "delegate_to_cook", { task: calling(["dish"]) });
    }
    await until("the subagent's steps", () => /call +↳ dish .*result +↳ dish \(\d+ ms\) pie/s.test(server.app.stderr));
  });

  test("a running tool and its stream finish on their build, whose process then ends", async () => {
    const stream = await server.send("/api/runs", { body: { input: calling(["gated"]), stream: true } });
    const [pid] = await until(
      "the tool to start",
      () => linesOf(folder, "starts.log").length && linesOf(folder, "starts.log"),
    );
    write(folder, { "tools/gated.ts": gated("new"), "tools/plain.ts": tool("plain", 'return "five";') });
    await server.answers("five", "plain");
    const joined = await server.send(`/api/runs/${stream.headers.get("x-run-id")}/events`);
    write(folder, { "go.flag": "" });
    for (const response of [stream, joined])
      expect((await collect(eventsOf(response))).at(-1).result).toMatchObject({ status: "completed", output: "old" });
    expect(linesOf(folder, "starts.log")).toEqual([pid]);
    await until("the old process to end", () => !isAlive(Number(pid)));
    expect(await server.say("gated")).toBe("new");
  });

  describe("a run that waits for approval", () => {
    const pay = (name, parameters, tags = "@approval") =>
      tool(name, 'fs.appendFileSync("paid.log", "1\\n"); return "paid " + JSON.stringify([...arguments]);', {
        parameters,
        tags,
        top: FS,
      });
    const payments = () => linesOf(folder, "paid.log").length;
    let edits = 0;
    async function save(source) {
      const word = `edit ${++edits}`;
      write(folder, { "tools/pay.ts": source + tool("edition", `return "${word}";`) });
      await server.answers(word, "edition");
    }
    async function waitThrough(source) {
      await save(pay("pay", "cents: number"));
      const { runId, approvals } = await server.run(calling(["pay", { cents: 5 }]));
      await save(source);
      const decide = (body) =>
        server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve", ...body } });
      return { decide, ended: () => server.ended(runId), before: payments() };
    }

    test("goes on with the edited tool", async () => {
      const { decide, ended, before } = await waitThrough(pay("pay", 'note = "new", cents: number'));
      expect((await decide()).status).toBe(200);
      expect((await ended()).output).toMatch(/^paid .*,5\]$/);
      expect(payments()).toBe(before + 1);
    });

    test("runs nothing if the tool is renamed", async () => {
      const { decide, ended, before } = await waitThrough(pay("transfer", "cents: number"));
      await decide();
      expect(await ended()).toMatchObject({ status: "completed", toolCalls: [{ name: "pay", status: "error" }] });
      expect(payments()).toBe(before);
    });

    test("runs nothing with arguments that no longer fit", async () => {
      const { decide, ended, before } = await waitThrough(pay("pay", "euros = 100"));
      await decide();
      expect((await ended()).toolCalls).toMatchObject([{ status: "error", result: expect.stringContaining("cents") }]);
      expect(payments()).toBe(before);
    });

    test("takes arguments that fit the new types", async () => {
      const { decide, ended } = await waitThrough(pay("pay", "euros: number"));
      expect((await decide({ arguments: { cents: 7 } })).status).toBe(400);
      expect((await decide({ arguments: { euros: 7 } })).status).toBe(200);
      expect((await ended()).output).toContain("paid [7]");
    });

    test("stays rejected if the tool no longer needs approval", async () => {
      const { decide, ended, before } = await waitThrough(pay("pay", "cents: number", ""));
      await decide({ decision: "reject" });
      expect((await ended()).toolCalls).toMatchObject([{ status: "rejected" }]);
      expect(payments()).toBe(before);
    });
  });

  test.each([
    ["syntax-error", "/** @AITool */\nexport function (", 2],
    ["load-failed", tool("c", "", { top: '\n\nthrow new Error("No luck");' }), 3],
  ])("%s is shown, followers hear of it, and the last good build serves on", async (code, source, line) => {
    const events = eventsOf(await server.send("/api/dev/events"));
    const { build } = (await events.next()).value;
    write(folder, { "tools/c.ts": source });
    expect(await server.breaks(code)).toMatchObject({ severity: "error", file: "tools/c.ts", line });
    await until("the terminal to show it", () => server.app.stderr.includes(`tools/c.ts:${line}: error ${code}`));
    expect((await events.next()).value).toMatchObject({ ok: false, build });
    expect(await server.say("plain")).toBe("five");
    write(folder, { "tools/c.ts": tool("c", `return "${code}";`) });
    for await (const status of events) if (status.ok && status.build > build) break;
    expect(await server.say("c")).toBe(code);
  });

  test("an import that leads nowhere is mended by creating the file", async () => {
    write(folder, { "tools/d.ts": tool("d", "return late;", { top: 'import { late } from "../later/late.ts";' }) });
    await server.breaks("unresolved-import");
    write(folder, { "later/late.ts": 'export const late = "at last";' });
    await server.answers("at last", "d");
  });

  test("a module that never finishes loading gives way to the next edit", async () => {
    write(folder, { "tools/e.ts": tool("e", "", { top: `${FS} fs.writeFileSync("spins.log", "1"); for (;;);` }) });
    await until("it to spin", () => linesOf(folder, "spins.log").length);
    write(folder, { "tools/e.ts": tool("e", 'return "calm";') });
    await server.answers("calm", "e");
  });

  test("a crash is reported, and the agent is started again, also while a file is broken", async () => {
    write(folder, { "tools/f.ts": "/** @AITool */ export function (" });
    await server.breaks("syntax-error");
    expect((await server.run(calling(["quit"]))).error.code).toBe("crashed");
    await server.answers("five", "plain");
    expect(server.app.stderr).toContain("SIGKILL");
    write(folder, { "tools/f.ts": tool("f", 'return "whole";') });
    await server.answers("whole", "f");
  });

  test("steps are printed, and escape sequences stay text", async () => {
    const { runId } = await server.run(calling(["echo", { text: "\u001b[2Jgone\nforged" }]));
    const lines = () => server.app.stderr.split("\n").filter((line) => line.includes(` ${runId.slice(-5)} `));
    await until("the run's last line", () => lines().length === 5);
    expect(lines().map((line) => line.split(/ +/)[2])).toEqual(["user", "call", "result", "agent", "end"]);
    expect(lines()[3]).toContain("\\u001b[2Jgone forged");
    expect(server.app.stderr).not.toContain("\u001b");
    expect(server.app.stdout).toBe("");
  });

  test("a file that nothing reads causes no reload", async () => {
    const { build } = await server.status();
    write(folder, { "notes.txt": "x", "tools/.plain.ts.swp": "x" });
    await server.say("plain");
    expect((await server.status()).build).toBe(build);
  });

  test("the access rules are those of serve, and only admins see the status", async () => {
    const statusWith = (headers) =>
      new Promise((resolve) =>
        http.get(`${server.url}/api/dev`, { headers }, (reply) => resolve(reply.resume().statusCode)),
      );
    for (const headers of [{ host: "example.test" }, { origin: "http://example.test" }, { "x-forwarded-for": "x" }])
      expect(await statusWith(headers)).toBe(403);
    expect(await statusWith({})).toBe(200);
    const create = async (...words) => (await cli(folder, ["token", "create", ...words])).stdout.trim();
    const tokens = [undefined, await create("member"), await create("boss", "--role", "admin")];
    for (const route of ["/api/dev", "/api/dev/events"]) {
      const replies = await Promise.all(tokens.map((token) => server.send(route, { token, method: "HEAD" })));
      expect(replies.map(({ status }) => status)).toEqual([401, 403, 200]);
    }
  });
});

test("it follows a workspace's built package, and the schemas behind a tool's types", async () => {
  const built = write(tempFolder(), {
    "package.json": '{ "name": "fees", "type": "module", "exports": "./dist/index.js" }',
    "dist/index.js": 'export { fee } from "./fee.js";',
    "dist/fee.js": 'export const fee = "fee 1";',
  });
  const size = (most) => `import { z } from "zod";
    const Size = z.number().max(${most}, "over ${most}");
    export type Size = z.infer<typeof Size>;`;
  const folder = agent({
    "lib/size.ts": size(5),
    "tools/fee.ts": tool("cost", "return fee;", { top: 'import { fee } from "fees";' }),
    "tools/box.ts": tool("box", 'return "boxed";', {
      parameters: "size: Size",
      top: 'import type { Size } from "../lib/size.ts";',
    }),
  });
  link(folder, "node_modules/fees", built);
  link(folder, "node_modules/zod", path.join(REPOSITORY, "node_modules/zod"));
  const server = await dev(folder);
  await server.answers("fee 1", "cost");
  write(built, { "dist/fee.js": 'export const fee = "fee 2";' });
  await server.answers("fee 2", "cost");
  // As a package's own build does it.
  fs.rmSync(path.join(built, "dist"), { recursive: true });
  await server.breaks("unresolved-import");
  write(built, { "dist/index.js": 'export const fee = "fee 3";' });
  await server.answers("fee 3", "cost");
  expect(await server.say("box", { size: 7 })).toContain("over 5");
  write(folder, { "lib/size.ts": size(9) });
  await server.answers("boxed", "box", { size: 7 });
});

test("it starts on a broken project, and tells callers nothing about it", async () => {
  const folder = agent({ "tools/hidden.ts": "/** @AITool */ export function (" });
  const server = await dev(folder);
  const refused = await server.api("/api/dev");
  expect([refused.status, refused.body.error.code]).toEqual([503, "not-built"]);
  expect(refused.text).not.toContain("hidden");
  write(folder, { "tools/hidden.ts": tool("found", 'return "mended";') });
  await server.answers("mended", "found");
});

test("two on one project do not share their output", async () => {
  const folder = agent({ "tools/word.ts": tool("word", 'return "one";') });
  const servers = [await dev(folder), await dev(folder)];
  write(folder, { "tools/word.ts": tool("word", 'return "two";') });
  for (const server of servers) await server.answers("two", "word");
  expect(fs.readdirSync(path.join(folder, ".build")).sort()).toEqual(["dev-development", "dev-development+2"]);
});

test("with no credentials it refuses another address", async () => {
  const { code, stderr } = await cli(agent(), ["dev", "--port", "0", "--host", "0.0.0.0"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("listens only on this machine")]);
});

test.each([
  ["SIGINT", "", "disposed"],
  ["SIGKILL", "for (;;);", ""],
])("%s leaves no process behind", async (signal, rest, disposed) => {
  const top = 'import { spawn } from "node:child_process"; import fs from "node:fs";';
  const body = `const { pid } = spawn(process.execPath, ["-e", "setTimeout(() => {}, 60000)"], { stdio: "ignore" });
    fs.writeFileSync("pids.log", process.pid + "\\n" + pid); ${rest}`;
  const folder = agent({
    "tools/busy.ts": tool("busy", body, { top }),
    "services.ts": `${top} export default { close: () => fs.writeFileSync("closed.log", "disposed") };`,
    "closed.log": "",
  });
  const server = await dev(folder);
  server.say("busy").catch(() => {});
  await until("the tool to run", () => linesOf(folder, "pids.log").length === 2);
  // Resolves only when every process that shares dev's output has ended.
  expect(await server.app.kill(signal)).toBe(signal === "SIGINT" ? 0 : null);
  await until("the processes to end", () => !linesOf(folder, "pids.log").map(Number).some(isAlive));
  expect(read(folder, "closed.log")).toBe(disposed);
});
