import fs from "node:fs";
import path from "node:path";
import { beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { call, crash, failure, testAgent } from "../../dist/lib/testing.mjs";
import { scriptedModel } from "../support/model.mjs";
import { CLI } from "../support/process.mjs";
import { linesOf, project, write } from "../support/project.mjs";
import { desk } from "./desk.mjs";

let folder;
let provider;
const effects = () => linesOf(folder, "effects.log");
const REFUND = call("refund", { orderId: "A", amount: 900 });

async function open(options) {
  const agent = await testAgent({ folder, ...options });
  onTestFinished(() => agent.close());
  return agent;
}

beforeAll(async () => {
  provider = await scriptedModel(() => "From the real model.");
  folder = desk({
    "Agent.yaml": `${provider.yaml}profiles:\n  big: { model: local/big }\nfallback: [openai/no-key]\ntools: [ask_user]\ntoolOptions:\n  search_knowledge: { embedding: local/e }\n`,
    "knowledge/terms.md": "Returns are free.\n",
  });
});
beforeEach(() => void write(folder, { "effects.log": "" }));

test("a script drives the real tools, and the model's requests can be read", async () => {
  const agent = await open({
    model: [["Let me look.", call("findOrder", { orderId: "A" })], ({ messages }) => `Saw ${messages.at(-1).text}`],
  });
  const turn = await agent.send("Where is A?");
  turn.assertCalled("findOrder", { orderId: /^A$/ }, { times: 1, result: { paid: 900 } }).assertNotCalled("refund");
  turn.assertCalls(["findOrder"]).assertAnswer("delivered").assertAnswer(/^Saw/);
  expect([turn.status, effects()]).toEqual(["completed", ["find A"]]);
  expect(agent.requests[0].instructions).toContain("Use the tools.");
  agent.assertScriptDone();
  agent.script(["Again.", "Unused."]);
  await agent.send("And?");
  expect(agent.requests.at(-1).messages.filter(({ role }) => role === "user")).toHaveLength(2);
  expect(() => agent.assertScriptDone()).toThrow("still has 1");
});

test("each assertion can fail, and then shows the transcript", async () => {
  const agent = await open({
    model: [call("findOrder", { orderId: "A" }), call("findOrder", { orderId: "none" }), "Gone\u001b[2J"],
  });
  const turn = await agent.send("Where is A?");
  for (const [assertion, message] of [
    [() => turn.assertCalled("refund"), "Expected a call of refund, but there was none."],
    [() => turn.assertCalled("findOrder", { orderId: "B" }), "one had the arguments { orderId: 'A' }"],
    [() => turn.assertCalled("findOrder", { orderId: "none" }), 'has the status "error"'],
    [() => turn.assertCalled("findOrder", {}, { times: 2 }), "but found 1"],
    [() => turn.assertCalled("findOrder", {}, { result: new Map([[1, 2]]) }), "one returned"],
    [() => turn.assertCalled("findOrder", {}, { agent: "checker" }), "made by the main agent"],
    [() => turn.assertNotCalled("findOrder"), "Expected no call"],
    [() => turn.assertNotCalled("refnud"), 'Did you mean "refund"'],
    [() => turn.assertCalls(["findOrder"]), "but they were"],
    [() => turn.assertAnswer("Here"), "to contain 'Here'"],
    [() => turn.assertData({ a: 1 }), "but it is undefined"],
    [() => turn.assertWaiting(), "the run is completed"],
    [() => turn.assertFailed(), "to fail"],
  ]) {
    expect(assertion).toThrow(message);
    expect(assertion).toThrow(/user +Where is A\?\n +call +findOrder \{"orderId":"A"\}.*agent +Gone\\u001b/s);
  }
  await expect(turn.approve()).rejects.toThrow("Expected the run to wait");
});

test("no model is called and nothing is stored in the project, whatever the settings name", async () => {
  const agent = await open({
    env: { AGENTFOLD_DATABASE_URL: "postgres://127.0.0.1:1/none", AGENTFOLD_DATA: path.join(folder, ".data") },
  });
  (await agent.send("search_knowledge query=returns")).assertAnswer("Returns are free");
  (await agent.send("delegate_to_checker task=Hi")).assertAnswer("offline mock");
  agent.script(["Scripted."]);
  (await agent.send("Hi", { profile: "big" })).assertAnswer("Scripted.");
  expect(provider.requests).toEqual([]);
  for (const name of [".data", ".build/app"]) expect(fs.existsSync(path.join(folder, name))).toBe(false);
});

test("a script that runs out, or whose step throws, fails the test and not just the run", async () => {
  const agent = await open({ model: [call("next")] });
  await expect(agent.send("Go")).rejects.toThrow(/asked for reply 2.*ok +next: 1/s);
  agent.script([call("delegate_to_checker", { task: "x" }), "Fine."]);
  agent.script([() => expect(1).toBe(2)], "checker");
  await expect(agent.send("Go")).rejects.toThrow("expected 1 to be 2");
});

test.for([
  [{ stubs: { refnud: 1 } }, 'Did you mean "refund"'],
  [{ stub: {} }, 'Did you mean "stubs"'],
  [{ subagents: { chcker: [] } }, 'Did you mean "checker"'],
  [{ model: "openai/gpt-5.1" }, "list of replies"],
  [{ recording: "../out" }, "no name for a recording"],
  [{ recording: "missing" }, "agentfold test --record"],
])("the options %j are refused", async ([options, message]) => {
  await expect(open(options)).rejects.toThrow(message);
});

test("a stub replaces the function, but neither validation nor approval", async () => {
  const agent = await open({
    model: [call("refund", { amount: "much" }), REFUND, call("mail", { to: "a" }), "Done."],
    stubs: {
      refund: ({ amount }, { approval }) => `${amount} by ${approval.by.id}`,
      mail: () => Promise.reject(new Error("Down.")),
    },
  });
  const waiting = (await agent.send("Refund")).assertWaiting("refund");
  expect(() => waiting.assertAnswer("")).toThrow("waits for refund");
  const turn = await waiting.approve({ arguments: { orderId: "A", amount: 5 } });
  expect(turn.calls.map(({ status, result }) => [status, result])).toEqual([
    ["error", expect.stringContaining("Invalid arguments")],
    ["ok", "5 by local"],
    ["error", "Down."],
  ]);
  expect(effects()).toEqual([]);
});

test("rejections, questions and several pending calls are decided one by one, also across a restart", async () => {
  const agent = await open({ model: [[REFUND, call("ask_user", { question: "Sure?" })], "Done."] });
  const both = await agent.send("Refund");
  await expect(both.approve()).rejects.toThrow("Several calls wait");
  const one = await both.answer("No", { call: "ask_user" });
  await agent.restart();
  const turn = await one.reject("Too late");
  turn
    .assertCalled("ask_user", {}, { result: "No" })
    .assertCalled("refund", {}, { status: "rejected", result: /Too late/ });
  expect([turn.output, effects()]).toEqual(["Done.", []]);
});

test("a guest cannot approve their own call", async () => {
  const user = { id: "ada" };
  const turn = await (await open({ model: [REFUND], user })).send("Refund");
  await expect(turn.approve({ user })).rejects.toThrow("Someone else");
});

test("a subagent has its own script, and its calls and approvals show in the turn", async () => {
  const agent = await open({
    model: [call("delegate_to_checker", { task: "Is it so?" }), "It is."],
    subagents: { checker: [call("verify", { claim: "so" }), "Yes."] },
    stubs: { verify: true },
  });
  const turn = await (await agent.send("Check")).assertWaiting("verify").approve();
  turn.assertCalls(["delegate_to_checker", "verify"]).assertCalled("verify", {}, { agent: "checker", result: true });
  expect(turn.transcript).toMatch(/\n {6}checker task Is it so\?/);
  expect(agent.requests.map((request) => request.agent)).toEqual([undefined, "checker", "checker", undefined]);
});

test("after a crash, an idempotent tool runs again and any other has an unknown outcome", async () => {
  const agent = await open({
    model: [call("findOrder", { orderId: "A" }), crash(), call("mail", { to: "a" }), "Done."],
  });
  agent.crashIn("findOrder");
  agent.crashIn("mail");
  const turn = await agent.send("Go");
  expect(turn.calls.map(({ status }) => status)).toEqual(["ok", "unknown"]);
  expect([turn.output, effects()]).toEqual(["Done.", ["find A", "find A", "mail a"]]);
});

test("a crash in an approved call, or in a subagent, is recovered too", async () => {
  const agent = await open({
    model: [REFUND, call("delegate_to_checker", { task: "x" }), "Done."],
    subagents: { checker: [crash(), "Checked."] },
  });
  agent.crashIn("refund");
  const turn = await (await agent.send("Go")).approve();
  expect(turn.calls).toMatchObject([{ status: "unknown" }, { result: "Checked." }]);
  expect(effects()).toEqual(["refund 900"]);
});

test("provider failures are retried or end the run, as they would", async () => {
  const agent = await open({ model: [failure(), failure("model-rate-limited"), "Back.", failure("model-auth")] });
  (await agent.send("Hi")).assertAnswer("Back.");
  (await agent.send("Hi")).assertFailed("model-auth");
});

test("structured answers are parsed and checked", async () => {
  const agent = await open({ model: ["nonsense", '{"total": 3, "items": ["a"]}'] });
  const turn = await agent.send("Sum", { outputSchema: z.object({ total: z.number(), items: z.array(z.string()) }) });
  expect(turn.assertData({ total: 3 }).data.items).toEqual(["a"]);
});

test("agents that are open together share neither module state nor services", async () => {
  const agents = await Promise.all([open({}), open({ services: { step: 10 } })]);
  const turns = await Promise.all(agents.map((agent) => agent.send("next")));
  expect(turns.map(({ calls }) => calls[0].result)).toEqual([1, 10]);
});

test("no MCP server is started unless the test names it, a subagent's neither, and then in the project's folder", async () => {
  const server = (name) => `mcpServers: [{ name: ${name}, command: ["${process.execPath}", note.cjs, ${name}] }]\n`;
  const note = 'require("node:fs").appendFileSync("started.log", process.argv[2] + "\\n");\n';
  const own = desk({
    "Agent.yaml": server("crm"),
    "note.cjs": note,
    "subagents/checker/Agent.yaml": `description: Checks facts\n${server("wiki")}`,
    "subagents/checker/note.cjs": note,
  });
  const started = () => [own, path.join(own, "subagents/checker")].map((at) => fs.existsSync(`${at}/started.log`));
  const agent = await open({
    folder: own,
    model: [[call("crm__find", { id: 1 }), call("crm__wipe"), call("delegate_to_checker", { task: "Go" })], "Done."],
    subagents: { checker: [call("wiki__read"), "Read."] },
    stubs: { crm__find: ({ id }) => id + 1, wiki__read: "A page." },
  });
  (await agent.send("Go"))
    .assertCalled("crm__find", {}, { result: 2 })
    .assertCalled("crm__wipe", {}, { status: "error", result: /not connected/ })
    .assertCalled("wiki__read", {}, { result: "A page." });
  expect(started()).toEqual([false, false]);
  await expect(open({ folder: own, connect: ["crn"] })).rejects.toThrow('Did you mean "crm"');
  await open({ folder: own, connect: ["crm"] });
  expect(started()).toEqual([true, false]);
});

test("an MCP server's tools are stubbed like any other, also while it is down", async () => {
  const hosted = project({ "tools/a.ts": '/** @AITool Look. */\nexport const lookUp = () => "Real.";\n' });
  const servers = [
    { name: "up", command: [process.execPath, CLI, "mcp", "--project", hosted], connectTimeout: "50s" },
    { name: "down", command: [process.execPath, "--eval", "0"] },
  ];
  const agent = await open({
    folder: project({ "Agent.yaml": `mcpServers: ${JSON.stringify(servers)}` }),
    model: [[call("up__lookUp"), call("down__any")], "Done."],
    stubs: { up__lookUp: "One.", down__any: "Two." },
    connect: ["up", "down"],
  });
  expect((await agent.send("Go")).calls.map(({ result }) => result)).toEqual(["One.", "Two."]);
  expect(() => agent.stub("up__lokUp", 1)).toThrow('Did you mean "up__lookUp"');
});

test("a mounted agent plays the script, outlives a restart, and tells of a missing reply when it closes", async () => {
  const services = { step: 5 };
  const agent = await testAgent({ folder, services, model: [call("next"), "Five."] });
  const handler = agent.handler({ basePath: "/agent", authenticate: () => ({ id: "u1" }) });
  const post = async () =>
    (await handler(new Request("http://localhost/agent/api/runs", { method: "POST", body: '{"input":"Go"}' }))).json();
  await agent.restart();
  expect([(await post()).output, agent.requests.at(-1).messages.at(-1).text]).toEqual(["Five.", "5"]);
  expect(agent.services).toBe(services);
  expect((await post()).status).toBe("failed");
  await expect(agent.close()).rejects.toThrow("reply 3, which its script does not have");
});

test("a schedule can be run, delivers nothing, and fails the test if it throws", async () => {
  const cron = 'export const cron = "0 7 * * *";\n';
  const agent = await open({
    folder: desk({
      "gateways/hook.yaml": "platform: webhook\nallow: anyone\n",
      "schedules/prompt.md":
        '---\ncron: "0 7 * * *"\ndeliver: { gateway: hook, thread: "${env.UNSET}" }\n---\nFind A.\n',
      "schedules/direct.md": '---\ncron: "0 7 * * *"\ntool: findOrder\narguments: { orderId: B }\n---\n',
      "schedules/quiet.ts": `${cron}export default () => {};`,
      "schedules/broken.ts": `${cron}export default () => { throw new Error("No feed."); };`,
    }),
    model: [call("findOrder", { orderId: "A" }), "Found."],
  });
  (await agent.runSchedule("prompt")).assertCalled("findOrder").assertAnswer("Found.");
  (await agent.runSchedule("direct")).assertCalled("findOrder", { orderId: "B" });
  expect(await agent.runSchedule("quiet")).toBeUndefined();
  await expect(agent.runSchedule("broken")).rejects.toThrow("The schedule broken failed: No feed.");
  await expect(agent.runSchedule("quite")).rejects.toThrow('Did you mean "quiet"');
});
