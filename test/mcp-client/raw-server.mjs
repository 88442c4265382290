// A server on standard input and output that bends the protocol in the way that its first argument names.
import fs from "node:fs";
import { createInterface } from "node:readline";

const [mode] = process.argv.slice(2);
const tool = (name, inputSchema = { type: "object" }, more = {}) => ({
  name,
  description: `Does ${name}.`,
  inputSchema,
  ...more,
});
const takes = (name, schema) => ({ type: "object", properties: { [name]: schema }, required: [name] });
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const tools = {
  plain: [
    tool("env"),
    tool("die"),
    tool("grow"),
    tool("read", undefined, { annotations: { readOnlyHint: true } }),
    tool("write", takes("count", { type: "integer" })),
    tool("drop.all"),
  ],
  odd: [
    tool("either", { anyOf: [takes("id", { type: "integer" }), takes("email", { type: "string" })] }),
    tool("pair", takes("at", { type: "array", items: [{ type: "number" }, { type: "string" }] })),
    tool("python", takes("word", { type: "string", pattern: "(?P<all>.*)" })),
    tool("dangling", takes("a", { $ref: "#/$defs/gone" })),
    tool("misspelt", takes("a", { type: "strng" })),
    { description: "No name." },
    ...["a.b", "a/b", "a_b", `${"x".repeat(70)}1`, `${"x".repeat(70)}2`].map((name) => tool(name)),
  ],
  many: [...Array.from({ length: 300 }, (_, index) => tool(`filler${index}`)), tool("forecast_weather")],
}[mode] ?? [tool("one"), tool("two"), tool("three")];

function list(cursor = "0") {
  if (mode === "stuck") return { tools, nextCursor: "again" };
  const end = Number(cursor) + 2;
  return { tools: tools.slice(Number(cursor), end), nextCursor: end < tools.length ? String(end) : undefined };
}

function call({ name, arguments: args }) {
  fs.appendFileSync("calls.txt", `${name}\n`);
  if (name === "die") process.exit(1);
  if (name === "read")
    return { content: [{ type: "text", text: "A page." }], structuredContent: { content: "A page." } };
  if (name === "grow") {
    tools.push(tool("grown"));
    send({ method: "notifications/tools/list_changed" });
  }
  return { content: [], structuredContent: name === "env" ? { ...process.env, pid: process.pid } : { name, args } };
}

fs.appendFileSync("starts.txt", `${mode}\n`);
if (fs.existsSync("down")) process.exit(1);
// It does not end with its input.
setInterval(() => {}, 1000);
console.log("Starting up, which is no JSON.");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || mode === "silent") continue;
  const greeting = {
    protocolVersion: "2025-03-26",
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: mode, version: "1" },
  };
  send({
    id,
    result: method === "initialize" ? greeting : method === "tools/list" ? list(params.cursor) : call(params),
  });
}
