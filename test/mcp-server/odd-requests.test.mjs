import fc from "fast-check";
import { expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { tempFolder, write } from "../support/project.mjs";
import { METHODS, mostly, params } from "./odd-messages.mjs";

test("the server answers each of a thousand odd requests once, and none with an internal error", async () => {
  const folder = write(tempFolder(), {
    "tools/add.ts": "/** @AITool Adds. */\nexport const add = (a: number) => a + 1;",
  });
  const requests = fc.sample(fc.record({ method: mostly(...METHODS, "tools/call"), params }), {
    seed: 11,
    numRuns: 1000,
  });
  const input = requests.map((fields, id) => JSON.stringify({ jsonrpc: "2.0", id, ...fields })).join("\n");
  const { stdout, code } = await cli(folder, ["mcp"], { input });
  const responses = stdout
    .trim()
    .split("\n")
    .map((each) => JSON.parse(each));
  expect([code, responses.map(({ id }) => id).sort((a, b) => a - b)]).toEqual([0, [...requests.keys()]]);
  expect(responses.filter(({ error }) => error?.code === -32603)).toEqual([]);
  expect(responses.some(({ result }) => result?.structuredContent?.result === 2)).toBe(true);
});
