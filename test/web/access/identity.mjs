// As it is deployed: behind nginx, under a prefix, over https, with a real OpenID provider.
import { once } from "node:events";
import https from "node:https";
import Provider from "oidc-provider";
import { beforeAll, describe, expect, test } from "vitest";
import { quietly } from "../../mcp-client/authority.mjs";
import { createTokens } from "../../server/shop.mjs";
import {
  button,
  choose,
  eventually,
  expectAccessible,
  inBrowser,
  messageBox,
  newPage,
  openPage,
  PHONE,
  say,
  see,
} from "../../support/browser.mjs";
import { hasNginx, makeCertificate, startNginx } from "../../support/nginx.mjs";
import { freePort } from "../../support/postgres.mjs";
import { until } from "../../support/process.mjs";
import { cleanUp } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk, enterToken, logIn } from "../desk.mjs";

const AUDIENCE = "https://desk.example/api";
const TLS = { ignoreHTTPSErrors: true };

(hasNginx ? inBrowser : describe.skip)("one identity at a time", () => {
  let desk, server, env, app, site, users;
  const whoIs = (page) => page.evaluate(async () => (await fetch("api/me")).json());
  const traces = (page) =>
    page.evaluate(() => document.documentElement.outerHTML + JSON.stringify([location.href, sessionStorage]));

  async function withProvider(page, account) {
    await button(page, "Continue with single sign-on").click();
    await logIn(page, account);
    await page.locator(".shell").waitFor();
  }

  async function withToken(page, name) {
    await button(page, "Use an access token").click();
    await enterToken(page, users[name].token);
    await see(page.locator(".user"), name);
  }

  async function secondTab(page, url = page.url()) {
    const tab = await page.context().newPage();
    await tab.goto(url);
    return tab;
  }

  async function whileDown(work) {
    await server.kill();
    await work().finally(async () => (server = await serve(desk.folder, { ...env, PORT: new URL(server.url).port })));
  }

  beforeAll(async () => {
    const certificate = makeCertificate();
    const [provider, shop] = [https.createServer(certificate), https.createServer(certificate)];
    for (const each of [provider, shop]) {
      await once(each.listen(0, "127.0.0.1"), "listening");
      cleanUp(() => each.close().closeAllConnections());
    }
    const [issuer, port] = [`https://localhost:${provider.address().port}`, await freePort()];
    [app, site] = [`https://127.0.0.1:${port}/agent/`, `https://localhost:${shop.address().port}`];
    shop.on("request", (_, response) =>
      response.setHeader("content-type", "text/html").end(`<!doctype html><html lang="en"><title>Shop</title>
        <meta name="viewport" content="width=device-width"><h1>Shop</h1>
        <script>window.agentfoldToken = () => localStorage.token</script><script src="${app}widget.js" async></script>`),
    );
    const options = {
      clients: [{ client_id: "web", client_secret: "secret", redirect_uris: [`${app}auth/callback`] }],
      claims: { openid: ["sub"], profile: ["name"] },
      ttl: { AccessToken: 3600, IdToken: 3600, Grant: 3600, Session: 3600, Interaction: 3600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: `Dr ${sub}` }) }),
      // As at Auth0: only a request that names the audience gets a JWT, and only that holds the roles.
      extraParams: ["audience"],
      extraTokenClaims: () => ({ permissions: ["support"] }),
      features: {
        resourceIndicators: {
          defaultResource: ({ oidc }) => oidc.params.audience,
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: "profile", accessTokenFormat: "jwt" }),
        },
      },
    };
    provider.on("request", quietly(() => new Provider(issuer, options)).callback());
    desk = await buildDesk(`auth:
  { issuer: "${issuer}", audience: "${AUDIENCE}", clientId: web, clientSecret: "\${env.SECRET}", claims: { roles: permissions } }
widget: { origins: ["${site}"], guests: {} }
`);
    users = await createTokens(desk.folder, { kim: [], lee: [] });
    env = { SECRET: "secret", NODE_EXTRA_CA_CERTS: certificate.file };
    server = await serve(desk.folder, env);
    cleanUp(startNginx(certificate, port, server.url));
    const answers = (resolve) =>
      https
        .get(`${app}health`, { ca: certificate.cert, agent: false }, (reply) => resolve(reply.resume()))
        .on("error", () => resolve(false));
    await until("nginx to answer", () => new Promise(answers));
  });

  test("after a sign-out the provider asks who it is, and every tab follows the next user", async () => {
    const page = await openPage(app, TLS);
    await withProvider(page, "ada");
    expect((await whoIs(page)).user).toMatchObject({ id: "ada", roles: ["support"] });
    expect(await page.context().cookies(app)).toMatchObject([{ secure: true }, { secure: true }]);
    const tab = await secondTab(page);
    await say(tab, "private words");
    await messageBox(tab).fill("private draft");
    await choose(page, "Dr ada", "Sign out");
    await see(tab, "Sign in to desk");
    expect(await traces(tab)).not.toMatch(/private|session_/);
    await withProvider(page, "bob");
    for (const each of [page, tab]) await see(each, "Dr bob");
    expect(await traces(tab)).not.toMatch(/private|Dr ada/);
  });

  test("a tab that has not heard of a new user does nothing in their name", async () => {
    await server.run("of lee's", { sessionId: "lees" }, users.lee);
    const page = await newPage(TLS);
    // With no polls, only the click can tell it.
    await page.addInitScript(() => (window.setInterval = () => 0));
    await page.goto(`${app}#/account`);
    await withToken(page, "kim");
    await see(page, "Admins can read your chats");
    await button(page, "Erase all my data").click();
    const signIn = ({ token }) =>
      fetch("auth/token", { method: "POST", headers: { authorization: `Bearer ${token}` } });
    await page.evaluate(signIn, users.lee);
    const answered = page.waitForResponse(/api\/users/);
    await button(page, "Erase").click();
    expect((await answered).status()).toBe(412);
    await see(page.locator(".user"), "lee");
    expect(await page.getByRole("dialog").count()).toBe(0);
    expect((await server.api("/api/sessions/lees", users.lee)).status).toBe(200);
    expect((await server.api("/api/me", users.kim)).status).toBe(200);
  });

  test("an expired sign-in hides the chat, and another user's takes it from every tab", async () => {
    const page = await openPage(app, TLS);
    await withToken(page, "kim");
    await say(page, "private words");
    await see(page, "You said: private words");
    await messageBox(page).fill("private draft");
    await page.context().clearCookies();
    await page.keyboard.press("Enter");
    await see(page, "Your sign-in has expired");
    expect(await page.getByText("private").filter({ visible: true }).count()).toBe(0);
    await withToken(await secondTab(page, app), "lee");
    await see(page.locator(".user"), "lee");
    expect(await traces(page)).not.toContain("private");
  });

  test("a phone that shows Your data notices that the sign-in is gone", async () => {
    const page = await openPage(`${app}#/account`, { ...TLS, ...PHONE });
    await button(page, "Use an access token").click();
    await enterToken(page, users.kim.token);
    await see(page, "noted nothing");
    await see(page, "keeps no credentials");
    await page.context().clearCookies();
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await see(page, "Your sign-in has expired");
    await expectAccessible(page);
  });

  async function chatIn(page) {
    const frame = await (await page.locator("iframe:visible").elementHandle()).contentFrame();
    await messageBox(frame).waitFor();
    return frame;
  }

  async function openChat(page) {
    await button(page, "Chat with desk").click();
    return chatIn(page);
  }

  const become = (page, user) => page.evaluate((token) => void (localStorage.token = token), user?.token ?? "");

  test("the widget streams through the proxy, and keeps a chat's branches within reach", async () => {
    const page = await openPage(site, TLS);
    const chat = await openChat(page);
    await say(chat, "one");
    await see(chat, "You said: one");
    await say(chat, "slowly");
    const answer = await until("the model to be asked", () => desk.open.shift());
    answer.write("Before the end");
    await see(chat, "Before the end");
    answer.end();
    await eventually(() => button(chat, "Retry").count()).toBe(2);
    await button(chat, "Retry").first().click();
    await see(chat, "Branch 2 of 2");
    await page.reload();
    const reloaded = await chatIn(page);
    await button(reloaded, "Earlier branch").click();
    await see(reloaded, "Before the end");
    await expectAccessible(reloaded);
  });

  test("a guest's chat does not come back after a sign-in and a sign-out on pages where it stayed closed", async () => {
    const page = await openPage(site, TLS);
    const chat = await openChat(page);
    await say(chat, "private words");
    await see(chat, "You said: private words");
    await messageBox(chat).fill("private draft");
    await button(chat, "Close the chat").click();
    await page.locator("button[aria-expanded=false]").waitFor();
    await page.goto(`${site}/account`);
    await become(page, users.kim);
    await page.reload();
    await button(page, "Chat with desk").waitFor();
    await become(page, undefined);
    await page.goto(site);
    const next = await openChat(page);
    await see(next, "How can I help?");
    expect(await messageBox(next).inputValue()).toBe("");
  });

  test("while the agent is down, signing out holds at once, and a phone's widget can be closed", async () => {
    const page = await openPage(app, TLS);
    await withToken(page, "kim");
    const tab = await secondTab(page);
    const shop = await openPage(site, TLS);
    await become(shop, users.lee);
    const chat = await openChat(shop);
    for (const each of [tab, chat]) {
      await say(each, "private words");
      await see(each, "You said: private words");
    }
    const phone = await openPage(site, { ...TLS, ...PHONE });
    const launcher = button(phone, "Chat with desk");
    await launcher.waitFor();

    await whileDown(async () => {
      await choose(page, "kim", "Sign out");
      await see(tab, "Sign in to desk");
      expect(await traces(tab)).not.toContain("private");
      await become(shop, undefined);
      await eventually(() => chat.content()).not.toContain("private");
      await chat.evaluate(() => location.reload());
      await see(shop, "The chat cannot be reached");
      await launcher.click();
      await see(phone, "The chat cannot be reached");
      await expectAccessible(phone);
      await launcher.click();
      expect(await phone.locator("agentfold-widget :is(p, iframe):visible").count()).toBe(0);
      await launcher.click();
      for (const each of [page, tab]) await each.close();
    });

    const later = await secondTab(page, app);
    await see(later, "Sign in to desk");
    expect((await whoIs(later)).error.code).toBe("unauthorized");
    await see(await chatIn(phone), "How can I help?");
  });
});
