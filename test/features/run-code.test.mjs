import * as XLSX from "@e965/xlsx";
import { beforeAll, describe, expect, test } from "vitest";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const TOOLS = `import fs from "node:fs";
import type { WorkflowContext } from "agentfold";
interface Customer { id: number; /** When they joined. */ since: Date; plan: "free" | "paid"; friends?: Customer[] }
const note = (line: string) => fs.appendFileSync("acts", line + "\\n");

/** Find a customer. @AITool @idempotent
 * @param id Their number */
export function findCustomer(id: number): Customer {
  if (id < 0) throw new Error("No such customer.");
  return { id, since: new Date(0), plan: id % 2 ? "paid" : "free" };
}
/** Pay. @AITool */
export function pay(name: string): string { note("pay " + name); return name; }
/** Refund. @AITool @approval */
export function refund(name: string): void { note("refund " + name); }
/** Wire. @AITool @hidden */
export function wire() { note("wire"); }
/** Audit. @AITool @roles auditor */
export function audit() { return 1; }
/** Unlisted. @AITool */
export function other() { return 1; }
/** Pay later. @AITool */
export async function payLater(name: string, flow: WorkflowContext) {
  try { await flow.receive(name); } finally { await flow.step("tidy", () => note("tidy " + name)); }
}`;

const SETTINGS = `tools: [run_code]
toolOptions:
  run_code: { tools: ["find*", "pay*", refund, wire, audit, "delegate*"], timeout: 3s, memoryBytes: 33554432, maxCalls: 400 }
  write_file: { roles: [writer] }
`;

const env = { AGENTFOLD_TOKEN: "t".repeat(40) };
let folder, model, server, member;

beforeAll(async () => {
  model = await obedientModel();
  const helper = { "subagents/helper/instructions.md": "Help.", "subagents/helper/Agent.yaml": "description: Helps." };
  folder = await build(project({ "Agent.yaml": model.yaml + SETTINGS, "tools/shop.ts": TOOLS, ...helper }));
  member = { token: (await cli(folder, ["token", "create", "ada"])).stdout.trim() };
  server = await serve(folder, env);
});

const start = (code, fields, options) => server.run(calling(["run_code", { code }]), fields, options);
const callOf = async (...given) => (await start(...given)).toolCalls[0];
const actsOf = (name) => linesOf(folder, "acts").filter((line) => line.includes(` ${name}`));
const decide = ({ id }, decision = "approve") => server.api(`/api/approvals/${id}`, { body: { decision } });

test("a program calls tools, and the model gets only what it returns and logs", async () => {
  const run = await start(`const ids: number[] = Array.from({ length: 300 }, (_, id) => id);
    const all = await Promise.all(ids.map((id) => tools.findCustomer({ id })));
    console.log("first", all[0]);
    return new Set(all.map(({ plan }) => plan));`);
  const logs = ['first {"id":0,"since":"1970-01-01T00:00:00.000Z","plan":"free"}'];
  expect(JSON.parse(run.output)).toEqual({ result: ["free", "paid"], logs });
  expect(run.toolCalls[0].toolCalls).toHaveLength(300);
  expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain('\\"id\\":299');
});

