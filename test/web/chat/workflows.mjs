import { beforeAll, expect, test } from "vitest";
import { button, eventually, expectAccessible, inBrowser, NARROW, openPage, say, see } from "../../support/browser.mjs";
import { write } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildOffice, callOf, TRIP } from "../../workflows/office.mjs";

inBrowser("workflows in the web app", () => {
  let folder, server;
  beforeAll(async () => {
    folder = await buildOffice();
    server = await serve(folder);
  });

  test("the chat shows a request that takes no edits, and then the wait for a signal", async () => {
    const page = await openPage(server.url, NARROW);
    await say(page, callOf("pay", { invoice: "A" }));
    await see(page.locator(".approval"), "Pay over the limit?");
    expect(await button(page.locator(".approval"), "Edit").count()).toBe(0);
    await button(page, "Approve").click();
    await see(page, /Waiting for a signal.*in 3 days/);
    await page.goto(`${server.url}/#/runs`);
    await see(page, "Waiting for a signal");
    await page.locator("a.run").first().click();
    await see(page, "find account");
  });

  test("a background call asks in the chat, and its outcome appears there", async () => {
    const page = await openPage(server.url, NARROW);
    await say(page, callOf("survey"));
    await page.getByLabel("Your answer").fill("tea");
    await button(page, "Answer").click();
    await see(page, /^They like tea$/);
  });

  test("the playground follows a run, and shows a question as a form", async () => {
    const page = await openPage(`${server.url}/#/playground/plan`, NARROW);
    await button(page, "Run").click();
    await page.getByLabel("city").fill(TRIP.city);
    await page.getByLabel("nights").fill("2");
    await page.getByLabel("seat").selectOption(TRIP.seat);
    await expectAccessible(page);
    await button(page, "Answer").click();
    await see(page.locator(".outcome .fields"), "Oslo");
  });

  test("the timeline folds a long stretch of steps, and cancels the run", async () => {
    const { runId } = await server.run(undefined, { tool: "count", arguments: { to: 250 } });
    const page = await openPage(`${server.url}/#/runs/${runId}`);
    await see(page, "Wait for signal: counted");
    await page.locator("summary", { hasText: "250 steps" }).click();
    await eventually(() => page.locator(".stretch summary").count()).toBe(101);
    await expectAccessible(page);
    await button(page, "Stop the run").click();
    await page.getByLabel("End it at once").check();
    await expectAccessible(page);
    await button(page.getByRole("dialog"), "Stop").click();
    await see(page.locator(".run-head"), "cancelled");
  });

  test("the timeline asks before it retries a step whose outcome is unknown", async () => {
    const { runId } = await server.run(undefined, { tool: "hang" });
    write(folder, { "line.txt": "" });
    const page = await openPage(`${server.url}/#/runs/${runId}`, NARROW);
    await button(page, "Retry").click();
    await see(page.getByRole("dialog"), '"send" may have taken effect');
    await expectAccessible(page);
    await button(page, "Retry with force").click();
    await see(page.locator(".run-head"), "completed");
    await page.getByRole("link", { name: "Open chat" }).click();
    await see(page, /^got through$/);
  });

  test("the inbox shows a question as a form, and keeps it if the answer is missing", async () => {
    const { runId } = await server.run(undefined, { tool: "pick" });
    const page = await openPage(`${server.url}/#/inbox`, NARROW);
    await see(page, "Which size?");
    await button(page, "Answer").click();
    await page.getByRole("combobox", { name: "Answer" }).selectOption("large");
    await button(page, "Answer").click();
    expect((await server.ended(runId)).data).toBe("large");
  });
});
