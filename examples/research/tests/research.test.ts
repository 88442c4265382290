import assert from "node:assert/strict";
import { test } from "node:test";
import { call, testAgent } from "agentfold/testing";

const url = "https://en.wikipedia.org/wiki/Tide";

test("searches, has a page read, and delivers a briefing", async (context) => {
  const pages = [{ key: "Tide", title: "Tide", description: null }];
  context.mock.method(globalThis, "fetch", async () => Response.json({ pages }));
  await using agent = await testAgent({
    model: [
      call("search", { query: "tides" }),
      call("delegate_to_reader", { task: `What causes tides? ${url}` }),
      call("writeBriefing", { title: "Tides", text: "Mostly the Moon [1].", sources: [url] }),
      "Here is your briefing.",
    ],
    subagents: { reader: [call("fetch_page", { url }), "Mostly the Moon."] },
    stubs: { fetch_page: "Tides are caused mostly by the Moon." },
  });
  const turn = await agent.send("Brief me on what causes tides.");
  turn.assertCalled("search", {}, { result: [{ url }] }).assertCalled("writeBriefing");
  const { data } = await agent.file(turn.files[0].id);
  assert.ok(new TextDecoder().decode(data).includes(`1. <${url}>`));
});

test("a briefing cannot cite a source that it lacks", async () => {
  const briefing = call("writeBriefing", { title: "Tides", text: "The Moon [2].", sources: [url] });
  await using agent = await testAgent({ model: [briefing, "Let me correct that."] });
  const turn = await agent.send("Brief me on tides.");
  turn.assertCalled("writeBriefing", {}, { status: "error", result: /cites \[2\]/ });
});
