import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { CLI, cli, startNode, until } from "../support/process.mjs";
import { linesOf, read, tempFolder, write } from "../support/project.mjs";
import { CLIENTS, connect, refusal } from "./clients.mjs";
import { SHOP } from "./shop.mjs";

const request = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
const callOf = (id, name, given) => request(id, "tools/call", { name, arguments: given });
const messagesIn = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const shop = write(tempFolder(), {
  ...SHOP,
  "Agent.yaml": "limits: { requestBytes: 2000 }\n",
  "services.ts":
    'import fs from "node:fs";\nexport default () => ({ close: () => fs.appendFileSync("ledger.txt", "closed\\n") });\n',
  "mcp/Few.yml": "\uFEFFtools:\r\n  - greet\r\n",
  "mcp/agent.yaml": "agent: true\n",
});

test("a tools folder alone is a server, which leaves no data behind", async () => {
  const folder = write(tempFolder(), {
    "tools/add.ts":
      'console.log("loading");\n/** @AITool Adds. */\nexport const add = (a: number, b: number) => a + b;',
  });
  const peer = await connect(CLIENTS[0], { folder });
  expect((await peer.call("add", { a: 1, b: 2 })).structuredContent).toEqual({ result: 3 });
  expect([peer.errors, fs.readdirSync(folder).sort()]).toEqual([[], [".build", "tools"]]);
  write(folder, { ".build/mcp-development/app/tools/written.txt": "by a tool" });
  expect((await cli(folder, ["clean"])).stderr).toMatch(/It is now .data.rescued.*written.txt/);
});

test("each malformed message gets its error, and the server lives", async () => {
  const rows = [
    ["not json", null, -32700],
    [Buffer.from([34, 255, 34]), null, -32700],
    ["null", null, -32600],
    ["[]", null, -32600],
    [`[${Array(101).fill(request(1, "ping"))}]`, null, -32600],
    ['{"id":2,"method":"ping"}', 2, -32600],
    ['{"jsonrpc":"2.0","id":3}', 3, -32600],
    [request({}, "ping"), null, -32600],
    [request(4, "ping", []), 4, -32600],
    [callOf(5, "greet", JSON.parse(`${'{"a":'.repeat(70)}1${"}".repeat(70)}`)), 5, -32600],
    [callOf(6, "count", { upTo: 0 }).replace(":0", ":12345678901234567891"), 6, -32600],
    [callOf(7, "greet", { name: "x".repeat(200_000) }), 7, -32600],
    [JSON.stringify({ method: "ping", params: { a: "x".repeat(200_000) }, jsonrpc: "2.0", id: "b-7" }), "b-7", -32600],
    [JSON.stringify({ params: { id: 70, a: "x".repeat(3000), b: { c: 1, id: 71 } } }), null, -32600],
    [request(8, "constructor"), 8, -32601],
    [request(9, "resources/list"), 9, -32601],
    [request(10, "tools/call"), 10, -32602],
    [callOf(11, "greet", "text"), 11, -32602],
    [request(12, "initialize"), 12, -32602],
    [request(13, "tools/list", { cursor: "next" }), 13, -32602],
  ];
  const ignored = ["", " \r", request(undefined, "notifications/cancelled"), '{"jsonrpc":"2.0","id":"x","result":1}'];
  const lines = [...rows.map(([line]) => line), ...ignored, `\uFEFF${callOf("last", "greet", { name: "Ada" })}\r`];
  const input = Buffer.concat(lines.flatMap((line) => [Buffer.from(line), Buffer.from("\n")]).slice(0, -1));
  const { stdout, code } = await cli(shop, ["mcp"], { input });
  const answers = messagesIn(stdout).map(({ id, error, result }) => `${id} ${error?.code ?? result.content[0].text}`);
  expect(answers.sort()).toEqual([...rows.map(([, id, error]) => `${id} ${error}`), "last Hello, Ada"].sort());
  expect(code).toBe(0);
});

test("a batch gets one list of responses, until the client has settled on a revision that has none", async () => {
  const greeting = (id, protocolVersion) => request(id, "initialize", { protocolVersion });
  const notice = request(undefined, "notifications/initialized");
  const lines = [
    greeting("old", "2025-03-26"),
    `[${notice}]`,
    `[${[callOf(1, "greet", { name: "Ada" }), notice, request(2, "ping"), "7", greeting(3, "2025-03-26")]}]`,
    greeting("new", "2025-06-18"),
    `[${request(4, "ping")}]`,
  ];
  const said = messagesIn((await cli(shop, ["mcp"], { input: lines.join("\n") })).stdout);
  const invalid = { code: -32600 };
  expect(said.filter(Array.isArray)).toMatchObject([
    [
      { jsonrpc: "2.0", id: 1, result: { content: [{ text: "Hello, Ada" }] } },
      { id: 2, result: {} },
      { id: null, error: invalid },
      { id: 3, error: invalid },
    ],
  ]);
  expect(said.filter(({ error }) => error)).toMatchObject([{ id: null, error: invalid }]);
  expect(said).toHaveLength(4);
});

