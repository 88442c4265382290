import { expect, test } from "vitest";
import { inBrowser, openPage, say, see } from "../../support/browser.mjs";
import { build } from "../../support/process.mjs";
import { project } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";

const PARTS = [
  { type: "text-delta", id: "1", delta: "Sunny." },
  { type: "source", sourceType: "url", id: "a", url: "https://example.com/oslo", title: "<b>Oslo</b>" },
  { type: "source", sourceType: "document", id: "b", title: "Almanac", mediaType: "text/plain" },
  { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
];

inBrowser("a provider's sources", () => {
  test("are listed under the answer, as text and links", async () => {
    const folder = project({
      "Agent.yaml": "model: citing\nproviders: { citing: { module: model.js } }",
      "model.js": `export default {
        specificationVersion: "v4",
        doStream: () => ({ stream: ReadableStream.from(${JSON.stringify(PARTS)}) }),
      };`,
    });
    const page = await openPage((await serve(await build(folder))).url);
    await say(page, "Weather?");
    await page.getByText("2 sources").click();
    await see(page.locator(".sources"), "Almanac");
    expect(await page.getByRole("link", { name: "<b>Oslo</b>" }).getAttribute("href")).toBe("https://example.com/oslo");
  });
});
