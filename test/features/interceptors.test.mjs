import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { cleanUp, filesUnder, project } from "../support/project.mjs";
import { collect } from "../support/server.mjs";

// The hooks hand over to the test, through the services that it lends.
const RELAY = ["beforeRun", "beforeModel", "beforeTool", "afterTool", "afterRun", "onError"]
  .map((name) => `export const ${name} = (subject, context) => context.services.hooks.${name}?.(subject, context);`)
  .join("\n");

const TOOLS = `import type { ToolContext } from "agentfold";
/** Pay. @AITool */
export function pay(cents: number, { services }: ToolContext<any>) { services?.paid.push(cents); return "paid " + cents; }
/** Fail. @AITool */
export function fail() { throw new Error("card 4111"); }`;

let model;
beforeAll(async () => {
  model = await obedientModel();
});

async function agentWith(hooks, files = {}) {
  const folder = project({ "Agent.yaml": model.yaml, "tools/pay.ts": TOOLS, "interceptors/relay.ts": RELAY, ...files });
  const services = { hooks, paid: [] };
  const agent = await loadAgent(folder, { services });
  cleanUp(agent.close);
  return { agent, ...services };
}

const sent = () => model.requests.at(-1).messages.map(({ content }) => content);
const pay = (cents) => calling(["pay", { cents }]);

test("beforeRun changes the message and adds context once, and later turns see the same", async () => {
  let calls = 0;
  const { agent } = await agentWith({
    beforeRun: ({ input }) => ({ input: input.replace("4111", "card"), context: `call ${++calls}` }),
  });
  await agent.run("My 4111", { sessionId: "s" });
  await agent.run("Again", { sessionId: "s" });
  expect(sent()[1]).toBe("<context>\ncall 1\n</context>\n\nMy card");
  expect(sent()[3]).toBe("<context>\ncall 2\n</context>\n\nAgain");
});

test("a message that is refused, or whose hook throws, never reaches the model, not in a later turn either", async () => {
  const beforeRun = ({ input }) => {
    if (input === "throw") throw new Error("down");
    return { refuse: { refuse: "Not allowed" }, typo: { refused: "x" }, no: false, answer: { answer: "Cached" } }[
      input
    ];
  };
  const { agent } = await agentWith({ beforeRun });
  const run = (input) => agent.run(input, { sessionId: "s" });
  expect((await run("refuse")).error).toEqual({ code: "refused", message: "Not allowed" });
  expect((await run("throw")).error).toEqual({
    code: "interceptor-failed",
    message: "beforeRun in interceptors/relay.ts failed: down",
  });
  for (const input of ["typo", "no"]) expect((await run(input)).error.code).toBe("interceptor-failed");
  expect((await run("answer")).output).toBe("Cached");
  await run("fine");
  expect(sent().slice(1)).toEqual(["answer", "Cached", "fine"]);
});

test("cancelling does not wait for a hook, and the unscreened message is left out", async () => {
  let signal;
  const beforeRun = ({ input }, context) =>
    input === "hang" ? new Promise(() => (signal = context.signal)) : undefined;
  const { agent } = await agentWith({ beforeRun });
  const { runId } = await agent.start("hang", { sessionId: "s" });
  await until("the hook", () => signal);
  expect([(await agent.cancel(runId)).status, signal.aborted]).toEqual(["cancelled", true]);
  await agent.run("next", { sessionId: "s" });
  expect(sent().slice(1)).toEqual(["next"]);
});

test("beforeRun sees the output schema, and the files of a message that it refuses leave the workspace", async () => {
  const seen = [];
  const beforeRun = ({ outputSchema }, { workspace }) => {
    seen.push([outputSchema?.description, filesUnder(workspace)]);
    return outputSchema && { refuse: "No" };
  };
  const { agent } = await agentWith({ beforeRun });
  const files = [{ name: "a.txt", mediaType: "text/plain", data: "A" }];
  await agent.run("First", { sessionId: "s", files, outputSchema: { description: "Hidden words" } });
  await agent.run("Second", { sessionId: "s" });
  expect(seen).toEqual([
    ["Hidden words", ["a.txt"]],
    [undefined, []],
  ]);
});

