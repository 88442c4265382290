import { expect, test } from "vitest";
import { button, expectAccessible, inBrowser, openPage, PHONE, see } from "../support/browser.mjs";
import { build } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { code, prompt, reached } from "./files.mjs";

inBrowser("the Schedules page", () => {
  test("shows next times and history, runs a schedule, and pauses and deletes a routine", async () => {
    const folder = project({
      "Agent.yaml": "routines: true\n",
      "schedules/digest.md": prompt("0 7 29 2 *", "timezone: Europe/Berlin"),
      "schedules/sync.ts": code("0 0 1 1 *", 'throw new Error("<b>Billing is down.</b>");'),
    });
    const server = await serve(await build(folder));
    const routine = { title: "Weekly", prompt: "Sum up last week.", cron: "0 9 * * 1", timezone: "UTC" };
    await server.run(`create_routine ${JSON.stringify(routine)}`);
    await server.api("/api/schedules/sync/run", { method: "POST" });
    await reached(server, "schedules/sync", "failed");
    const page = await openPage(server.url);
    await page.getByRole("link", { name: "Schedules" }).click();
    await button(page, "Run now: digest").click();
    await button(page, "Run").click();
    await page.getByText("History: failed").click();
    await see(page, "<b>Billing is down.</b>");
    await page.getByText(/History: (?!failed)/).click();
    await button(page, "Pause Weekly").click();
    await see(page, "Paused. Its owner paused it.");
    await expectAccessible(page);
    const phone = await openPage(`${server.url}/#/schedules`, PHONE);
    await button(phone, "Resume Weekly").click();
    await button(phone, "Pause Weekly").waitFor();
    await phone.getByText("History: failed").click();
    await expectAccessible(phone);
    await button(phone, "Delete Weekly").click();
    await button(phone, "Delete").click();
    await see(phone, "Ask in a chat");
    expect((await server.api("/api/routines")).body.routines).toEqual([]);
    await page.getByRole("link", { name: "Open chat" }).click();
    await see(page, "offline mock");
  });
});
