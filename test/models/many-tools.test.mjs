import { expect, test } from "vitest";
import { ONE_OF_EACH } from "./formats.mjs";
import { agentOn, call } from "./harness.mjs";

const job = (n) => `/** Does a job. @AITool */ export const job${n} = () => ${n};`;
const files = { "tools/jobs.ts": Array.from({ length: 2000 }, (_, n) => job(n)).join("\n") };

test.each(ONE_OF_EACH)("%s finds and calls one of 2,000 tools", { timeout: 120_000 }, async (provider) => {
  const model = await agentOn(provider, {}, { files });
  const steps = [{ calls: [call("search_tools", '{"query":"job1999"}')] }, { calls: [call("job1999")] }, "Done"];
  const { output, requests, last } = await model.ask(steps);
  const [before, after] = requests.map(({ schemas }) => Object.keys(schemas));
  expect([output, before, last.results[1].text]).toEqual(["Done", ["search_tools"], "1999"]);
  expect(after).toContain("job1999");
  expect(after.length).toBeLessThanOrEqual(15);
});
