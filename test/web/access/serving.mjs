import path from "node:path";
import { pathToFileURL } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { beforeAll, describe, expect, test } from "vitest";
import { listening } from "../../mcp-client/support.mjs";
import { startIssuer } from "../../server/issuer.mjs";
import { button, expectAccessible, inBrowser, openPage, say, see } from "../../support/browser.mjs";
import { build, cli, until } from "../../support/process.mjs";
import { cleanUp, filesUnder, project, tempFolder, write } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";

const LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10"/>';
const TITLE = `Tom's <b>"desk"`;
const TOKEN = "an admin's token";

let folder;
let issuer;
let server;

beforeAll(async () => {
  issuer = await startIssuer();
  const ui = { title: TITLE, logo: "brand/Logo.SVG", colors: { accent: "#fd0" }, signInFor: "${env.STAY:1h}" };
  const yaml = `${issuer.yaml}cors: [http://127.0.0.1:1]\nui: ${JSON.stringify(ui)}`;
  folder = await build(project({ "Agent.yaml": yaml, "brand/Logo.SVG": LOGO }));
  server = await serve(folder, { AGENTFOLD_TOKEN: TOKEN });
});

describe("the page", () => {
  test("needs no credential, names only its own files, and is under 150 kB with all that it needs at first", async () => {
    const { text, headers } = await server.api("/", { token: null });
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
    expect(text).not.toContain("<b>");
    let bytes = text.length;
    const names = [...text.matchAll(/(?:href|src)="([^"]+)"/g)].map(([, name]) => name);
    // A browser fetches six at a time over HTTP/1.1.
    expect(names.length).toBeLessThanOrEqual(12);
    for (const name of names) {
      expect(name).toMatch(/^\.\/web\//);
      const file = await server.api(name.slice(1), { token: null });
      expect([file.status, file.headers.get("content-encoding")]).toEqual([200, "gzip"]);
      bytes += Number(file.headers.get("content-length"));
    }
    expect(bytes).toBeLessThan(150_000);
    const logo = await server.api("/web/logo", { headers: { "accept-encoding": "identity" } });
    expect([logo.text, logo.headers.get("content-encoding")]).toEqual([LOGO, null]);
    expect(logo.headers.get("content-security-policy")).toContain("sandbox");
    for (const name of ["constructor", "..%2Fagent.mjs"]) expect((await server.api(`/web/${name}`)).status).toBe(404);
  });

  test("is left out of the build with ui: false", async () => {
    const plain = await build(project({ "Agent.yaml": "ui: false" }));
    expect(filesUnder(path.join(plain, ".build/app")).filter((name) => /web-(app|files)/.test(name))).toEqual([]);
    const { api } = await serve(plain);
    expect([(await api("/")).status, (await api("/auth/token", { method: "POST" })).status]).toEqual([404, 404]);
  });

  test.each([
    ["titel: Desk", /"ui.titel" is not a setting.*"title"/],
    ["colors: { accent: blue }", /"ui.colors.accent" must be a colour/],
    ["logo: missing.png", /missing.png is not a file/],
    ["logo: instructions.md", /is not an SVG/],
    ["logo: .private/logo.svg", /starts with a dot/],
    [`logo: ${path.join(write(tempFolder(), { "logo.svg": LOGO }), "logo.svg")}`, /outside the project/],
    ["logo: large.png", /larger than 512 kB/],
  ])("a build refuses the setting %#", async (setting, message) => {
    const files = {
      "Agent.yaml": `ui:\n  ${setting}\n`,
      ".private/logo.svg": LOGO,
      "large.png": Buffer.alloc(600_000),
    };
    const { diagnostics } = (await cli(project(files), ["build", "--json"])).json;
    expect(diagnostics).toMatchObject([{ severity: "error", line: 2, message: expect.stringMatching(message) }]);
  });
});

describe("the cookie", () => {
  const signIn = async (options, on = server) =>
    (await on.api("/auth/token", { method: "POST", ...options })).headers.get("set-cookie");
  const using = async (line, route, { headers, ...options } = {}, on = server) =>
    (await on.api(route, { ...options, token: null, headers: { cookie: line.split(";")[0], ...headers } })).status;

  test("is HttpOnly and strict, holds no token, and is bound to its host over https", async () => {
    expect(await signIn()).toMatch(
      /^agentfold-[\w-]+=[\w-]{43}; Max-Age=3(600|5\d\d); Path=\/; HttpOnly; SameSite=Strict$/,
    );
    const secure = await signIn({ headers: { origin: "https://127.0.0.1" } });
    expect(secure).toMatch(/^__Host-.*; Secure;/);
    expect(await using(secure, "/api/me")).toBe(200);
  });

  test("counts for no change that another site asks for, listed or not", async () => {
    const cookie = await signIn();
    const post = (headers) => using(cookie, "/api/runs", { body: { input: "hi" }, headers });
    const foreign = [{ "sec-fetch-site": "same-site" }, { origin: "null" }, { origin: "http://127.0.0.1:1" }];
    for (const headers of foreign) expect(await post(headers)).toBe(403);
    expect(await post({ origin: server.url, "sec-fetch-site": "same-origin" })).toBe(200);
  });

  test("counts for no change from another site on any route or protocol", async () => {
    const cookie = await signIn();
    const { paths } = (await server.api("/openapi.json")).body;
    const unlisted = { "/mcp": { post: {}, delete: {} }, "/auth/token": { post: {} }, "/auth/sign-out": { post: {} } };
    const headers = { origin: "http://127.0.0.1:1", "sec-fetch-site": "same-site" };
    expect(Object.keys(paths)).toEqual(expect.arrayContaining(["/v1/chat/completions", "/api/chat", "/ag-ui"]));
    for (const [route, methods] of Object.entries({ ...paths, ...unlisted })) {
      for (const method of Object.keys(methods).filter((name) => name !== "get")) {
        const status = await using(cookie, route.replace("{id}", "x"), { method: method.toUpperCase(), headers });
        expect(status, `${method} ${route}`).toBe(403);
      }
    }
  });

  test("cannot renew itself, and is worthless after signing out", async () => {
    const cookie = await signIn();
    expect(await using(cookie, "/auth/token", { method: "POST" })).toBe(400);
    expect(await using(cookie, "/auth/sign-out", { method: "POST" })).toBe(204);
    expect(await using(cookie, "/api/me")).toBe(401);
  });

  test("outlasts a restart, but not its token or its time", async () => {
    const cookie = await signIn();
    const same = await serve(folder, { AGENTFOLD_TOKEN: TOKEN, STAY: "50ms" });
    expect(await using(cookie, "/api/me", {}, same)).toBe(200);
    expect(await using(cookie, "/api/me", {}, await serve(folder, { AGENTFOLD_TOKEN: "another" }))).toBe(401);
    const brief = await signIn({}, same);
    await until("the sign-in to expire", async () => (await using(brief, "/api/me")) === 401);
    const ofJwt = await signIn(await issuer.signIn("ada", { exp: Math.floor(Date.now() / 1000) + 100 }));
    expect(Number(/Max-Age=(\d+)/.exec(ofJwt)[1])).toBeLessThanOrEqual(100);
    expect(await using(ofJwt, "/api/me")).toBe(200);
  });
});

inBrowser("inside another app", () => {
  test("the page works under the base path, for the app's user, with the project's look", async () => {
    const { createAgent } = await import(pathToFileURL(path.join(folder, ".build/app/agent.mjs")));
    const agent = await createAgent({ data: tempFolder() });
    cleanUp(agent.close);
    const authenticate = (request) => (request.headers.get("cookie") === "user=ada" ? { id: "ada" } : null);
    const handler = agent.handler({ basePath: "/apps/desk", authenticate });
    const { url } = await listening(getRequestListener(handler, { overrideGlobalObjects: false }));

    const page = await openPage(`${url}/apps/desk`);
    await see(page, "Sign in to the site that this page belongs to");
    await page.context().addCookies([{ name: "user", value: "ada", url }]);
    await button(page, "I have signed in").click();
    await say(page, "hello");
    await button(page, "Copy answer").waitFor();
    await page.reload();
    await page.getByLabel("Message", { exact: true }).fill("x");
    await button(page, "Copy answer").waitFor();
    await see(page.getByRole("navigation"), TITLE);
    expect(await page.locator(".logo").evaluate((logo) => logo.decode().then(() => logo.naturalWidth))).toBe(20);
    expect(await button(page, "Send").evaluate((send) => getComputedStyle(send).backgroundColor)).toBe(
      "rgb(255, 221, 0)",
    );
    await expectAccessible(page);
  });
});