test("steering goes through beforeRun too", async () => {
  const beforeRun = ({ input, isSteering }) =>
    isSteering ? (input === "bad" ? { refuse: "No" } : { input: "screened" }) : undefined;
  const { agent } = await agentWith({ beforeRun, beforeTool: () => ({ approval: true }) });
  const { runId, approvals } = await agent.run(pay(1));
  await expect(agent.steer(runId, "bad")).rejects.toMatchObject({ code: "refused" });
  await agent.steer(runId, "raw");
  await agent.decide(approvals[0].id, { decision: "approve" });
  expect((await agent.wait(runId)).output).toBe("You said: screened");
});

test("beforeModel changes the instructions, narrows the tools, and sees the conversation", async () => {
  const seen = [];
  const beforeModel = ({ instructions, tools, messages }) => {
    seen.push(messages.map(({ role }) => role).join());
    return {
      instructions: `${instructions} Be brief.`,
      tools: [...tools.filter(({ name }) => name === "pay"), { name: "invented" }],
    };
  };
  const { agent } = await agentWith({ beforeModel });
  await agent.run(pay(1));
  expect(seen).toEqual(["user", "user,assistant,tool"]);
  expect([sent()[0], model.requests.at(-1).tools.map((tool) => tool.function.name)]).toEqual([
    "Use the tools. Be brief.",
    ["pay"],
  ]);
});

test("what afterModel changes or refuses is in no event, and refused calls do not run", async () => {
  const source = `export const afterModel = ({ text, calls }) => calls.length ? { refuse: "No calls" } : { text: text.replace("4111", "****") };`;
  const { agent, paid } = await agentWith({}, { "interceptors/redact.ts": source });
  const events = await collect(agent.stream("4111"));
  expect(JSON.stringify(events.map(({ text, result }) => [text, result?.output]))).not.toContain("4111");
  expect(events.filter(({ type }) => type === "text.delta").map(({ text }) => text)).toEqual(["You said: ****"]);
  const refused = await agent.run(pay(5));
  expect([refused.error.code, refused.toolCalls, refused.usage.outputTokens, paid]).toEqual(["refused", [], 5, []]);
});

test("beforeTool changes, refuses, answers and fails closed", async () => {
  const beforeTool = ({ arguments: { cents } }) => {
    if (cents === 4) throw new Error("down");
    return {
      1: { arguments: { cents: 100 } },
      2: { refuse: "Too much" },
      3: { result: "cached" },
      5: { arguments: { cents: "x" } },
    }[cents];
  };
  const { agent, paid } = await agentWith({ beforeTool });
  const { toolCalls } = await agent.run(calling(...[1, 2, 3, 4, 5].map((cents) => ["pay", { cents }])));
  expect(toolCalls.map(({ status }) => status)).toEqual(["ok", "rejected", "ok", "error", "error"]);
  expect([toolCalls[1].result, toolCalls[2].result, paid]).toEqual(["The call was not run. Too much", "cached", [100]]);
});

test("the approver sees the arguments as they will run, and edited ones are screened again", async () => {
  const beforeTool = ({ arguments: { cents } }) =>
    cents > 1000 ? { refuse: "Never" } : { arguments: { cents: cents * 2 }, approval: true };
  const { agent, paid } = await agentWith({ beforeTool });
  const decide = async (decision) => {
    const { runId, approvals } = await agent.run(pay(10));
    expect(approvals[0].arguments).toEqual({ cents: 20 });
    await agent.decide(approvals[0].id, { decision: "approve", ...decision });
    return (await agent.wait(runId)).toolCalls[0].status;
  };
  expect([await decide({}), await decide({ arguments: { cents: 5000 } }), paid]).toEqual(["ok", "rejected", [20]]);
});

test("afterTool changes results and errors, and withholds a result if it throws", async () => {
  const afterTool = ({ result }) => {
    if (result === "paid 2") throw new Error("down");
    return { result: result.replace(/\d+/, "#") };
  };
  const { agent } = await agentWith({ afterTool });
  const { toolCalls } = await agent.run(calling(["pay", { cents: 1 }], ["fail"], ["pay", { cents: 2 }]));
  expect(toolCalls.map(({ result }) => result)).toEqual([
    "paid #",
    "card #",
    expect.stringMatching(/^The tool ran, but its result is withheld/),
  ]);
});

