// Workflows together with programs, APIs, gateways, guards, outages, deletion and backups.
import { createClient, newGuestKey } from "agentfold/client";
import { beforeAll, expect, test } from "vitest";
import { codeIn, hook, platformApi, repliesTo, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { testOnce } from "../support/database.mjs";
import { calling, lastResults, scriptedModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";
import { ANY_SANDBOX } from "../support/sandbox.mjs";
import { serve } from "../support/server.mjs";

const TOOLS = `import fs from "node:fs";
import type { WorkflowContext } from "agentfold";
/** Order goods. @AITool */
export async function order(item: string, flow: WorkflowContext) {
  const id = await flow.step("number", () => crypto.randomUUID());
  return [id, await flow.call("shop__createOrder", { body: { id, item } })];
}
/** Summarise what comes. @AITool */
export const summarise = async (key: string, flow: WorkflowContext) => flow.generate(\`Sum up \${await flow.receive<string>(key)}\`);
/** Collect two. @AITool */
export const collect = async (key: string, flow: WorkflowContext) => [await flow.receive(key), await flow.receive(key + " early")];
/** Pay, or else take it back. @AITool */
export async function settle(flow: WorkflowContext) {
  try { await flow.receive("settled"); } catch { await flow.step("reverse", () => {}); }
}
/** Read an upload. @AITool */
export const readNote = (flow: WorkflowContext) => flow.step("read", ({ workspace }) => fs.readFileSync(workspace + "/note.txt", "utf8"));
/** Wire money. @AITool @hidden */
export function wire(): never { throw new Error("WIRED"); }`;

const GUARD = `export default { beforeContent: ({ text }) => ({ text: text.replace(/EMP-\\d+/g, "[badge]") }) };`;

const BODY = { content: { "application/json": { schema: { type: "object" } } } };
const SHOP = {
  openapi: "3.1.0",
  info: { title: "Shop", version: "1" },
  paths: {
    "/orders": {
      post: { operationId: "createOrder", requestBody: BODY, responses: { 200: { description: "Made", ...BODY } } },
    },
  },
};

const env = { AGENTFOLD_TOKEN: "the-admin-token-of-these-tests-0123456789", WEBHOOK_SECRET };
let model, shop, heard, folder, server;
let refusalsLeft = 0;

const program = (code) => calling(["run_code", { code }]);
const start = (tool, args, options) => server.api("/api/runs", { body: { tool, arguments: args }, ...options });
const signal = (key, value) => server.api("/api/signals", { body: { key, value } });

beforeAll(async () => {
  model = await scriptedModel(({ body, last, response }) => {
    if (refusalsLeft-- > 0) return void response.writeHead(503).end("{}");
    if (last.role === "tool") return lastResults(body).join(" | ");
    return last.content.startsWith("[[") ? JSON.parse(last.content) : `You said: ${last.content}`;
  });
  shop = await platformApi(() => ({ isOrdered: true }));
  const chat = await platformApi();
  ({ heard } = repliesTo(chat));
  const settings = `${model.yaml}${ANY_SANDBOX}tools: [run_code, run_command]
limits: { retries: 0 }
apis: [{ name: shop, document: apis/shop.json, baseUrl: "${shop.url}", approvers: [buyer] }]
widget: { origins: [https://shop.example], guests: { tools: [run_code, collect] } }
`;
  folder = project({
    "Agent.yaml": settings,
    "instructions.md": "Help.",
    "apis/shop.json": JSON.stringify(SHOP),
    "tools/office.ts": TOOLS,
    "interceptors/badges.ts": GUARD,
    "gateways/desk.yaml": `platform: webhook\nreplyUrl: ${chat.url}\nallow: anyone\nroles: { buyer: [bea] }`,
  });
  server = await serve(await build(folder), env);
});

test("a program's workflow writes to an API, approved through a gateway during a rolling deploy", async () => {
  const text = program('return Promise.all(["ink", "pens"].map((item) => tools.order({ item })))');
  await hook(server, "desk", { sender: "ada", thread: "office", text });
  const codes = [codeIn(await heard("bea", /ink/)), codeIn(await heard("bea", /pens/))];
  const old = server;
  write(folder, { "instructions.md": "Help more." });
  server = await serve(await build(folder), env);
  await hook(old, "desk", { sender: "bea", thread: "@bea", text: `approve ${codes[0]}` });
  await shop.got(/ink/);
  old.app.child.kill();
  await hook(server, "desk", { sender: "bea", thread: "@bea", text: `approve ${codes[1]}` });
  const { result } = JSON.parse(await heard("office", /isOrdered/));
  expect(shop.calls.map(({ body }) => [body.id, { isOrdered: true }])).toEqual(result);
  await old.app.exited;
});

testOnce("a retry does not ask again for what a person has rejected, unless it is forced", async () => {
  const token = (await cli(folder, ["token", "create", "cy"])).stdout.trim();
  const { runId, approvals } = (await start("order", { item: "gold" }, { token })).body;
  await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "reject" } });
  await server.ended(runId);
  const retry = (body) => server.api(`/api/runs/${runId}/retry`, { body });
  expect((await retry({})).text).toMatch(/"needs-force".*A person has rejected/);
  expect((await retry({ force: true })).body.approvals).toHaveLength(1);
});

