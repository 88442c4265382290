import { expect, test } from "vitest";
import { calling, obedientModel } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { samplesOf } from "./kinds.mjs";

test.each(samplesOf("program"))("the program in $page runs with the tool above it", async ({ text, previous }) => {
  const settings = `${(await obedientModel()).yaml}tools: [run_code]\n`;
  const folder = project({ "Agent.yaml": settings, [previous.file]: previous.text });
  const { toolCalls } = (await cli(folder, ["invoke", calling(["run_code", { code: text }]), "--json"])).json;
  expect(toolCalls).toMatchObject([{ status: "ok", result: { result: expect.anything() } }]);
});
