// From a thumb in the chat to an eval case.
import fs from "node:fs";
import { newGuestKey } from "agentfold/client";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { createTokens } from "../../server/shop.mjs";
import { button, eventually, expectAccessible, inBrowser, NARROW, PHONE, say, see } from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk, signedIn } from "../desk.mjs";

const COMMENT = "<b>Wrong</b>: it is two years";

inBrowser("feedback and the Runs page", () => {
  let server, users;
  beforeAll(async () => {
    const { folder } = await buildDesk(
      'widget: { origins: ["https://shop.example.com"], guests: {} }\nlimits: { uploadBytes: 1000000, approvalWait: 1s }\n',
    );
    users = await createTokens(folder, { ada: [], bob: [], boss: ["--role", "admin"] });
    server = await serve(folder);
  });
  const listed = (page) => eventually(() => page.locator(".run .asked").allTextContents());

  test("a complaint outlasts a reload, is found from Usage, and becomes an eval case", async () => {
    const chat = await signedIn(server.url, users.ada, PHONE);
    await say(chat, "How long is the warranty?");
    await button(chat, "Bad answer").click();
    await chat.getByRole("textbox", { name: "Comment" }).fill(COMMENT);
    await expectAccessible(chat);
    await button(chat, "Send comment").click();
    await see(chat, "Thank you");
    await chat.reload();
    await chat.getByRole("button", { name: "Bad answer", pressed: true }).waitFor();

    await server.run("Something else", {}, users.ada);
    const page = await signedIn(`${server.url}/#/usage`, users.boss);
    await see(page, "From the cache");
    await expectAccessible(page);
    await page.getByRole("link", { name: "1 bad" }).click();
    await listed(page).toEqual(["How long is the warranty?"]);
    await page.locator(".run").click();
    await button(page, "Save as eval case").click();
    await see(page, COMMENT);
    await page.getByLabel("What must be true").fill("It says two years.");
    await expectAccessible(page);
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
    expect(download.suggestedFilename()).toBe("how-long-is-the-warranty.yaml");
    const [saved] = parse(fs.readFileSync(await download.path(), "utf8")).cases;
    expect([saved.input, saved.expect]).toEqual(["How long is the warranty?", { judge: "It says two years." }]);

    await button(chat, "Good answer").click();
    await button(chat, "Add a comment").waitFor();
    const [{ feedback }] = (await server.api("/api/runs?feedback=up", users.boss)).body.runs;
    expect(feedback).toEqual({ rating: "up", at: expect.any(String) });
    await button(chat, "Good answer").click();
    await chat.getByRole("button", { name: "Good answer", pressed: false }).waitFor();
    expect((await server.api("/api/stats", users.boss)).body.feedback).toEqual({ up: 0, down: 0 });
  });

  test("the filter is in the address, Back keeps it, and a run whose tool threw is marked", async () => {
    const threw = calling(["keyLength", {}]);
    await server.run(threw, {}, users.ada);
    await server.run("Where is my parcel?", {}, users.ada);
    const page = await signedIn(`${server.url}/#/runs`, users.boss, NARROW);
    await page.getByLabel("Search runs").fill("parc");
    await listed(page).toEqual(["Where is my parcel?"]);
    await page.goBack();
    await eventually(() => page.getByLabel("Search runs").inputValue()).toBe("");
    await button(page, "Filters").click();
    await page.getByLabel("Tool errors", { exact: true }).selectOption("true");
    await page.getByLabel("User", { exact: true }).fill("ada");
    await page.locator("datalist option[value='token//ada']").waitFor({ state: "attached" });
    await page.keyboard.press("Enter");
    await listed(page).toEqual([threw]);
    await see(page.locator(".run"), "Tool error");
    await expectAccessible(page);
    const address = page.url();
    expect(address).toContain("#/runs?");
    for (const back of [() => page.goBack(), () => page.locator("a.back").click(), () => page.goBack()]) {
      await page.locator(".run").click();
      await page.locator(".run-head").waitFor();
      await back();
      await listed(page).toEqual([threw]);
      await button(page, "Remove User: token//ada").waitFor();
    }
  });

  test("a failed run is retried from its page, and days are those of the calendar", async () => {
    const { runId } = await server.run("fail", {}, users.ada);
    const page = await signedIn(`${server.url}/#/runs/${runId}`, users.boss, { timezoneId: "UTC" });
    await button(page, "Retry").click();
    const attempts = async () => (await server.api(`/api/runs/${runId}/timeline`, users.boss)).body;
    await eventually(async () => (await attempts()).spans.length).toBeGreaterThan(1);
    // The last moment of the next day, which is up to 48 hours later.
    const later = new Date((await attempts()).startedAt).setUTCHours(47, 59, 59, 999);
    await page.addInitScript((later) => (Date.now = () => later), later);
    await page.reload();
    await see(page.locator(".run-head"), "yesterday");
  });

  test("a guest of the widget rates an answer", async () => {
    const token = newGuestKey();
    const { runId } = await server.run("hello", {}, { token });
    const rated = await server.api(`/api/runs/${runId}/feedback`, { token, body: { rating: "up" } });
    expect(rated.body.rating).toBe("up");
  });

  test("an expired approval, a file that is too large and an erasure are each told as they are", async () => {
    const page = await signedIn(server.url, users.bob, NARROW);
    await say(page, calling(["refund", { amount: 5, reason: "late" }]));
    await see(page.locator("summary", { hasText: "refund" }), "Expired");
    await page
      .locator("[type=file]")
      .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.alloc(1_200_000) });
    await see(page, "The file is larger than 1 MB.");
    await page.goto(`${server.url}/#/account`);
    await button(page, "Erase all my data").click();
    await button(page, "Erase").click();
    await see(page, "All your data has been erased.");
  });
});