test("the model is shown the types of the tools that it may call, the same each time", async () => {
  await callOf("return 1", {}, member);
  const [first, second] = model.requests.slice(-2).map(({ messages }) => messages[0].content);
  expect(second).toBe(first);
  expect(first).toContain("/** Find a customer. */ findCustomer(args: { /** Their number */ id: number }): Promise<");
  expect(first).toContain('/** When they joined. */ since: string; plan: "free" | "paid"');
  expect(first).toContain("pay(args: { name: string }): Promise<string>;");
  expect(first).toContain("refund(args: { name: string }): Promise<null>;");
  expect(first).toMatch(/delegate_to_helper\(.*Promise<string>/);
  expect(first).not.toMatch(/wire|audit|other\(/);
});

test.each(["wire", "audit", "other", "run_code", "findCustomr"])(
  "a program cannot call %s, by any spelling",
  async (name) => {
    const named = await callOf(`await tools.pay({ name: "${name}" }); await tools.${name}({});`, {}, member);
    expect([named.result, actsOf(name)]).toEqual([expect.stringContaining(`has no tool named "${name}"`), []]);
    expect((await callOf(`return tools["${name}" + ""]({})`, {}, member)).result).toContain("There is no tool named");
  },
);

test("a program has the usual globals, and nothing that leads outside", async () => {
  const { result } = await callOf(`await new Promise((resolve) => setTimeout(resolve, 5));
    setTimeout(() => { throw new Error("Too late."); }, 60_000);
    const lacks = (work) => { try { work(); } catch (error) { return error.message; } };
    return [
      new URL("b?c=d", "https://a.example").searchParams.get("c"), new TextDecoder().decode(new TextEncoder().encode("é")),
      structuredClone({ a: 1n }), btoa("a"), (1234.5).toLocaleString("de-DE"), new Intl.NumberFormat().format(1e3),
      ["b", "ä", "C"].sort((a, b) => a.localeCompare(b)), new Date(0).toLocaleDateString(), Math.abs(Date.now() - ${Date.now()}) < 1e6,
      lacks(() => fetch("/")), lacks(() => process.env), typeof host, typeof control,
    ];`);
  expect(result.result ?? result).toEqual([
    ...["d", "é", { a: "1" }, "YQ==", "1.234,5", "1,000", ["ä", "b", "C"], "1/1/1970", true],
    ...[expect.stringContaining("only through tools"), expect.stringContaining("no process"), "undefined", "undefined"],
  ]);
});

test("files pass through the workspace, under the options of the tools for files", async () => {
  const data = Buffer.from("\ufeffname;fee;name\r\nMüller;-12;=1+1\r\n\r\n", "utf16le").toString("base64");
  const code = `const rows = parseCsv(await files.read("in.csv"));
    await files.write("outputs/out.csv", toCsv(rows));
    return [rows, await files.list("outputs"), await files.read("../x").catch(({ message }) => message)];`;
  const fields = { files: [{ name: "in.csv", mediaType: "text/csv", data }] };
  const { files, toolCalls } = await start(code, fields);
  expect(toolCalls[0].result.result).toEqual([
    [{ name: "Müller", fee: "-12", name_3: "=1+1" }],
    [{ path: "outputs/out.csv", size: files[0].size }],
    expect.stringContaining("outside the workspace"),
  ]);
  expect((await server.api(`/api/files/${files[0].id}`)).text).toBe(`name,fee,name_3\r\nMüller,-12,"'=1+1"`);
  expect((await callOf(code, fields, member)).result).toContain('There is no tool named "write_file"');
});

test("parseCsv reads files as spreadsheets save them", async () => {
  const sheet = XLSX.utils.aoa_to_sheet([
    ["name", "sum"],
    ["Jos|é", 12],
  ]);
  const contents = {
    "a.csv": Buffer.from("name,sum\r\nJosé Müller,12\r\n", "latin1"),
    "b.csv": Buffer.from("name;sum, EUR\r\nA;12,50\r\nB;7,00\r\n"),
    "c.csv": Buffer.from("sep=;\nname;sum\nA,B;1\n"),
    "d.xlsx": XLSX.write(XLSX.utils.book_new(sheet), { type: "buffer" }),
  };
  const files = Object.entries(contents).map(([name, data]) => ({
    name,
    mediaType: "text/csv",
    data: data.toString("base64"),
  }));
  const code = `return Promise.all(${JSON.stringify(Object.keys(contents))}.map(async (name) => parseCsv(await files.read(name))[0]))`;
  expect((await callOf(code, { files })).result.result).toEqual([
    { name: "José Müller", sum: "12" },
    { name: "A", "sum, EUR": "12,50" },
    { name: "A,B", sum: "1" },
    { name: "Jos|é", sum: "12" },
  ]);
});

test("calls made together wait together, and after a kill the program goes on as it was", async () => {
  const { runId, approvals } = await start(`const name = "k" + Math.random() + Date.now();
    await tools.pay({ name });
    const ends = await Promise.allSettled([1, 2, 3].map((n) => tools.refund({ name: name + n })));
    return [name, ends.map(({ reason }) => reason?.status)];`);
  expect(approvals).toHaveLength(3);
  await decide(approvals[1], "reject");
  await server.reach(runId, ["waiting"]);
  await server.kill();
  server = await serve(folder, env);
  for (const index of [2, 0]) await decide(approvals[index]);
  const [name, statuses] = (await server.ended(runId)).toolCalls[0].result.result;
  expect(statuses).toEqual([null, "rejected", null]);
  expect(actsOf(name).toSorted()).toEqual([`pay ${name}`, `refund ${name}1`, `refund ${name}3`]);
});

test("many calls of one tool are decided at once, and each is recorded alone", async () => {
  const refunds = (name, count) =>
    `await Promise.allSettled(Array.from({ length: ${count} }, (_, n) => tools.refund({ name: "${name}" + n })))`;
  const { runId, sessionId, approvals } = await start(`${refunds("many", 120)}; ${refunds("later", 3)}`);
  const ids = approvals.map(({ id }) => id);
  const decideAll = (given, options) =>
    server.api("/api/approvals", { body: { ids: given, decision: "approve" }, ...options });
  expect((await decideAll(ids, member)).body).toMatchObject({
    decided: [],
    refused: ids.map(() => ({ code: "not-found" })),
  });
  const program = ["run_code", { code: 'tools.pay({ name: "o" })' }];
  const other = await server.run(calling(program, program));
  expect((await decideAll([...ids, other.approvals[0].id])).text).toContain("one tool");
  await decide(approvals[0], "reject");
  const { decided, refused } = (await decideAll(ids)).body;
  expect([decided.length, refused]).toMatchObject([119, [{ id: ids[0], code: "already-decided" }]]);
  await until("the next calls", async () => (await server.api(`/api/runs/${runId}`)).body.approvals.length === 3);
  expect((await cli(folder, ["approvals", "list", "--run", runId, "--json"])).json.approvals).toHaveLength(3);
  expect((await cli(folder, ["approvals", "approve", "--run", runId, "--tool", "refund"])).stderr).toContain(
    "Approved 3 of 3",
  );
  await server.ended(runId);
  expect([actsOf("many").length, actsOf("later").length]).toEqual([119, 3]);
  expect((await server.api(`/api/sessions/${sessionId}`)).text.match(/"decision":"approve","by"/g)).toHaveLength(122);
});

test("a call that another program of the run has made needs approval", async () => {
  const program = ["run_code", { code: 'await tools.findCustomer({ id: 1 }); return tools.pay({ name: "twice" })' }];
  const { approvals } = await server.run(calling(program, program));
  expect([approvals, actsOf("twice")]).toMatchObject([[{ tool: "pay" }], ["pay twice"]]);
});

test("cancelling stops a program whatever it catches, and lets its workflow tidy up", async () => {
  const waiting = await start('try { await tools.payLater({ name: "w" }); } catch { await tools.pay({ name: "w" }); }');
  const spinning = await start('await tools.pay({ name: "spin" }); for (;;);', { background: true });
  await until("the program to spin", () => actsOf("spin").length);
  for (const { runId } of [waiting, spinning])
    expect((await server.api(`/api/runs/${runId}/cancel`, { body: {} })).body).toMatchObject({ status: "cancelled" });
  expect(actsOf("w")).toEqual(["tidy w"]);
});

describe("the model gets a clear error for", () => {
  test.each([
    ["a syntax error", "const a = 1;\nconst = 2;", /Line 2: SyntaxError/],
    ["an import", 'import fs from "fs"; fs.rm(".")', /Line 1: A program can import nothing/],
    [
      "an exception",
      'console.log("so far");\nawait tools.pay({ name: "e" });\nnull.x',
      /Line 3: TypeError.*so far.*- pay \{"name":"e"\}: ok/s,
    ],
    [
      "a call that fails",
      "\nawait tools.findCustomer({ id: -1 })",
      /Line 2: ToolError: findCustomer: No such customer/,
    ],
    [
      "one that is not awaited",
      "[-1].forEach(async (id) => { await tools.findCustomer({ id }); })",
      /No such customer.*did not await/,
    ],
    ["a promise in the result", "return [tools.findCustomer({ id: 1 })]", /Await it first/],
    ["arguments in a row", "await tools.findCustomer(1)", /by name/],
    ["an endless loop", "for (let n = 1n; ; n *= 3n);", /computed for over 3 seconds|BigInt/],
    ["endless promises", "for (;;) await null;", /computed for over 3 seconds/],
    [
      "a memory flood",
      'const all = []; try { for (;;) all.push("x".repeat(1000).repeat(1000) + all.length); } catch {}',
      /32 MiB of memory/,
    ],
    ["an output flood", 'const line = "x".repeat(1e6); for (;;) try { console.log(line); } catch {}', /logged over/],
    ["too many calls", "for (;;) tools.findCustomer({ id: 1 }).catch(() => {});", /may make 400 calls/],
    ["deep recursion", "const down = () => 1 + down(); down()", /RangeError.*stack/],
    ["waiting for nothing", "await new Promise(() => {})", /can never come/],
  ])("%s", async (_, code, message) => {
    const { status, toolCalls } = await start(code);
    expect([status, toolCalls[0].status]).toEqual(["completed", "error"]);
    expect(toolCalls[0].result).toMatch(message);
  });
});

test("past the threshold, a search gives the declarations", async () => {
  const yaml = `${model.yaml}tools: [run_code]\ntoolOptions: { search_tools: { threshold: 2 } }\n`;
  const searching = await serve(await build(project({ "Agent.yaml": yaml, "tools/shop.ts": TOOLS })));
  const { output } = await searching.run(calling(["search_tools", { query: "find a customer" }]));
  const [before, after] = model.requests.slice(-2);
  expect(output).toContain("findCustomer(args:");
  expect(before.tools.map((tool) => tool.function.name)).toEqual(["search_tools", "run_code"]);
  expect([after.messages[0].content.includes("findCustomer"), after.messages[0]]).toEqual([false, before.messages[0]]);
});
