import { expect, test } from "vitest";
import { runNode } from "../support/process.mjs";
import { REPOSITORY } from "../support/project.mjs";

test("npm start shows a tool call, and an approval that outlives a kill", async () => {
  const { code, stdout } = await runNode(["scripts/tour.mjs"], { cwd: REPOSITORY });
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/findOrder returned.*is waiting.*Refunded 900 cents.*web app/s),
  ]);
});