test("afterRun sees the result and can fail the run, and onError hears of both kinds of failure", async () => {
  const errors = [];
  const afterRun = ({ output }) => {
    if (output.includes("card")) throw new Error("audit down");
  };
  const { agent } = await agentWith({ afterRun, onError: ({ code, tool }) => errors.push([code, tool]) });
  expect((await agent.run("Hello")).status).toBe("completed");
  expect((await agent.run(calling(["fail"]))).error.message).toContain("audit down");
  expect(errors).toEqual([
    ["tool-failed", "fail"],
    ["interceptor-failed", undefined],
  ]);
});

test("hooks run in file-name order, on the command line too, with helpers in a subfolder", async () => {
  const appending = (mark) =>
    `import { add } from "./lib/add.ts"; export default { afterTool: ({ result }) => add(result, "${mark}") };`;
  const folder = project({
    "tools/pay.ts": TOOLS,
    "interceptors/lib/add.ts": "export const add = (text, mark) => ({ result: text + mark });",
    "interceptors/10-last.ts": appending("c"),
    "interceptors/2-B.mjs": appending("b"),
    "interceptors/2-a.ts": `${appending("a")} export const beforeTool = (call) => call.arguments.cents > 9 ? { refuse: "Too much" } : undefined;`,
  });
  expect((await cli(folder, ["call", "pay", "--cents", "1"])).stdout).toBe("paid 1abc\n");
  expect(await cli(folder, ["call", "pay", "--cents", "10"]).then(({ code, stderr }) => [code, stderr])).toEqual([
    1,
    "Too much\n",
  ]);
});

test.each([
  ["export function beforetool() {}", 'Did you mean "beforeTool"?'],
  ["export const helper = 1;", "exports none of"],
  ["export default () => {};", "default export is a function"],
  ["export const beforeTool = true;", "not a function"],
])("an interceptor that cannot take effect stops the agent: %s", async (source, message) => {
  await expect(loadAgent(project({ "interceptors/guard.ts": source }))).rejects.toThrow(message);
});

test("a project that has no such folders carries none of the features", async () => {
  const files = filesUnder(`${await build(project({ "tools/pay.ts": TOOLS }))}/.build/app`);
  expect(files.filter((name) => /interceptors|skills|tool-search/.test(name))).toEqual([]);
});

test.each([
  ["a returned error", 'export const beforeTool = () => new Error("No");'],
  [
    "a method of an instance",
    'export default new (class { #why = "No"; online() {} afterRun = () => {}; beforeTool() { return { refuse: this.#why }; } })();',
  ],
])("%s stops the call", async (_, guard) => {
  const { agent, paid } = await agentWith({}, { "interceptors/guard.mjs": guard });
  expect((await agent.run(pay(1))).output).toContain("The call was not run");
  expect(paid).toEqual([]);
});

test.each([
  ["export function afterRun() {} export function befroeTool() {}", "is not a hook"],
  ["export function beforeTool() {} export default { beforeTool() {} };", "Keep one"],
])("an agent does not start with %s", async (guard, message) => {
  await expect(agentWith({}, { "interceptors/guard.mjs": guard })).rejects.toThrow(message);
});

test("a guard that would be left out fails the build", async () => {
  const folder = project({ "interceptors/auth/index.ts": "export function beforeRun() {}" });
  fs.symlinkSync(path.join(folder, "gone.ts"), path.join(folder, "interceptors/policy.ts"));
  expect((await cli(folder, ["build", "--json"])).json.diagnostics.map(({ severity }) => severity)).toEqual([
    "error",
    "error",
  ]);
});

test("a user whose tokens are used up cannot have a guard spend more", async () => {
  const { agent } = await agentWith(
    {},
    {
      "Agent.yaml": `${model.yaml}limits: { userTokensPerDay: 20 }\n`,
      "interceptors/ask.ts":
        "export const beforeContent = async ({ text }, { generate }) => void (await generate(text));",
    },
  );
  expect((await agent.run("First")).status).toBe("completed");
  const before = model.requests.length;
  expect((await agent.run("Second")).error.code).toBe("token-limit");
  expect(model.requests).toHaveLength(before);
});
