// The default limits, just under and far over, in processes with a small heap.
import { once } from "node:events";
import http from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { diagnose, tool } from "../compiler/support.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { ANY_SANDBOX } from "../support/sandbox.mjs";
import { serve } from "../support/server.mjs";

const SMALL_HEAP = { NODE_OPTIONS: "--max-old-space-size=256" };
const MIB = 1024 * 1024;

const x = (length) => "x".repeat(length);
const listOf = (item, count) => `[${`${item},`.repeat(count - 1)}${item}]`;
const withExamples = (examples) =>
  `{"model":"desk","messages":[{"role":"user","content":"Hi"}],"examples":${examples}}`;

const SCRIPT = `import fs from "node:fs";
const [characters, files, bytes] = process.argv.slice(2).map(Number);
process.stdout.write("x".repeat(characters));
for (let n = 0; n < files; n++) {
  fs.writeFileSync("outputs/" + n, "");
  fs.truncateSync("outputs/" + n, bytes);
}`;

describe("a server", () => {
  let server;
  let model;
  beforeAll(async () => {
    model = await obedientModel();
    const folder = project({
      "Agent.yaml": `name: desk\n${model.yaml}tools: [search_files, run_skill_script]\n${ANY_SANDBOX}`,
      "skills/make/SKILL.md": "---\nname: make\ndescription: Makes files.\n---\nRun it.\n",
      "skills/make/make.mjs": SCRIPT,
    });
    server = await serve(await build(folder), SMALL_HEAP);
  });

  async function send(route, body, method = "POST") {
    const response = await fetch(server.url + route, { method, body });
    return { ok: response.ok, status: response.status, text: await response.text() };
  }
  const run = (fields) => send("/api/runs", JSON.stringify({ input: "Hi", ...fields }));
  const complete = (body) => send("/v1/chat/completions", body);
  const secret = (name, value) => send(`/api/vault/${name}`, JSON.stringify({ value }), "PUT");
  const textFile = (text) => ({ name: "a.txt", mediaType: "text/plain", data: btoa(text) });
  const call = async (name, args) => (await server.run(calling([name, args]))).toolCalls[0];
  const make = async (...args) =>
    (await call("run_skill_script", { name: "make", path: "make.mjs", args: args.map(String) })).result;

  test.each([
    ["nesting", 64, 15_000_000, "64 levels", (n) => complete(withExamples("[".repeat(n - 1) + "]".repeat(n - 1)))],
    ["values", 999_000, 15_000_000, "1000000 values", (n) => complete(withExamples(listOf("0", n)))],
    ["empty objects", 499_000, 10_000_000, "1000000 values", (n) => complete(withExamples(listOf("{}", n)))],
    ["files of a message", 100, 10_000, "at most 100", (n) => run({ files: Array(n).fill(textFile("a")) })],
    ["a page of a list", 1000, 100_000, "at most 1000", (n) => send(`/api/sessions?limit=${n}`, undefined, "GET")],
    ["days of usage", 400, 40_000, "400 days", (n) => send(`/api/stats?last=${n}d`, undefined, "GET")],
    ["a secret's name", 128, 12_800, "up to 128", (n) => secret(x(n), "value")],
    ["a secret's value", 65_536, 6_553_600, "65536 characters", (n) => secret("KEY", "k".repeat(n))],
  ])("%s: takes %i and refuses %i", async (_, under, over, named, attempt) => {
    expect(await attempt(under)).toMatchObject({ ok: true });
    expect(await attempt(over)).toMatchObject({ status: 400, text: expect.stringContaining(named) });
    expect((await server.api("/health")).status).toBe(200);
  });

  test.each([`"${"[{,".repeat(30_000)}`, `${"[".repeat(70_000)}\\`, `\\"${"[".repeat(70_000)}`])(
    "brackets in the long string %# are not nesting",
    async (text) => {
      expect(await complete(withExamples(JSON.stringify([text, text])))).toMatchObject({ ok: true });
    },
  );

  test.each([
    ["/v1/chat/completions", "1", 20_000],
    ["/api/chat", "{}", 20_000],
    ["/ag-ui", "{}", 20_000],
  ])("%s names the first of very many wrong messages", async (route, message, count) => {
    const body = (n) => `{"model":"desk","id":"a","threadId":"a","runId":"b","messages":${listOf(message, n)}}`;
    expect(await send(route, body(count))).toMatchObject({ status: 400, text: expect.stringContaining("messages.0") });
    expect(await send(route, body(count + 1))).toMatchObject({ status: 400, text: expect.stringContaining("20000") });
  });

  test("a short body gets all of its mistakes named", async () => {
    expect((await send("/api/runs", '{"input":1,"sesionId":"a"}')).text).toMatch(/must be.*string.*Did you mean/);
  });

  test("takes a body of 32 MiB, and refuses one of 3 GiB while it arrives", async () => {
    expect((await send("/api/runs", '{"input":"a"}'.padEnd(32 * MIB))).status).toBeLessThan(300);
    const request = http.request(`${server.url}/api/runs`, { method: "POST" });
    Readable.from(Array(3072).fill(Buffer.alloc(MIB))).pipe(request);
    const [response] = await once(request, "response");
    const { error } = await json(response);
    request.destroy();
    expect([response.statusCode, error.message]).toEqual([413, expect.stringContaining("limits.requestBytes")]);
  });

  test("refuses an upload of more than 256 MiB before it arrives", async () => {
    const headers = { "content-length": 256 * MIB + 1 };
    const request = http.request(`${server.url}/api/files`, { method: "POST", headers });
    request.flushHeaders();
    const [response] = await once(request, "response");
    const { error } = await json(response);
    request.destroy();
    expect([response.statusCode, error.message]).toEqual([413, expect.stringMatching(/268 MB.*limits.uploadBytes/)]);
  });

  test("the model sees a text file of 20,000 characters, and only the start of a longer one", async () => {
    const sent = async (length) => {
      await run({ files: [textFile(x(length))] });
      return JSON.stringify(model.requests.at(-1).messages);
    };
    expect((await sent(20_000)).includes(x(20_000))).toBe(true);
    const longer = await sent(20_001);
    expect([longer.includes(x(4000)), longer.includes(x(4001))]).toEqual([true, false]);
  });

  test("a search of sessions reads 250,000 characters of a message", async () => {
    const { sessionId } = await server.run(`${"tea ".repeat(62_490)}zeppelin ${"tea ".repeat(100)}walrus`);
    const found = async (word) => (await server.api(`/api/sessions?q=${word}`)).body.sessions.map(({ id }) => id);
    expect([await found("zeppelin"), await found("walrus")]).toEqual([[sessionId], []]);
  });

  test("a search of files takes 250 characters", async () => {
    expect((await call("search_files", { query: x(250) })).status).toBe("ok");
    expect((await call("search_files", { query: x(25_000) })).result).toContain("250");
  });

  test("a script gives 40,000 characters, 50 files and 32 MiB", async () => {
    const many = await make(4_000_000, 51, 1);
    expect(many.stdout).toBe(`${x(30_000)}\n[3960000 characters are left out]\n${x(10_000)}`);
    expect([many.attached.length, many.notAttached.length]).toEqual([50, 1]);
    expect(await make(0, 1, 32 * MIB + 1)).toEqual({ exitCode: 0, stdout: "", stderr: "", notAttached: ["0"] });
  });
});

