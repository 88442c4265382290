import { beforeAll, expect, test } from "vitest";
import { startAuthority } from "../../mcp-client/authority.mjs";
import { createTokens } from "../../server/shop.mjs";
import { button, eventually, expectAccessible, inBrowser, PHONE, say, see } from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { linesOf } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk, logIn, signedIn } from "../desk.mjs";

inBrowser("what a run waits for", () => {
  let desk;
  let server;
  let users;
  const refund = (amount, more) => calling(["refund", { amount, reason: "late", ...more }]);
  const card = (page) => page.locator(".approval");

  beforeAll(async () => {
    const { url } = await startAuthority();
    desk = await buildDesk(
      `notes: true\nuserSecrets: [CRM_KEY]\nmcpServers: [{ name: crm, url: "${url}/open", oauth: true }]\n`,
    );
    users = await createTokens(desk.folder, { clerk: [], boss: ["--role", "supervisor"], root: ["--role", "admin"] });
    // Sign-in links hold the port, so it has to be known at the start.
    const first = await serve(desk.folder);
    await first.kill();
    server = await serve(desk.folder, { PORT: new URL(first.url).port });
  });

  test("is approved after a reload, once, and a second tab follows", async () => {
    const page = await signedIn(server.url, users.clerk);
    await say(page, refund(100, { note: "to \u202eevil" }));
    await see(page, "Approval needed");
    await page.reload();
    await see(card(page), "to \\u{202e}evil");
    await expectAccessible(page);
    const tab = await page.context().newPage();
    await tab.goto(page.url());
    await see(tab, "1 waiting");
    await button(tab, "Approve").dblclick();
    for (const each of [page, tab]) {
      await see(each, "Results: refunded 100");
      await eventually(() => each.locator(".approval, .count").count()).toBe(0);
    }
    expect(linesOf(desk.folder, "refunds.txt")).toHaveLength(1);
  });

  test("does not hold up the commands that only read", async () => {
    const page = await signedIn(server.url, users.clerk);
    await say(page, refund(150));
    await see(page, "Approval needed");
    await say(page, "/usage");
    await see(page.getByRole("dialog"), "tokens in");
    await expectAccessible(page);
    await button(page, "Close").click();
    const [download] = await Promise.all([page.waitForEvent("download"), say(page, "/export")]);
    expect(download.suggestedFilename()).toMatch(/\.md$/);
    await button(page, "Reject").click();
    await button(page, "Reject").click();
    await see(page, "Results:");
    expect(await page.locator(".turn").count()).toBe(1);
  });

  test("is edited in a form made from the schema", async () => {
    const page = await signedIn(server.url, users.clerk, PHONE);
    await say(
      page,
      refund(200, {
        items: [
          { sku: "first", count: 1 },
          { sku: "second", count: 2 },
        ],
        note: "two\nlines",
      }),
    );
    await button(page, "Edit").click();
    await see(page, "In cents.");
    await expectAccessible(page);
    const approve = () => button(page, "Approve with changes").click();
    await page.getByLabel("amount").fill("9001");
    await approve();
    await page.locator("input:user-invalid").waitFor();
    await page.getByLabel("amount").fill("150");
    await page.getByLabel("reason").selectOption("damaged");
    await button(page, "Remove items 1").click();
    await button(page, "Add to items").click();
    await page.getByLabel("sku").last().fill("third");
    await page.getByLabel("count").last().fill("3");
    await page.getByLabel("extra").fill('{"tax": "much"}');
    await approve();
    await see(page, /Invalid arguments.*tax/);
    await page.getByLabel("extra").fill('{"tax": 5}');
    await approve();
    await see(page, "Results:");
    expect(JSON.parse(linesOf(desk.folder, "refunds.txt").at(-1))).toEqual({
      amount: 150,
      reason: "damaged",
      items: [
        { sku: "second", count: 2 },
        { sku: "third", count: 3 },
      ],
      note: "two\nlines",
      extra: { tax: 5 },
    });
  });

  test("is left to whoever may decide it, in their inbox", async () => {
    const [clerk, boss, root] = [
      await signedIn(server.url, users.clerk),
      await signedIn(server.url, users.boss),
      await signedIn(server.url, users.root),
    ];
    await boss.getByRole("link", { name: "Inbox" }).click();
    await see(boss, "Nothing is waiting");
    await expectAccessible(boss);
    await say(clerk, calling(["close", { account: "A-7" }]));
    await see(clerk, "Waiting for someone else");
    expect(await button(clerk, "Approve").count()).toBe(0);
    await root.getByRole("link", { name: "Inbox" }).click();
    await root.getByRole("link", { name: "Open chat" }).click();
    await see(root, "someone else’s chat");
    await boss.reload();
    await see(card(boss), "A-7");
    await expectAccessible(boss);
    await button(boss, "Reject").click();
    await boss.keyboard.type("Still owes money");
    await boss.keyboard.press("Enter");
    await see(clerk, /Results:.*Still owes money/);
    await see(boss, "Nothing is waiting");
  });

  test("a question is answered with a button, or in the message box", async () => {
    const page = await signedIn(server.url, users.clerk);
    await say(page, calling(["ask_user", { question: "Which day?", options: ["Monday", "Friday"] }]));
    await see(card(page), "Which day?");
    await expectAccessible(page);
    await button(page, "Friday").click();
    await see(page, "Results: Friday");
    await button(page, "Copy answer").waitFor();
    await say(page, calling(["ask_user", { question: "What time?" }]));
    await see(card(page), "What time?");
    await say(page, "At noon");
    await see(page, "Results: At noon");
  });

  test("a sign-in link lets the run go on, and the account can be removed", async () => {
    const page = await signedIn(server.url, users.clerk);
    await say(page, calling(["crm__whoami"]));
    await see(page, "Sign-in needed");
    await expectAccessible(page);
    const [tab] = await Promise.all([
      page.context().waitForEvent("page"),
      page.getByRole("link", { name: "Sign in" }).click(),
    ]);
    await tab.getByRole("button").click();
    await logIn(tab, "ada");
    await see(page, "Results: ada");
    await page.getByRole("link", { name: "Your data" }).click();
    await button(page, "Remove crm").click();
    await button(page, "Remove").click();
    await eventually(async () => (await server.api("/api/vault", users.clerk)).body.credentials).toEqual([]);
  });

  test("users manage their notes and credentials, and erase everything", async () => {
    await server.run(calling(["write_note", { text: "Likes tea" }]), {}, users.boss);
    const page = await signedIn(`${server.url}/#/account`, users.boss);
    await see(page, "Likes tea");
    await button(page, "Set CRM_KEY").click();
    await page.getByLabel("Value").fill("twelve\nchars");
    await expectAccessible(page);
    await button(page, "Save").click();
    await button(page, "Replace CRM_KEY").waitFor();
    expect((await server.run(calling(["keyLength"]), {}, users.boss)).output).toBe("Results: length 12");
    await expectAccessible(page);
    await button(page, "Delete note").click();
    await button(page, "Delete").click();
    await see(page, "noted nothing about you");
    await button(page, "Erase all my data").click();
    await button(page, "Erase").click();
    await button(page, "Sign in").waitFor();
    expect((await server.api("/api/me", users.boss)).status).toBe(401);
  });
});
