import { expect, test } from "vitest";
import { ONE_OF_EACH } from "./formats.mjs";
import { agentOn, call } from "./harness.mjs";

const job = (n) => `/** Does a job. @AITool */ export const job${n} = () => ${n};`;
const files = { "tools/jobs.ts": Array.from({ length: 2000 }, (_, n) => job(n)).join("\n") };
let reused;

test.each(ONE_OF_EACH)("%s finds and calls one of 2,000 tools", { timeout: 120_000 }, async (provider) => {
  const model = await agentOn(provider, {}, { files, reused });
  reused = model.folder;
  const steps = [{ calls: [call("search_tools", '{"query":"job1999"}')] }, { calls: [call("job1999")] }, "Done"];
  const { output, requests, last } = await model.ask(steps);
  const shown = ({ body, schemas }) => Object.keys(schemas).filter((_, index) => !body.tools?.[index]?.defer_loading);
  const [before, after] = requests.map(shown);
  expect([output, last.results[1].text]).toEqual(["Done", "1999"]);
  expect(before.filter((name) => name !== "read_result")).toEqual(["search_tools"]);
  if (provider === "anthropic")
    expect(last.results[0].text[0]).toEqual({ type: "tool_reference", tool_name: "job1999" });
  else if (provider === "openai") expect(last.body.input.find(({ tools }) => tools).tools[0].name).toBe("job1999");
  else expect(after).toContain("job1999");
  expect(after.length).toBeLessThanOrEqual(16);
});
