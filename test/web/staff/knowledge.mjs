import { expect, test } from "vitest";
import { button, eventually, expectAccessible, inBrowser, openPage, see } from "../../support/browser.mjs";
import { pdf } from "../../support/documents.mjs";
import { build } from "../../support/process.mjs";
import { project } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";

inBrowser("the page of knowledge", () => {
  test("adds, filters, edits and deletes documents", async () => {
    const server = await serve(await build(project({ "Agent.yaml": "knowledge: true" })));
    const stored = async (id) => (await server.api(`/api/knowledge/${id}`)).body;
    const page = await openPage(server.url);
    const form = page.getByRole("dialog");
    const field = (name) => form.getByLabel(name, { exact: true });
    await page.getByRole("link", { name: "Knowledge" }).click();
    await see(page, "No document has been added.");

    await button(page, "Add document").click();
    const buffer = Buffer.from(pdf("Unpack it.", "Charge the battery."));
    await field("File").setInputFiles({ name: "manual.pdf", mimeType: "application/pdf", buffer });
    await expectAccessible(page);
    await button(form, "Save").click();
    await see(page, "2 passages");

    await button(page, "Add document").click();
    await button(form, "From text").click();
    await field("Text").fill("Leave is thirty days.");
    // A selection that is dragged out of the dialog does not close it.
    await field("Text").hover();
    await page.mouse.down();
    await page.mouse.move(1, 1);
    await page.mouse.up();
    await field("Name").fill("manual.pdf");
    await field("Title").fill("<b>Leave</b>");
    await button(form, "Save").click();
    await see(form, "There is a document named manual.pdf already.");
    await field("Name").fill("leave");
    await expectAccessible(page);
    await button(form, "Save").click();
    await see(page, "<b>Leave</b>");

    await button(page, "Delete leave").click();
    await page.mouse.click(1, 1);
    await form.waitFor({ state: "detached" });

    await button(page, "Edit manual.pdf").click();
    await field("Roles").fill("hr, board");
    await button(form, "Save").click();
    await see(page, "Only for hr, board");
    expect(await stored("manual.pdf")).toMatchObject({ roles: ["hr", "board"], fileName: "manual.pdf", passages: 2 });
    await expectAccessible(page);

    await page.getByRole("searchbox", { name: "Filter by name or title" }).fill("LEAVE");
    await eventually(() => page.locator(".document").count()).toBe(1);
    await button(page, "Delete leave").click();
    await button(form, "Delete").click();
    await see(page, "No document has that in its name or title.");
    expect((await stored("leave")).error.code).toBe("not-found");
  });
});
