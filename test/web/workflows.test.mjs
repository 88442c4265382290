import { beforeAll, expect, test } from "vitest";
import { button, eventually, expectAccessible, inBrowser, openPage, say, see } from "../support/browser.mjs";
import { serve } from "../support/server.mjs";
import { buildOffice, callOf, TRIP } from "../workflows/office.mjs";

inBrowser("workflows in the web app", () => {
  let server;
  beforeAll(async () => {
    server = await serve(await buildOffice());
  });

  test("the chat shows a request that takes no edits, and then the wait for a signal", async () => {
    const page = await openPage(server.url);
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
    const page = await openPage(server.url);
    await say(page, callOf("survey"));
    await page.getByLabel("Your answer").fill("tea");
    await button(page, "Answer").click();
    await see(page, /^They like tea$/);
  });

  test("the playground follows a run, and shows a question as a form", async () => {
    const page = await openPage(`${server.url}/#/playground/plan`);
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
    await button(page, "Cancel the run").click();
    await see(page.locator(".run-head"), "cancelled");
  });
});
