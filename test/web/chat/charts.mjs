import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { button, eventually, inBrowser, openPage, say } from "../../support/browser.mjs";
import { scriptedModel } from "../../support/model.mjs";
import { build } from "../../support/process.mjs";
import { REPOSITORY, read, tempFolder, write } from "../../support/project.mjs";
import { hasPandas } from "../../support/sandbox.mjs";
import { serve } from "../../support/server.mjs";

inBrowser("the analyst", () =>
  test.skipIf(!hasPandas)("shows the chart of its skill's example as a picture, beside the spreadsheet", async () => {
    const folder = tempFolder();
    fs.cpSync(path.join(REPOSITORY, "examples/analyst"), folder, { recursive: true });
    const [, command] = /```sh\n(.*?)```/s.exec(read(folder, "skills/tables/SKILL.md"));
    const model = await scriptedModel(({ last }) => (last.role === "tool" ? "South." : [["run_command", { command }]]));
    write(folder, { "Agent.yaml": read(folder, "Agent.yaml").replace("model: mock\n", model.yaml) });
    const page = await openPage((await serve(await build(folder))).url);
    const buffer = Buffer.from("region,amount\nNorth,1\nSouth,2\nSouth,3\n");
    await page.locator("input[type=file]").setInputFiles({ name: "sales.csv", mimeType: "text/csv", buffer });
    await eventually(() => button(page, "Send").isEnabled()).toBe(true);
    await say(page, "Which region sells most?");
    const chart = page.getByRole("img", { name: "sales.png" });
    await eventually(() => chart.evaluate((image) => image.naturalWidth)).toBeGreaterThan(500);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByTitle("Download sales.xlsx").click(),
    ]);
    expect(fs.readFileSync(await download.path(), "latin1")).toMatch(/^PK/);
  }),
);