describe("a build", () => {
  const names = (count) => Array.from({ length: count }, (_, n) => `job${n}`);
  const LIMITS = [
    ["a tool's name", 64, (n) => ({ "tools/long.ts": tool(x(n)) })],
    [
      "a subagent's name",
      52,
      (n) => ({
        [`subagents/${x(Math.min(n, 250))}/Agent.yaml`]: "description: Clerk\ninstructions: Help.\n",
        yaml: `subAgents: [${x(Math.min(n, 250))}]`,
      }),
    ],
    ["an MCP server's name", 32, (n) => ({ yaml: `mcpServers: [{ name: ${x(n)}, command: [node] }]` })],
    ["prompts", 8, (n) => ({ yaml: `ui: { prompts: [${names(n)}] }` })],
    [
      "pinned tools",
      4,
      (n) => ({
        "tools/jobs.ts": names(4)
          .map((name) => tool(name))
          .join(""),
        yaml: `toolOptions: { search_tools: { pinned: [${names(n)}] } }`,
      }),
    ],
  ];
  const projectOf = (parts) =>
    project({
      ...Object.assign({}, ...parts),
      yaml: undefined,
      "Agent.yaml": parts.map(({ yaml }) => yaml).join("\n"),
    });

  test("takes every name and list at its limit", async () => {
    const folder = projectOf(LIMITS.map(([, limit, files]) => files(limit)));
    expect(await cli(folder, ["build"], { env: SMALL_HEAP })).toMatchObject({ code: 0 });
  });

  test.each(LIMITS)("refuses %s far beyond %i", async (_, limit, files) => {
    const messages = (await diagnose(projectOf([files(limit * 100)]))).map(({ message }) => message);
    expect(messages.join("\n")).toMatch(new RegExp(`\\b${limit}\\b`));
  });
});
