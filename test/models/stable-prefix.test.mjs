import { describe, expect, test } from "vitest";
import { formatCost } from "../../src/core/text/figures.ts";
import { PROVIDERS } from "./formats.mjs";
import { agentOn, call, raw, refusal } from "./harness.mjs";

const files = {
  "tools/more.ts": `/** Read the ledger. @AITool */ export const ledger = () => "entry ".repeat(3000);
/** Give money back. @AITool */ export const refund = () => "refunded";`,
};
const SETTINGS = { notes: true, limits: { resultCharacters: 5000, steps: 3 } };
const SEARCHING = { ...SETTINGS, toolOptions: { search_tools: { threshold: 1, pinned: ["ledger"] } } };

let made = 0;
const calls = (name, args = {}) => ({
  calls: [call(name, JSON.stringify(args), `call${String(++made).padStart(5, "0")}`)],
});
const search = (query) => calls("search_tools", { query });

/** A request's parts in the order in which a provider reads them, without the marks, which are no part of the prompt. */
function partsOf({ body: { messages, input, contents, ...head } }) {
  const unmarked = (value) => JSON.stringify(value, (key, field) => (key === "cache_control" ? undefined : field));
  const blocks = (messages ?? input ?? contents).flatMap((message) =>
    Array.isArray(message.content) ? message.content.map((block) => [message.role, block]) : [message],
  );
  return [head, ...blocks.filter((block) => !block[1]?.cachePoint)].map(unmarked);
}

function expectOnlyGrowth(requests) {
  for (const [index, later] of requests.slice(1).entries()) {
    const earlier = partsOf(requests[index]);
    expect(partsOf(later).slice(0, earlier.length)).toEqual(earlier);
  }
}

async function api(model, route) {
  const handler = model.agent.handler({ authenticate: () => ({ id: "root", roles: ["admin"], attributes: {} }) });
  return (await handler(new Request(`http://localhost${route}`))).json();
}

async function expectExactRequests(model, { runId, requests }) {
  const spans = (await api(model, `/api/runs/${runId}/timeline`)).spans.filter(({ hasRequest }) => hasRequest);
  const shown = await Promise.all(spans.map(({ id }) => api(model, `/api/runs/${runId}/request?span=${id}`)));
  expect(shown.map(({ body, isExact }) => [body, isExact])).toEqual(requests.map(({ text }) => [text, true]));
}

describe.each(["anthropic", "openai"])("%s", (provider) => {
  test("each request starts with the one before, through searches, a cut result, a note and a restart", async () => {
    const model = await agentOn(provider, SEARCHING, { files });
    const ask = (replies) => model.ask([...replies, "Done"], { sessionId: "s" });
    const turns = [await ask([search("money"), calls("refund")]), await ask([calls("ledger"), search("pong")])];
    await model.restart();
    turns.push(await ask([calls("write_note", { text: "Likes tea." }), search("money")]), await ask([calls("ping")]));
    expect(turns.flatMap(({ toolCalls }) => toolCalls.map(({ status }) => status))).toEqual(Array(7).fill("ok"));
    expect(turns[1].last.text).toContain("Cut off");
    expectOnlyGrowth(turns.flatMap(({ requests }) => requests));
    for (const turn of turns) await expectExactRequests(model, turn);

    const { tools, messages, input } = turns[0].last.body;
    if (provider === "anthropic") {
      const deferred = tools.filter(({ defer_loading }) => defer_loading).map(({ name }) => name);
      expect(deferred.sort()).toEqual(["add", "echo", "ping", "refund"]);
      expect(messages[2].content[0].content).toEqual([{ type: "tool_reference", tool_name: "refund" }]);
    } else {
      expect(tools.map(({ name }) => name)).not.toContain("refund");
      expect(input.slice(-3, -1)).toMatchObject([
        { type: "additional_tools", tools: [{ name: "refund", description: "Give money back." }] },
        { type: "function_call", name: "refund", namespace: "refund" },
      ]);
    }

    // As behind a gateway that knows no deferred tools.
    const refused = await model.ask([refusal(400), search("money"), "Done"]);
    expect([refused.output, Object.keys(refused.last.schemas)]).toEqual(["Done", expect.arrayContaining(["refund"])]);
    expect(refused.last.text).not.toMatch(/defer_loading|tool_reference|additional_tools/);
  });
});

test.each(["deepseek", "google", "bedrock"])(
  "on %s, the first result that is cut changes nothing before it",
  async (provider) => {
    const model = await agentOn(provider, SETTINGS, { files });
    const { requests, last } = await model.ask([calls("ledger"), "Done"]);
    expect([last.text, last.schemas.read_result]).toEqual([expect.stringContaining("Cut off"), expect.anything()]);
    expectOnlyGrowth(requests);
  },
);

describe("Claude", async () => {
  const model = await agentOn("anthropic", SETTINGS, { files });
  const toTheLimit = () => [calls("ledger"), calls("ping"), calls("ping")];

  test("is forbidden calls at the step limit only once it has made one all the same", async () => {
    const obeyed = await model.ask([...toTheLimit(), "So far"]);
    expect([obeyed.output, obeyed.error.code]).toEqual(["So far", "step-limit"]);
    expectOnlyGrowth(obeyed.requests);

    const ignored = await model.ask([...toTheLimit(), { text: "One more.", ...calls("refund") }, "So far"]);
    expect([ignored.output, ignored.toolCalls.length, ignored.usage.inputTokens]).toEqual(["So far", 3, 50]);
    expect(ignored.last.body.tool_choice).toEqual({ type: "none" });
    await expectExactRequests(model, ignored);
  });

  test("finds its cache after a step of more than 20 blocks", async () => {
    const wide = { calls: Array.from({ length: 10 }, () => calls("ping").calls[0]) };
    const { last } = await model.ask([wide, "Done"]);
    expect(last.body.messages.map(({ content }) => !!content.at(-1).cache_control)).toEqual([true, false, true]);
  });

  test("costs $0.034 for 1,000 fresh, 99,000 cached and 100 output tokens on Sonnet 4.5", async () => {
    const counted = PROVIDERS.anthropic.format
      .write({ text: "Hi" })
      .join("")
      .replace(/"input_tokens":3.*?:2,/, '"input_tokens":1000,"cache_read_input_tokens":99000,')
      .replace('"output_tokens":5', '"output_tokens":100');
    const { runId } = await model.ask([raw(counted)]);
    expect(formatCost(await api(model, `/api/runs/${runId}/timeline`))).toBe("$0.034");
  });
});