testOnce("call gives a workflow a file", async () => {
  write(folder, { "note.txt": "A long day." });
  const { stdout } = await cli(folder, ["call", "readNote", "--upload", "note.txt"], { env });
  expect(stdout).toContain("A long day.");
});

test("a workflow that has waited outlasts an outage inside generate", async () => {
  const { runId } = (await start("summarise", { key: "news" })).body;
  refusalsLeft = 1;
  await signal("news", "rain");
  expect(await server.ended(runId)).toMatchObject({ status: "completed", data: "You said: Sum up rain" });
});

testOnce("a guard sees a command's output, and what a program returns of it", async () => {
  const command = "echo EMP-$((12 * 1001))";
  const code = `const { stdout } = await tools.run_command({ command: "${command}" }); return [stdout, stdout.length]`;
  const { toolCalls } = await server.run(calling(["run_command", { command }], ["run_code", { code }]));
  expect([toolCalls[0].result.stdout, toolCalls[1].result.result]).toEqual(["[badge]\n", ["[badge]\n", 10]]);
  expect(JSON.stringify(model.requests)).not.toContain("EMP-12012");
});

testOnce("a guest reaches no hidden or unlisted tool, from a model, a program or the API", async () => {
  const guest = createClient({ url: server.url, token: newGuestKey() });
  for (const name of ["wire", "order", "run_command", "shop__createOrder"]) {
    for (const input of [
      calling([name]),
      program(`await tools.${name}({})`),
      program(`await tools["${name}" + ""]({})`),
    ])
      expect((await guest.run(input)).output).toMatch(/no tool named/);
    await expect(guest.run({ tool: name })).rejects.toMatchObject({ status: 403 });
  }
  expect((await guest.run(program('await files.write("a.txt", "a")'))).output).toMatch(/no tool named/);
});

test("deleting a user ends their waiting workflows, and frees their keys for others", async () => {
  const token = (await cli(folder, ["token", "create", "bob"])).stdout.trim();
  const { runId } = (await start("collect", { key: "shared" }, { token })).body;
  expect((await cli(folder, ["users", "delete", "token//bob"], { env })).code).toBe(0);
  expect((await server.api(`/api/runs/${runId}`)).status).toBe(404);
  expect((await signal("shared", 1)).body.status).toBe("kept");
  await signal("shared early", 2);
  expect((await start("collect", { key: "shared" })).body.data).toEqual([1, 2]);
});

test("a backup holds waiting workflows and early signals, and one that is not resumed reverses nothing", async () => {
  const { runId } = (await start("collect", { key: "kept" })).body;
  const settling = (await start("settle")).body;
  await signal("kept early", "second");
  expect((await cli(folder, ["backup", "all.gz"])).code).toBe(0);
  const elsewhere = { ...env, AGENTFOLD_DATA: "restored" };
  expect((await cli(folder, ["restore", "all.gz", "--resume"], { env: elsewhere })).code).toBe(0);
  server = await serve(folder, elsewhere);
  expect((await signal("kept", "first")).body.status).toBe("delivered");
  expect((await server.ended(runId)).data).toEqual(["first", "second"]);

  const overtaken = { ...env, AGENTFOLD_DATA: "overtaken" };
  await cli(folder, ["restore", "all.gz"], { env: overtaken });
  const { status, toolCalls } = await (await serve(folder, overtaken)).ended(settling.runId);
  expect([status, toolCalls[0].toolCalls.map(({ name }) => name)]).toEqual(["cancelled", ["settled"]]);
});
