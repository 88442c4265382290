import { loadAgent } from "agentfold";
import { expect, test } from "vitest";
import { scriptedModel } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { cleanUp, project } from "../support/project.mjs";

const TOOLS = `/** Text. @AITool */ export const text = (length: number) => "abcdefghi😀".repeat(length).slice(0, length) + "END";`;
const isSummary = ({ messages }) => messages[0].content.startsWith("You summarise");
const lengthOf = ({ messages }) => messages.reduce((sum, { content }) => sum + (content?.length ?? 0), 0);

/** The model refuses a request of over `window` characters, as providers do. */
async function open(reply, { window = Infinity, settings = "", summary = () => "SUMMARY" } = {}) {
  let refusals = 0;
  const model = await scriptedModel((request) => {
    if (lengthOf(request.body) <= window) return isSummary(request.body) ? summary(request) : reply(request);
    refusals++;
    request.response.writeHead(400).end('{"error":{"message":"Too long.","code":"context_length_exceeded"}}');
  });
  const folder = project({ "Agent.yaml": model.yaml + settings, "tools/text.ts": TOOLS });
  const agent = await loadAgent(folder);
  cleanUp(agent.close);
  return { model, folder, agent, refusals: () => refusals, last: () => model.requests.at(-1) };
}

const say = (turn) => `Turn ${turn} ${"word ".repeat(200)}`;

test("a result that is cut off can be read to its end, and read_result is offered only then", async () => {
  let pages = "";
  const reply = ({ last, body }) => {
    if (last.role === "user") return [["text", { length: 5000 }]];
    const callId = body.messages.find(({ role }) => role === "tool").tool_call_id;
    if (last.content.includes("[Cut off")) return [["read_result", { callId }]];
    pages += last.content.slice(0, last.content.lastIndexOf("\n"));
    const offset = /More at offset (\d+)/.exec(last.content)?.[1];
    return offset ? [["read_result", { callId, offset }]] : "Done";
  };
  const { agent, model } = await open(reply, { settings: "limits: { resultCharacters: 1000 }\n" });
  const { toolCalls } = await agent.run("Go");
  expect(pages).toBe(toolCalls[0].result);
  expect(model.requests.slice(0, 2).map(({ tools }) => tools.length)).toEqual([1, 2]);
});

test("a page of a result fits the window of the run's profile", async () => {
  const reply = ({ last, body }) => {
    if (last.role === "user") return [["text", { length: 9000 }]];
    const results = body.messages.filter(({ role }) => role === "tool");
    return results.length === 1 ? [["read_result", { callId: last.tool_call_id }]] : "Done";
  };
  const settings = "limits: { resultCharacters: 6000 }\nprofiles:\n  small: { model: local/m, contextWindow: 5000 }\n";
  const { toolCalls } = await (await open(reply, { settings })).agent.run("Go", { profile: "small" });
  expect(toolCalls[1].result).toMatch(/More at offset 500[01],/);
});

test("another session's result cannot be read", async () => {
  const { agent } = await open(({ last }) => (last.role === "user" ? JSON.parse(last.content) : "Done"));
  const { toolCalls } = await agent.run('[["text",{"length":9}]]');
  const other = await agent.run(JSON.stringify([["read_result", { callId: toolCalls[0].id }]]));
  expect(other.toolCalls[0].result).toContain("No call of this session");
});

test.each([
  ["near contextWindow", "contextWindow: 2000\n", false],
  ["on the provider's error", "", true],
])(
  "old turns are summarised %s, the same after a restart, and the session keeps them",
  async (_, settings, isRefused) => {
    const { agent, folder, model, refusals, last } = await open(() => "Noted", { window: 8000, settings });
    let tokens = 0;
    for (let turn = 0; turn < 30; turn++) {
      const result = await agent.run(say(turn), { sessionId: "s" });
      expect([result.output, last().messages.at(-1).content]).toEqual(["Noted", say(turn)]);
      tokens += result.usage.outputTokens;
    }
    expect([refusals() > 0, model.faults, tokens]).toEqual([isRefused, [], 5 * (model.requests.length - refusals())]);
    const before = last().messages;
    expect(before[1].content).toContain("SUMMARY");
    await agent.close();
    await cli(folder, ["invoke", "Bye", "--session", "s"]);
    expect(last().messages.slice(0, before.length)).toEqual(before);
    expect((await cli(folder, ["sessions", "show", "s", "--json"])).json.messages).toHaveLength(62);
  },
);

