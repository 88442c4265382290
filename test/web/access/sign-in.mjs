import Provider from "oidc-provider";
import { beforeAll, expect, test } from "vitest";
import { quietly } from "../../mcp-client/authority.mjs";
import { listening } from "../../mcp-client/support.mjs";
import { createToken } from "../../server/shop.mjs";
import { button, choose, expectAccessible, inBrowser, messageBox, openPage, say, see } from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { cli } from "../../support/process.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk, enterToken, logIn } from "../desk.mjs";

const CLIENT_SECRET = "the client's s3cret+/=";
const AUDIENCE = "urn:desk";

inBrowser("signing in", () => {
  let desk;
  let server;
  let issuer;
  /** Another site than the provider's, as it would be. */
  let url;
  let givesJwt = false;
  const whoIs = (page) => page.evaluate(async () => (await fetch("api/me")).json());

  async function withProvider(page, account) {
    await button(page, "Continue with single sign-on").click();
    await logIn(page, account);
    await page.locator(".shell").waitFor();
  }

  beforeAll(async () => {
    issuer = await listening();
    desk = await buildDesk(`auth:
  issuer: ${issuer.url}
  audience: ${AUDIENCE}
  clientId: web
  clientSecret: \${env.CLIENT_SECRET}
  claims: { roles: groups }
ui: { show: { tools: false } }
`);
    server = await serve(desk.folder, { CLIENT_SECRET });
    url = server.url.replace("127.0.0.1", "localhost");
    const options = {
      clients: [{ client_id: "web", client_secret: CLIENT_SECRET, redirect_uris: [`${url}/auth/callback`] }],
      claims: { openid: ["sub"], profile: ["name", "groups"] },
      pkce: { required: () => true },
      ttl: { AccessToken: 3600, IdToken: 3600, Grant: 3600, Session: 3600, Interaction: 3600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: `Dr ${sub}`, groups: [sub] }) }),
      extraTokenClaims: () => ({ groups: ["from-access-token"] }),
      features: {
        resourceIndicators: {
          defaultResource: () => (givesJwt ? AUDIENCE : undefined),
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: "profile", accessTokenFormat: "jwt" }),
        },
      },
    };
    issuer.server.on("request", quietly(() => new Provider(issuer.url, options)).callback());
  });

  test("through the provider, back to the same place, and out again in every tab", async () => {
    const page = await openPage(`${url}/#/inbox`);
    await see(page, "Sign in to desk");
    await expectAccessible(page);
    await withProvider(page, "ada");
    expect(page.url()).toBe(`${url}/#/inbox`);
    expect(await whoIs(page)).toMatchObject({ user: { id: "ada", name: "Dr ada", roles: ["ada"] }, isMember: false });
    expect(await page.evaluate(() => document.cookie)).toBe("");
    const tab = await page.context().newPage();
    await tab.goto(url);
    await say(tab, "private words");
    await choose(page, "Dr ada", "Sign out");
    for (const each of [page, tab]) await see(each, "Sign in to desk");
    expect(await tab.content()).not.toContain("private words");
  });

  test("an access token that the API accepts says who the user is", async () => {
    givesJwt = true;
    const page = await openPage(url);
    await withProvider(page, "bob").finally(() => (givesJwt = false));
    expect((await whoIs(page)).user).toMatchObject({ id: "bob", roles: ["from-access-token"] });
  });

  test("a guest is drawn no tools if the settings say so, and an admin is", async () => {
    for (const [account, cards] of [
      ["ada", 0],
      ["admin", 1],
    ]) {
      const page = await openPage(url);
      await withProvider(page, account);
      await say(page, calling(["echo", { text: "x" }]));
      await see(page, "Results: x");
      expect(await page.locator(".tool-card").count(), account).toBe(cards);
    }
  });

  test("a cancelled sign-in says so, and an answer counts only in the browser and for the attempt that asked", async () => {
    const page = await openPage(url);
    await button(page, "Continue with single sign-on").click();
    await page.getByText("Cancel").click();
    await see(page, "The sign-in was cancelled");
    const answered = page.waitForRequest(/\/auth\/callback\?code=/);
    await withProvider(page, "eve");
    const callback = (await answered).url();

    const other = await openPage(callback);
    await see(other, "began in another browser");
    await button(other, "Continue with single sign-on").click();
    await other.locator("[name=login]").waitFor();
    await other.goto(callback);
    await see(other, "The sign-in failed");
    expect(server.app.stderr).toMatch(/A sign-in failed.*state/);
    expect(server.app.stderr).not.toContain(CLIENT_SECRET);
  });

  test("a draft outlasts the trip to the provider", async () => {
    const page = await openPage(url);
    await withProvider(page, "ada");
    await messageBox(page).fill("long in the making");
    await page.context().clearCookies();
    await page.keyboard.press("Enter");
    await see(page, "Your sign-in has expired");
    await withProvider(page, "ada");
    expect(await messageBox(page).inputValue()).toBe("long in the making");
  });

  test("with a token, whose revocation is noticed and keeps what was typed", async () => {
    const page = await openPage(url);
    await button(page, "Use an access token").click();
    for (const wrong of ["af_wrong", "“quoted”"]) {
      await enterToken(page, wrong);
      await see(page, "This token is unknown");
    }
    await expectAccessible(page);
    await enterToken(page, ` ${await createToken(desk.folder, "kim")} `);
    await messageBox(page).fill("not to be lost");
    await cli(desk.folder, ["token", "revoke", "kim"]);
    await page.keyboard.press("Enter");
    await see(page, "Your sign-in has expired");
    await expectAccessible(page);
    await button(page, "Use an access token").click();
    await enterToken(page, await createToken(desk.folder, "kim"));
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await button(page, "Send").click();
    await see(page, "You said: not to be lost");
  });

  test("a page on another port, which gets the cookie sent along, can do nothing with it", async () => {
    const own = await serve((await buildDesk()).folder, { AGENTFOLD_TOKEN: "an admin's token" });
    const page = await openPage(own.url);
    await enterToken(page, "an admin's token");
    await see(page, "How can I help?");
    const neighbour = await listening((_, response) => response.end("a neighbour"));
    await page.goto(neighbour.url);
    await page.evaluate(async (agent) => {
      for (const route of ["/api/runs", "/auth/sign-out"])
        await fetch(agent + route, {
          method: "POST",
          mode: "no-cors",
          credentials: "include",
          body: '{"input":"hi"}',
        }).catch(() => {});
    }, own.url);
    expect((await own.api("/api/sessions")).body.sessions).toEqual([]);
    await page.goto(own.url);
    await see(page, "How can I help?");
  });
});
