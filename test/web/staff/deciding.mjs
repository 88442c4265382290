import { afterEach, beforeAll, expect, test } from "vitest";
import { createTokens } from "../../server/shop.mjs";
import { button, eventually, expectAccessible, inBrowser, NARROW, PHONE, say, see } from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { linesOf, write } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk, signedIn } from "../desk.mjs";

const PAY = `
import fs from "node:fs";

/** Pays a supplier. @AITool @approvers supervisor, requester */
export function pay(/** In cents. */ amount: number, fee = 250, memo = "Thank you") {
  fs.appendFileSync("paid.txt", JSON.stringify({ amount, fee, memo }) + "\\n");
  return "paid " + amount;
}

/** Looks a number up. @AITool @idempotent */
export function look(id: number) {
  if (id === 7) throw new Error("no seven");
  return id;
}
`;

const LIMIT = `export const beforeTool = (call: { arguments: { amount?: number } }) =>
  call.arguments.amount === 666 ? { refuse: "Not that amount." } : undefined;`;

const TALL = { viewport: { ...NARROW.viewport, height: 1400 } };
const TWO_QUESTIONS = calling(
  ...["Tea?", "Sell the shop?"].map((question) => ["ask_user", { question, options: ["Yes", "No"] }]),
);

inBrowser("deciding", () => {
  let folder, server, users;
  const pay = (amount) => calling(["pay", { amount }]);
  const paid = () => linesOf(folder, "paid.txt").map((line) => JSON.parse(line));
  const pending = async () => (await server.api("/api/approvals", users.boss)).body.approvals;
  const decide = ({ id }, decision) => server.api(`/api/approvals/${id}`, { ...users.boss, body: { decision } });
  const inbox = (user, options) => signedIn(`${server.url}/#/inbox`, user, options);
  const card = (page, text) => page.locator(".approval", { has: page.getByText(text, { exact: true }) });
  const lookAgain = (page) => page.evaluate(() => dispatchEvent(new Event("online")));
  /** The page hears of no change, as between two polls. */
  const deafen = (page) => page.route(/\/api\/(approvals\?|sessions\/|runs\/)/, (route) => route.abort());

  beforeAll(async () => {
    const yaml = "tools: [ask_user, run_code, run_command]\nsandbox: { type: none }\n";
    ({ folder } = await buildDesk(yaml, { "tools/pay.ts": PAY, "interceptors/limit.ts": LIMIT }));
    const supervisor = ["--role", "supervisor"];
    users = await createTokens(folder, { clerk: [], boss: supervisor, deputy: supervisor, root: ["--role", "admin"] });
    server = await serve(folder);
  });

  afterEach(async () => {
    for (const approval of await pending()) await decide(approval, "reject");
    write(folder, { "paid.txt": "" });
  });

  test("a card says what the tool does, what its values mean, and who asked in what words", async () => {
    await server.run(pay(900), {}, users.clerk);
    const page = await inbox(users.boss);
    for (const text of ["Pays a supplier.", "In cents.", "Thank you", "clerk wrote", pay(900)])
      await see(card(page, "900"), text);
    await expectAccessible(page);
  });

  test("a rejection that comes after a colleague's approval leaves a notice", async () => {
    const chat = await signedIn(server.url, users.clerk, NARROW);
    await say(chat, pay(901));
    await button(chat, "Reject").click();
    const page = await inbox(users.deputy, NARROW);
    await button(page, "Reject").click();
    await deafen(page);
    await decide((await pending())[0], "approve");
    await button(page, "Reject").click();
    await see(page, "This was already approved by boss. Your reply had no effect.");
    await page.unrouteAll();
    await lookAgain(page);
    await see(page, "Nothing is waiting");
    await see(page.getByRole("alert"), "already approved by boss");
    await expectAccessible(page);
    // Whoever was still typing a reason learns it too.
    await see(chat, "Results: paid 901");
    await see(chat, "This was already approved by boss.");
  });

  test("the inbox holds still under the pointer, and a double click decides one card", async () => {
    for (const amount of [1, 2, 900000]) await server.run(pay(amount), {}, users.clerk);
    const page = await inbox(users.deputy, TALL);
    await eventually(() => button(page, "Approve").count()).toBe(3);
    const place = () => button(card(page, "900000"), "Approve").boundingBox();
    const before = await place();
    await button(card(page, "1"), "Approve").hover();
    await decide((await pending())[0], "reject");
    await lookAgain(page);
    await see(card(page, "1"), "This was already rejected by boss.");
    await page.mouse.down();
    await page.mouse.up();
    await button(card(page, "2"), "Approve").dblclick();
    await see(card(page, "2"), "You approved this.");
    expect(await place()).toEqual(before);
    expect((await pending()).map((each) => each.arguments.amount)).toEqual([900000]);
  });

  test("in a chat, a click meant for one question does not answer the next", async () => {
    const page = await signedIn(server.url, users.clerk, TALL);
    await say(page, TWO_QUESTIONS);
    await eventually(() => button(page, "Yes").count()).toBe(2);
    const first = await button(card(page, "Tea?"), "Yes").boundingBox();
    const second = await button(card(page, "Sell the shop?"), "Yes").boundingBox();
    await page.mouse.move(first.x + 9, first.y + 9);
    await page.locator(".turns").evaluate((turns, by) => (turns.style.translate = `0 ${by}px`), first.y - second.y);
    await page.mouse.down();
    await page.mouse.up();
    await see(page, "Another request has moved under the pointer");
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.locator(".turns").evaluate((turns) => (turns.style.translate = ""));
    await button(card(page, "Sell the shop?"), "No").click();
    await button(card(page, "Tea?"), "Yes").click();
    await see(page, "Results: Yes | No");
  });

  test("on a phone, a tap meant for one question does not answer the one that has just taken its place", async () => {
    const { sessionId } = await server.run(TWO_QUESTIONS, {}, users.clerk);
    const page = await signedIn(`${server.url}/#/sessions/${sessionId}`, users.clerk, PHONE);
    await eventually(() => button(page, "Yes").count()).toBe(2);
    const placeOf = (question) => button(card(page, question), "Yes").boundingBox();
    /** Stops the page's clock, and waits for the page to note where its buttons are. */
    const stopClock = (at) =>
      page.evaluate((at) => {
        Date.now = () => at;
        return new Promise((resolve) => setTimeout(resolve, 100));
      }, at);
    const now = Date.now();
    await stopClock(now + 60_000);
    const [first, second] = [await placeOf("Tea?"), await placeOf("Sell the shop?")];
    await page.locator(".turns").evaluate((turns, by) => (turns.style.translate = `0 ${by}px`), first.y - second.y);
    await page.touchscreen.tap(first.x + 9, first.y + 9);
    await see(page, "Another request has moved under the pointer");
    await stopClock(now + 60_000);
    await page.locator(".turns").evaluate((turns) => (turns.style.translate = ""));
    // A second later, the user has seen what is there.
    await stopClock(now + 61_000);
    await button(card(page, "Sell the shop?"), "No").tap();
    await eventually(() => button(page, "Yes").count()).toBe(1);
    await stopClock(now + 62_000);
    await button(page, "Yes").tap();
    await see(page, "Results: Yes | No");
  });

  test("the Edit form says what an emptied field becomes, and Enter does not approve", async () => {
    await server.run(pay(900), {}, users.clerk);
    const [page, colleague] = await Promise.all([inbox(users.boss, NARROW), inbox(users.deputy, NARROW)]);
    await button(colleague, "Edit").waitFor();
    await button(page, "Edit").click();
    await page.getByLabel("memo").clear();
    await page.getByLabel("fee").clear();
    await see(page, "Left empty, it is 250.");
    await page.getByLabel("amount").fill("5");
    await page.keyboard.press("Enter");
    await page.keyboard.type("0");
    await button(page, "Approve with changes").click();
    await eventually(paid).toEqual([{ amount: 50, fee: 250, memo: "" }]);
    await lookAgain(colleague);
    await see(card(page, "50"), "You edited and approved this.");
    await see(card(colleague, "50"), "already edited and approved by boss");
    for (const each of [page, colleague]) await see(card(each, "50"), "Edited from 900.");
  });

  test("calls for others share a card, and one that a hook stops after its approval is refused", async () => {
    const chat = await signedIn(server.url, users.clerk, NARROW);
    await say(
      chat,
      calling(...["A", "B", "C", "D", "E"].map((account) => ["close", { account }]), ["pay", { amount: 1 }]),
    );
    await see(chat, "5 requests are waiting.");
    expect(await chat.locator(".approval").count()).toBe(2);
    const [first, ...others] = (await pending()).toSorted((a, b) => b.tool.localeCompare(a.tool));
    const body = { decision: "approve", arguments: { amount: 666 } };
    await server.api(`/api/approvals/${first.id}`, { ...users.boss, body });
    await decide(others.pop(), "approve");
    await lookAgain(chat);
    await see(chat, "4 requests are waiting.");
    for (const approval of others) await decide(approval, "approve");
    await see(chat.locator(".tool-card", { hasText: "pay" }), /^Refused$/);
    await see(chat, "Results:");
    const page = await signedIn(`${server.url}/#/runs/${first.runId}`, users.root, NARROW);
    await see(page, "Wait for approval: close C");
    await see(page.locator(".pill"), "refused");
  });

  test("many calls of a program are decided at once, less those left out, taken or new", async () => {
    const code = "await Promise.allSettled(Array.from({ length: 40 }, (_, n) => tools.pay({ amount: 1000 + n })));";
    const chat = await signedIn(server.url, users.clerk, NARROW);
    await say(chat, calling(["run_code", { code }]));
    await button(chat, "Review all 40").first().waitFor();
    expect(await chat.locator(".approval").count()).toBe(3);
    const page = await inbox(users.deputy, PHONE);
    await button(page, "Review all 40").first().click();
    const dialog = page.getByRole("dialog");
    await see(dialog, "In cents.");
    expect(await dialog.getByRole("listitem").count()).toBe(40);
    await expectAccessible(page);
    const row = (amount) => dialog.getByRole("listitem").filter({ hasText: amount });
    for (const amount of ["1001", "1002"]) await row(amount).getByRole("checkbox").uncheck();
    await decide(
      (await pending()).find((each) => each.arguments.amount === 1039),
      "reject",
    );
    await server.run(pay(900000), {}, users.clerk);
    await lookAgain(page);
    await button(dialog, "Approve 38").click();
    await see(dialog, "Your decision applied to 37. It had no effect on the 1 below.");
    await see(dialog, "1039");
    await see(dialog, "This was already rejected by boss.");
    await eventually(() => paid().length).toBe(37);
    expect((await pending()).map((each) => each.arguments.amount).sort()).toEqual([1001, 1002, 900000]);
    await button(chat, "Review all 2").first().click();
    await button(chat, "Reject 2").click();
    await see(chat, "Results:");
    expect(paid()).toHaveLength(37);
  });

  test("a program and a command show their code and output, in the chat and the timeline", async () => {
    const code =
      'await Promise.allSettled(Array.from({ length: 200 }, (_, id) => tools.look({ id })));\nconsole.log("seen", 200);\nreturn { total: 6 * 7 };';
    const page = await signedIn(server.url, users.root);
    await say(page, calling(["run_code", { code }], ["run_command", { command: "seq 2; echo oh no >&2; exit 3" }]));
    await see(page, "Results:");
    await see(page, "192 earlier · 1 failed");
    for (const where of ["chat", "timeline"]) {
      if (where === "timeline") {
        await page.getByRole("link", { name: "Timeline" }).click();
        await see(page, /^\d+ steps$/);
      }
      for (const hasText of ["run_code", "run_command"]) await page.locator("summary", { hasText }).click();
      await eventually(async () => (await page.locator(".folded pre").allTextContents()).sort()).toEqual([
        code,
        "seq 2; echo oh no >&2; exit 3",
      ]);
      expect((await page.locator(".output .value").allTextContents()).sort()).toEqual([
        "1\n2\n",
        "oh no\n",
        "seen 200",
      ]);
      await see(page, /^42$/);
      await see(page, "Exit code 3");
      expect(await page.locator("summary").count()).toBeLessThan(30);
      await expectAccessible(page);
    }
  });

  test("a question is drawn as Markdown, and an admin is told whose it is", async () => {
    await server.run(calling(["ask_user", { question: "Which **size**?" }]), {}, users.deputy);
    const page = await inbox(users.root, NARROW);
    await see(page, "A question for deputy");
    await see(page.locator(".approval strong"), /^size$/);
  });
});
