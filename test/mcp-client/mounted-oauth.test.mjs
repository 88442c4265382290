import path from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test, vi } from "vitest";
import { calling } from "../support/model.mjs";
import { cleanUp, tempFolder } from "../support/project.mjs";
import { browserOf, startAuthority } from "./authority.mjs";
import { buildWith, listening } from "./support.mjs";

let authority;
let agent;

beforeAll(async () => {
  const site = await listening();
  const client = {
    client_id: "shop",
    client_secret: "the+client's/secret",
    redirect_uris: [`${site.url}/agent/sign-in/callback`],
    grant_types: ["authorization_code", "refresh_token"],
  };
  authority = await startAuthority({ clients: [client] });
  const [url, oauth] = [`${authority.url}/open`, { clientId: "shop", clientSecret: "${env.SHOP_SECRET}" }];
  const { folder } = await buildWith([
    { name: "crm", url, oauth },
    { name: "lax", url, oauth: { ...oauth, anyBrowser: true } },
  ]);
  vi.stubEnv("AGENTFOLD_PUBLIC_URL", `${site.url}/agent`).stubEnv("SHOP_SECRET", client.client_secret);
  const { createAgent } = await import(pathToFileURL(path.join(folder, ".build/app/agent.mjs")));
  agent = await createAgent({ data: tempFolder() });
  cleanUp(agent.close);
  const authenticate = ({ headers }) => {
    const id = /\buser=(\w+)/.exec(headers.cookie)?.[1];
    return id ? { id } : null;
  };
  site.server.on("request", agent.middleware({ basePath: "/agent", authenticate }));
});

const whoami = (id, server = "crm") => agent.run(calling([`${server}__whoami`]), { user: { id } });

function browserAs(id) {
  const browser = browserOf(id);
  browser.cookies.set("user", id);
  return browser;
}

test("a link works only for the app's user whose it is, through a client that was registered beforehand", async () => {
  const [{ url }] = (await whoami("ada")).approvals;
  for (const browser of [browserOf("stranger"), browserAs("eve")])
    expect((await browser.visit(url, {})).status).toBe(403);
  expect((await browserAs("ada").signIn(url)).status).toBe(200);
  expect([(await whoami("ada")).output, authority.issued.at(-1).clientId]).toEqual(["ada [secret]", "shop"]);
});

test("anyBrowser gives a code to a browser that names nobody, and nothing to another user's", async () => {
  const [{ id, url }] = (await whoami("bo", "lax")).approvals;
  expect((await browserAs("eve").visit(url, {})).status).toBe(403);
  const { code } = await browserOf("bo").signIn(url);
  expect((await whoami("bo", "lax")).status).toBe("waiting");
  await agent.decide(id, { decision: "approve", answer: code });
  expect((await whoami("bo", "lax")).output).toBe("bo [secret]");
});

test("a user's connection closes when it is idle, and opens again", async () => {
  const timers = vi.spyOn(globalThis, "setTimeout");
  await browserAs("di").signIn((await whoami("di")).approvals[0].url);
  await whoami("di");
  const opened = authority.connections;
  await whoami("di");
  expect(authority.connections).toBe(opened);
  for (const [timeUp, ms] of timers.mock.calls) if (ms === 5 * 60_000 && timeUp.name === "dropIfIdle") await timeUp();
  timers.mockRestore();
  // One for each of the two servers.
  expect([(await whoami("di")).output, authority.connections]).toEqual(["di [secret]", opened + 2]);
});

test("a token is renewed shortly before it expires, and serves on if its issuer is down", async () => {
  await browserAs("cy").signIn((await whoami("cy")).approvals[0].url);
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 3_571_000);
  authority.isDown = true;
  const during = await whoami("cy");
  authority.isDown = false;
  const after = await whoami("cy");
  clock.mockRestore();
  expect([during.output, after.output]).toEqual(["cy [secret]", "cy [secret]"]);
  expect([authority.refreshes, authority.refusals]).toEqual([1, 0]);
});