test("text with millions of escapes arrives whole, also beside a large number", async () => {
  const folder = write(tempFolder(), {
    "tools/size.ts":
      "/** @AITool Measures. */\nexport const size = (text: string, most: number) => Math.min(text.length, most);",
  });
  const text = `${"a\n".repeat(4_000_000)}"12345678901234567891"`;
  const { stdout } = await cli(folder, ["mcp"], { input: callOf(1, "size", { text, most: 1e18 }) });
  expect(messagesIn(stdout)[0].result.structuredContent).toEqual({ result: text.length });
});

test("files serve as input and output, and a name chooses the tools", () => {
  write(shop, { "in.txt": `${request(1, "tools/list")}\n` });
  const stdio = [fs.openSync(path.join(shop, "in.txt")), fs.openSync(path.join(shop, "out.txt"), "w"), "inherit"];
  execFileSync(process.execPath, [CLI, "mcp", "few"], { cwd: shop, stdio });
  expect(JSON.parse(read(shop, "out.txt")).result.tools.map(({ name }) => name)).toEqual(["greet"]);
});

test("a signal aborts the calls and closes the services", async () => {
  const server = startNode([CLI, "mcp"], { cwd: shop });
  server.child.stdin.write(`${callOf(1, "hold", { file: "never" })}\n`);
  await until("the call to start", () => linesOf(shop, "ledger.txt").at(-1) === "holding never");
  expect(await server.kill("SIGTERM")).toBe(0);
  expect(messagesIn(server.stdout)).toMatchObject([{ result: refusal(/may have taken effect/) }]);
  expect(linesOf(shop, "ledger.txt").slice(-2)).toContain("closed");
});

test("a question that the client leaves unanswered is no approval", async () => {
  const server = startNode([CLI, "mcp"], { cwd: shop });
  const greeting = request(1, "initialize", { protocolVersion: "2025-06-18", capabilities: { elicitation: {} } });
  server.child.stdin.write(`${greeting}\n${callOf(2, "refund", { id: "left" })}\n`);
  await until("the question", () => server.stdout.includes("elicitation/create"));
  server.child.stdin.end();
  expect(await server.exited).toBe(0);
  expect(messagesIn(server.stdout).at(-1)).toMatchObject({ id: 2, result: refusal(/Nobody approved/) });
  expect(linesOf(shop, "ledger.txt")).not.toContain("refund left");
});

test("with afterTool, results are the hook's and no output schema is promised", async () => {
  const folder = write(tempFolder(), {
    "tools/card.ts": `/** @AITool Reads. */
      export async function card(number: string, { attach }: import("agentfold").ToolContext) {
        await attach({ name: "card.txt", mediaType: "text/plain", data: number });
        return { number };
      }`,
    "interceptors/redact.ts":
      'export const afterTool = ({ result }) => (result.number === "0" ? { refuse: "No." } : { result: "hidden" });',
  });
  const peer = await connect(CLIENTS[2], { folder });
  expect(peer.tools.card.outputSchema).toBeUndefined();
  expect(await peer.text("card", { number: "1" })).toBe("hidden");
  expect(await peer.call("card", { number: "0" })).toEqual(refusal(/^The tool ran, but its result is withheld. No.$/));
});

test("a tool reads the vault, whose values are masked", async () => {
  const folder = write(tempFolder(), {
    "tools/key.ts": `/** @AITool Reads. */
      export const key = ({ secret }: import("agentfold").ToolContext) => secret("KEY").length + " " + secret("KEY");`,
  });
  await cli(folder, ["vault", "set", "KEY"], { input: "from-the-vault" });
  expect(await (await connect(CLIENTS[0], { folder })).text("key")).toBe("14 [secret]");
});

test.each([
  [["fe"], shop, /There is no mcp\/fe.yaml. Did you mean "few"/],
  [["agent"], shop, /There is no instructions.md/],
  [[], tempFolder(), /There is no tool in/],
  [[], write(tempFolder(), { "tools/a.ts": "/** @AITool Does. */\nfunction a() {}" }), /not exported/],
])("a server that cannot start says why (%#)", async (words, folder, message) => {
  const { code, stdout, stderr } = await cli(folder, ["mcp", ...words]);
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringMatching(message)]);
});
