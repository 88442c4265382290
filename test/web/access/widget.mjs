import { once } from "node:events";
import http from "node:http";
import { beforeAll, expect, test } from "vitest";
import { browserOf, startAuthority } from "../../mcp-client/authority.mjs";
import { startIssuer } from "../../server/issuer.mjs";
import { button, expectAccessible, inBrowser, newPage, openPage, PHONE, say, see } from "../../support/browser.mjs";
import { EARLY_IN_THE_HOUR } from "../../support/clock.mjs";
import { calling } from "../../support/model.mjs";
import { cleanUp } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk } from "../desk.mjs";

const ADMIN = "the-admins-own-token-0123456789";

inBrowser("the widget", () => {
  let server, issuer, listed, unlisted;

  beforeAll(async () => {
    const site = http.createServer(({ url }, response) => {
      const body =
        url === "/framed"
          ? `<iframe src="${server.url}/widget"></iframe>`
          : `<script src="${server.url}/widget.js" async></script>`;
      response.setHeader("content-type", "text/html");
      response.end(`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Shop</title>
        <style>body * { visibility: hidden } h1 { visibility: visible }</style><h1>Shop</h1>${body}`);
    });
    await once(site.listen(0, "127.0.0.1"), "listening");
    cleanUp(() => site.close().closeAllConnections());
    // The agent is at 127.0.0.1, so to a browser the first is another site altogether.
    [listed, unlisted] = ["localhost", "127.0.0.1"].map((name) => `http://${name}:${site.address().port}`);
    issuer = await startIssuer();
    const widget = `widget:\n  origins: ["${listed}"]\n  guests: { tools: [echo, ask_user], messagesPerHour: 3 }\n`;
    const crm = `mcpServers: [{ name: crm, url: "${(await startAuthority()).url}/open", oauth: true }]\n`;
    server = await serve((await buildDesk(issuer.yaml + widget + crm)).folder, {
      ...EARLY_IN_THE_HOUR,
      AGENTFOLD_TOKEN: ADMIN,
    });
  });

  async function openChat(page) {
    await button(page, "Chat with desk").click();
    return chatIn(page);
  }

  async function chatIn(page) {
    const frame = await (await page.locator("iframe").elementHandle()).contentFrame();
    await frame.getByRole("textbox", { name: "Message" }).waitFor();
    return frame;
  }

  test("lets a guest chat, out of the site's reach and with no cookie, and remembers them", async () => {
    const page = await openPage(listed);
    const chat = await openChat(page);
    await say(chat, calling(["ask_user", { question: "Which size?" }]));
    await see(chat, /^Which size\?$/);
    await say(chat, "Large");
    await see(chat, "Results: Large");
    await expectAccessible(chat);
    expect(await page.locator("iframe").evaluate((frame) => frame.contentDocument)).toBeNull();
    // Some builds of Chromium deny frames storage by default. Only then may the site hold the key.
    const isDenied = await chat.evaluate(() => !localStorage).catch(() => true);
    expect(await page.evaluate(() => localStorage.length)).toBe(Number(isDenied));
    expect(await page.context().cookies()).toEqual([]);
    await chat.getByRole("textbox", { name: "Message" }).press("Escape");
    await page.locator("button[aria-expanded=false]:focus").waitFor();
    await expectAccessible(page);
    await page.reload();
    await see(await openChat(page), "Results: Large");
    await see(await openChat(await openPage(listed)), "How can I help?");
  });

  test("remembers a guest whose browser denies frames all storage", async () => {
    const page = await newPage(PHONE);
    await page.addInitScript(() => {
      const get = () => {
        throw new DOMException("Access is denied", "SecurityError");
      };
      if (window !== top)
        Object.defineProperties(window, { localStorage: { get }, sessionStorage: { get, configurable: true } });
    });
    await page.goto(listed);
    const chat = await openChat(page);
    await say(chat, "hello");
    await see(chat, "You said: hello");
    await page.reload();
    await see(await chatIn(page), "You said: hello");
  });

  test("takes a guest's rating and comment, and stays open when Escape ends an edit", async () => {
    const page = await openPage(listed, PHONE);
    const chat = await openChat(page);
    await say(chat, "rate me");
    await button(chat, "Edit message").click();
    await chat.getByLabel("Edited message").press("Escape");
    await button(chat, "Bad answer").click();
    await chat.getByRole("textbox", { name: "Comment" }).fill("Too short");
    await expectAccessible(chat);
    await button(chat, "Send comment").click();
    await button(chat, "Edit your comment").waitFor();
    await expectAccessible(chat);
    expect((await server.api("/api/runs?feedback=down")).body.runs).toMatchObject([
      { feedback: { comment: "Too short" } },
    ]);
  });

  test("says when a guest has reached their limit, and keeps what they typed", async () => {
    const chat = await openChat(await openPage(listed));
    for (const word of ["one", "two", "three"]) {
      await say(chat, word);
      await see(chat, `You said: ${word}`);
    }
    const box = chat.getByRole("textbox", { name: "Message" });
    await box.fill("four");
    await box.press("Enter");
    await see(chat, "You have reached your limit");
    expect(await box.inputValue()).toBe("four");
  });

  test("chats as the site's own user if the site gives a token", async () => {
    const page = await openPage(listed);
    await page.evaluate(
      (token) => void (window.agentfoldToken = async () => token),
      (await issuer.signIn("ada")).token,
    );
    const chat = await openChat(page);
    await say(chat, "from the site");
    await see(chat, "You said: from the site");
    expect((await server.api("/api/runs?limit=1")).body.runs[0].owner).toMatch(/^jwt.*\/ada$/);
  });

  test("takes a sign-in's code, after refusing a wrong one", async () => {
    const page = await openPage(listed);
    const { token } = await issuer.signIn("lin");
    await page.evaluate((token) => void (window.agentfoldToken = () => token), token);
    const chat = await openChat(page);
    await say(chat, calling(["crm__whoami"]));
    const link = await chat.getByRole("link", { name: "Sign in" }).getAttribute("href");
    const { code } = await browserOf("lin-at-crm").signIn(link);
    // Escape closes a command's answer, and leaves the chat open.
    await say(chat, "/help");
    await button(chat, "Close").press("Escape");
    await chat.getByRole("dialog").waitFor({ state: "detached" });
    const field = chat.getByLabel("Code, if you are shown one");
    await field.fill(code.replace(/^\d/, (digit) => (Number(digit) + 1) % 10));
    await field.press("Enter");
    await see(chat, "not the code");
    await field.fill(code);
    await button(chat, "Confirm").click();
    await see(chat, "Results: lin-at-crm");
    expect(await page.locator("iframe").isVisible()).toBe(true);
  });

  test("follows the site when its user changes without a reload", async () => {
    const page = await openPage(listed);
    const become = (token) => page.evaluate((token) => void (window.agentfoldToken = () => token), token);
    await become((await issuer.signIn("grace")).token);
    const chat = await openChat(page);
    await say(chat, "my own business");
    await see(chat, "You said: my own business");
    await button(chat, "Close the chat").click();
    await become(undefined);
    await button(page, "Chat with desk").click();
    await see(chat, "How can I help?");
    await say(chat, "a guest now");
    await see(chat, "You said: a guest now");
    expect(await chat.getByText("my own business").count()).toBe(0);
  });

  test("does not appear on another origin, by script or by frame", async () => {
    const page = await newPage();
    const told = page.waitForEvent("console", (line) => line.text().includes("widget.origins"));
    await page.goto(unlisted);
    await told;
    expect(await page.locator("agentfold-widget").count()).toBe(0);
    // A page of its own, since this breach of the policy is the one that is wanted.
    const other = await page.context().browser().newPage();
    const blocked = other.waitForEvent("requestfailed");
    await other.goto(`${unlisted}/framed`);
    expect((await blocked).failure().errorText).toContain("BLOCKED_BY_RESPONSE");
    await other.close();
  });
});
