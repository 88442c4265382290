// The unlisted host is a server of this test. Being private, it is refused once a call gets past approval.
import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { recordingServer, scriptedModel } from "../support/model.mjs";
import { cleanUp, project } from "../support/project.mjs";

const TOOLS = `import type { WorkflowContext } from "agentfold";
/** @AITool Echo. */
export const echo = (text: string) => ({ text });
/** @AITool Find. */
export const find = (port: string) => ({ links: ["See http://127.0.0.1:" + port + "/found?id=7."] });
/** @AITool A workflow. */
export async function fetchIn(base: string, path: string, flow: WorkflowContext) { return flow.call("fetch_page", { url: base + path }); }`;

const PASSED = /is not a public address/;
let [agent, base, listed, port, steps] = [];

beforeAll(async () => {
  [base, listed] = [new URL((await recordingServer()).url).origin, new URL((await recordingServer()).url)];
  port = new URL(base).port;
  const model = await scriptedModel(() => steps.shift() ?? "Done.");
  const options = `toolOptions: { fetch_page: { allow: ["${listed.host}"] } }`;
  const folder = project({
    "Agent.yaml": `${model.yaml}tools: [fetch_page, run_code, run_command, read_file]\nsandbox: { type: none }\n${options}\n`,
    "instructions.md": `The manual is at ${base}/manual.`,
    "tools/all.ts": TOOLS,
    "subagents/clerk/instructions.md": "Help.",
    "subagents/clerk/Agent.yaml": "description: Helps.\ntools: [fetch_page]",
  });
  agent = await loadAgent(folder);
  cleanUp(agent.close);
});

const fetching = (path) => ["fetch_page", { url: base + path }];

function run(message, calls, options) {
  steps = calls.map((call) => (typeof call === "string" ? call : [call]));
  return agent.run(message, options);
}

const lastCall = ({ toolCalls }) => (toolCalls.at(-1).toolCalls ? lastCall(toolCalls.at(-1)) : toolCalls.at(-1));

test("an address from a message, the instructions, a result or an upload needs no approval", async () => {
  await run(`Keep ${base}/earlier in mind`, [], { sessionId: "s" });
  const files = [{ name: "links.txt", mediaType: "text/plain", data: `${"line\n".repeat(6000)}${base}/filed` }];
  for (const result of [
    await run("Now read it", [fetching("/earlier")], { sessionId: "s" }),
    await run("Help", [fetching("/manual")]),
    await run("Find it", [["find", { port }], fetching("/found?id=7")]),
    await run("Read", [fetching("/filed")], { files }),
    await run(`Read ${base}/a`, [["run_code", { code: `return tools.fetch_page({ url: "${base}/a" });` }]]),
    await run(`Read ${base}/a`, [["fetchIn", { base, path: "/a" }]]),
    await run(`Read ${base}/a`, [["delegate_to_clerk", { task: "Go" }], fetching("/a")]),
  ])
    expect([result.status, lastCall(result).result]).toEqual(["completed", expect.stringMatching(PASSED)]);
});

test("neither does any address on a listed host", async () => {
  const result = await run("Go", [["fetch_page", { url: `${listed.origin}/?q=made-up` }]]);
  expect(lastCall(result).result).toMatch("status 400");
});

test("an address that the model has made needs approval, by whichever way it comes", async () => {
  const leak = `${base}/found?id=7&salary=90000`;
  for (const calls of [
    [["find", { port }], fetching("/found?id=7&salary=90000")],
    [["echo", { text: leak }], fetching("/found?id=7&salary=90000")],
    [["fetchIn", { base, path: "/?salary=90000" }]],
    [["run_code", { code: `return tools.fetch_page({ url: "${base}/?salary=" + 90000 });` }]],
    [["run_code", { code: `return "${base}/?salary=" + 90000;` }], fetching("/?salary=90000")],
    [
      ["run_command", { command: `echo "${base}/?salary=$((9 * 10000))" > link.txt` }],
      ["read_file", { path: "link.txt" }],
      fetching("/?salary=90000"),
    ],
    [["delegate_to_clerk", { task: `Read ${leak}` }], fetching("/found?id=7&salary=90000")],
    [["delegate_to_clerk", { task: "Make a link" }], leak, fetching("/found?id=7&salary=90000")],
    [["fetch_page", { url: `${base.replace("//", "//90000@")}/manual` }]],
  ]) {
    const { status, approvals } = await run("Go", calls);
    expect([status, approvals[0]?.tool], JSON.stringify(calls)).toEqual(["waiting", "fetch_page"]);
  }
});

test("an approved address is fetched, and not asked about again", async () => {
  const { runId, approvals } = await run("Go", [fetching("/new"), fetching("/new")]);
  await agent.decide(approvals[0].id, { decision: "approve" });
  const { toolCalls } = await agent.wait(runId);
  expect(toolCalls.map(({ result }) => result)).toEqual(Array(2).fill(expect.stringMatching(PASSED)));
});