test("one step's results that together outgrow the window are shortened, with no summary", async () => {
  const calls = Array.from({ length: 5 }, () => ["text", { length: 20_000 }]);
  const { agent, model, last } = await open(({ last }) => (last.role === "user" ? calls : "Done"), { window: 10_000 });
  const { output, toolCalls } = await agent.run("Go");
  expect([output, toolCalls[0].result.length, model.faults, model.requests.some(isSummary)]).toEqual([
    "Done",
    20_003,
    [],
    false,
  ]);
  expect(last().messages.filter(({ content }) => content?.includes("of 20003 characters"))).toHaveLength(5);
});

test("a long run keeps its question, and never parts a call from its result", async () => {
  let steps = 0;
  const reply = () =>
    ++steps < 40
      ? [
          ["text", { length: 400 }],
          ["text", { length: 300 }],
        ]
      : "Done";
  const { agent, model, last } = await open(reply, { window: 6000, settings: "limits: { steps: 50 }\n" });
  expect([(await agent.run("The question")).output, model.faults]).toEqual(["Done", []]);
  expect(
    last()
      .messages.slice(1, 3)
      .map(({ content }) => content),
  ).toEqual([expect.stringContaining("SUMMARY"), "The question"]);
});

test("one huge message fails without costing the session its history", async () => {
  const { agent, last } = await open(() => "Noted", { window: 8000 });
  await agent.run(say(0), { sessionId: "s" });
  expect((await agent.run("x".repeat(50_000), { sessionId: "s" })).error.code).toBe("model-rejected");
  await agent.run("Next", { sessionId: "s" });
  expect(
    last()
      .messages.slice(1)
      .map(({ content }) => content),
  ).toEqual([say(0), "Noted", "Next"]);
});

test("a summary that is no shorter stops the run", async () => {
  const { agent } = await open(() => "Noted", { window: 8000, summary: () => "long ".repeat(2000) });
  const codes = [];
  for (let turn = 0; turn < 8; turn++) codes.push((await agent.run(say(turn), { sessionId: "s" })).error?.code);
  expect(codes).toEqual([...Array(7), "compaction-failed"]);
});

test("when no summary makes the request fit, the run stops in place of summarising its own summary", async () => {
  const reply = ({ last, response }) => {
    if (last.role === "tool") return void response.writeHead(400).end('{"error":{"code":"context_length_exceeded"}}');
    return last.content.startsWith("Turn") ? "Noted" : [["text", { length: 1 }]];
  };
  const { agent, model } = await open(reply, { summary: ({ index }) => (index < 40 ? "word ".repeat(30) : "") });
  await agent.run(say(0), { sessionId: "s" });
  expect((await agent.run("A question. ".repeat(20), { sessionId: "s" })).error.code).toBe("compaction-failed");
  expect(model.requests.filter(isSummary).length).toBeLessThan(5);
});

test("a summary may be longer than the few words that went with old images", async () => {
  const summary = () => "The user showed pictures. ".repeat(10);
  const { agent, model } = await open(() => "Seen", { settings: "contextWindow: 4000\n", summary });
  const files = [{ name: "a.png", mediaType: "image/png", data: new Uint8Array(10_000) }];
  for (let turn = 0; turn < 5; turn++)
    expect(await agent.run("Look", { sessionId: "s", files })).toMatchObject({ status: "completed" });
  expect(model.requests.some(isSummary)).toBe(true);
});
