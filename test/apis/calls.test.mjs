import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { browserOf, startAuthority } from "../mcp-client/authority.mjs";
import { callOne } from "../mcp-client/support.mjs";
import { startIssuer } from "../server/issuer.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { DOCUMENT, json, startShop } from "./shop.mjs";

const [TOKEN, TEAM_KEY] = ["shop-token-0123456789", "team-key-0123456789"];
const PUBLIC_URL = "https://agent.example";
const KEY_IN_QUERY = {
  ...DOCUMENT,
  security: [{ key: [] }],
  components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } },
};
const ID = { type: "integer", format: "int64" };
const holding = (schema) => ({ content: { "application/json": { schema } } });
const TICKETS = {
  get: {
    operationId: "find",
    parameters: ["page", "queue"].map((name) => ({ name, in: "query", schema: ID })),
    responses: { 200: { headers: { Link: {} }, ...holding({ type: "array" }) } },
  },
  post: {
    operationId: "open",
    requestBody: holding({
      oneOf: [{ required: ["title"] }, { required: ["parent"] }],
      properties: { parent: { ...ID, nullable: true }, seen: { type: "array", items: ID }, title: { type: "string" } },
    }),
  },
};
const WORKFLOW = `
import type { WorkflowContext } from "agentfold";
/** Orders the same again. @AITool */
export async function reorder(id: number, flow: WorkflowContext) {
  return flow.call("asking__addOrder", { body: await flow.call("asking__getOrder", { id }) });
}`;

let [shop, elsewhere, authority, issuer, model, server, ada, bob] = [];

beforeAll(async () => {
  const client = {
    client_id: "agent",
    client_secret: "client-secret",
    redirect_uris: [`${PUBLIC_URL}/sign-in/callback`],
  };
  authority = await startAuthority({ clients: [{ ...client, grant_types: ["authorization_code", "refresh_token"] }] });
  [shop, elsewhere, issuer, model] = await Promise.all([startShop(), startShop(), startIssuer(), obedientModel()]);
  const gone = await startShop();
  gone.stop();
  const flow = { authorizationUrl: `${authority.issuer}/auth`, tokenUrl: `${authority.issuer}/token` };
  const withSignIn = {
    ...DOCUMENT,
    security: [{ users: ["openid", "offline_access"] }],
    components: { securitySchemes: { users: { type: "oauth2", flows: { authorizationCode: flow } } } },
  };
  const api = (name, more) => ({ name, document: "apis/shop.json", baseUrl: `${shop.url}/v1`, ...more });
  const apis = [
    api("shop", { token: "${env.SHOP_TOKEN}", headers: { "X-Team-Key": "${env.TEAM_KEY}" }, approval: false }),
    api("asking"),
    api("desk", { document: "apis/desk.json", token: "${env.DESK_TOKEN:}", approval: false }),
    api("keyed", { document: "apis/keyed.json", token: "${env.SHOP_TOKEN}", allow: ["get*"] }),
    api("own", { credential: "OWN_TOKEN", allow: ["list*"] }),
    api("staff", { roles: ["clerk"], allow: ["list*"] }),
    api("gone", { baseUrl: gone.url, approval: false, allow: ["add*"] }),
    api("signed", { document: "apis/signed.json", oauth: { clientId: "agent", clientSecret: "${env.CLIENT}" } }),
  ];
  const settings = { apis, userSecrets: ["OWN_TOKEN"], limits: { resultBytes: 100_000 } };
  const yaml = Object.entries(settings).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
  const folder = project({
    "Agent.yaml": model.yaml + issuer.yaml + yaml.join(""),
    "apis/shop.json": JSON.stringify(DOCUMENT),
    "apis/desk.json": JSON.stringify({ ...DOCUMENT, paths: { "/tickets": TICKETS } }),
    "apis/keyed.json": JSON.stringify(KEY_IN_QUERY),
    "apis/signed.json": JSON.stringify(withSignIn),
    "tools/reorder.ts": WORKFLOW,
    "subagents/aide/instructions.md": "Help.",
    "subagents/aide/Agent.yaml": JSON.stringify({
      description: "Helps.",
      apis: [api("aides", { document: "a.json" })],
    }),
    "subagents/aide/a.json": JSON.stringify(DOCUMENT),
  });
  await build(folder);
  // A built app has no need of the documents.
  fs.rmSync(path.join(folder, "apis"), { recursive: true });
  const env = { SHOP_TOKEN: TOKEN, TEAM_KEY, AGENTFOLD_VAULT_KEY: "k".repeat(32), AGENTFOLD_PUBLIC_URL: PUBLIC_URL };
  server = await serve(folder, { ...env, CLIENT: client.client_secret });
  [ada, bob] = await Promise.all(["ada", "bob"].map((name) => issuer.signIn(name, { realm: { roles: ["admin"] } })));
});

const call = (name, args, user = ada) => callOne(server, name, args, user);
const linesOf = (requests) => requests.map(({ line }) => line);
const offered = () => model.requests.at(-1).tools.map((tool) => tool.function.name);
const redirect = (status, location) => [status, { location }];
const ORDER = { body: { item: "tea" } };

async function approved({ runId, approvals }, answer, user = ada) {
  await server.api(`/api/approvals/${approvals[0].id}`, { ...user, body: { decision: "approve", answer } });
  return server.ended(runId, user);
}

test("a read is sent at once, and a write once it is approved", async () => {
  const requests = shop.answer(json({ item: "tea" }), json({ id: 7 }, 201));
  expect(await call("asking__getOrder", { id: 1 })).toMatchObject({ status: "ok", result: { item: "tea" } });
  const run = await server.run(calling(["asking__addOrder", ORDER]), {}, ada);
  expect([run.status, linesOf(requests)]).toEqual(["waiting", ["GET /v1/orders/1"]]);
  expect((await approved(run)).toolCalls[0].result).toEqual({ id: 7 });
  expect([requests[1].line, JSON.parse(requests[1].body)]).toEqual(["POST /v1/orders", ORDER.body]);
});

test("arguments that break the document's schema are never sent", async () => {
  const requests = shop.answer();
  const { status, result } = await call("shop__addOrder", { body: { cents: 1 } });
  expect([status, result, requests]).toEqual(["error", expect.stringContaining('"body.item" is required'), []]);
});

test("a workflow calls operations by name, and a subagent has its own", async () => {
  const requests = shop.answer(json(ORDER.body), json({ id: 8 }));
  const run = await server.run(undefined, { tool: "reorder", arguments: { id: 1 } }, ada);
  expect((await approved(run)).data).toEqual({ id: 8 });
  await call("delegate_to_aide", { task: calling(["aides__listOrders"]) });
  expect(linesOf(requests)).toEqual(["GET /v1/orders/1", "POST /v1/orders", "GET /v1/orders"]);
});

test("roles and lists decide which operations a user has", async () => {
  const guest = await issuer.signIn("dee");
  await server.run("Hello", {}, guest);
  expect(offered().filter((name) => /^(keyed|staff|search)/.test(name))).toEqual(["keyed__getOrder"]);
  expect((await call("staff__listOrders", {}, guest)).status).toBe("error");
  const clerk = await issuer.signIn("cy", { realm: { roles: ["clerk"] } });
  expect((await call("staff__listOrders", {}, clerk)).status).toBe("ok");
});

test("a long id is sent in a JSON body as the number that it is, and text stays text", async () => {
  const [requests, id] = [shop.answer(), "9007199254740993"];
  await call("desk__open", { body: { parent: id, seen: [1, "2", id], title: id } });
  expect(String(requests[0].body)).toBe(`{"parent":${id},"seen":[1,2,${id}],"title":"${id}"}`);
  expect((await call("desk__open", { body: { parent: "abc" } })).result).toContain("must be of type integer");
});

test("a Link header gives the arguments for the next page, and cannot add others", async () => {
  const page = (next) => json([1], 200, { link: `</v1/first>; rel="first", <${next}>; rel="next"` });
  const requests = shop.answer(page("?queue=5&page=2"), json([2]), page(`${elsewhere.url}/x?cursor=a%2Bb&sudo=root`));
  const first = (await call("desk__find", { queue: 5 })).result;
  expect(first).toEqual({ items: [1], nextPage: { queue: 5, page: 2 } });
  expect((await call("desk__find", first.nextPage)).result).toEqual({ items: [2] });
  await call("shop__listOrders", (await call("shop__listOrders")).result.nextPage);
  expect((await call("shop__listOrders", { pageQuery: "sudo=root" })).result).toContain('cannot set "sudo"');
  expect(linesOf(requests).slice(1)).toEqual([
    "GET /v1/tickets?page=2&queue=5",
    "GET /v1/orders",
    "GET /v1/orders?cursor=a%2Bb",
  ]);
  shop.answer(page("/v1/orders/page/2"));
  expect((await call("shop__listOrders")).result.warning).toContain("There are more pages");
});

test("a 401 names the token's variable if that is not set", async () => {
  shop.answer([401], [401]);
  expect((await call("desk__find")).result).toContain("DESK_TOKEN is not set");
  expect((await call("shop__listOrders")).result).not.toContain("is not set");
});

describe("a response", () => {
  test.for([
    ["text", [200, { "content-type": "text/csv; charset=iso-8859-1" }, Buffer.from("é", "latin1")], "é"],
    ["no body", [201, { location: "/v1/orders/9" }], { status: 201, location: "/v1/orders/9" }],
    ["JSON with no type", [200, {}, '{"a":1}'], { a: 1 }],
    ["a long id", [200, json()[1], '{"id":9007199254740993}'], { id: "9007199254740993" }],
  ])("with %s is the result", async ([, reply, result]) => {
    shop.answer(reply);
    expect((await call("shop__listOrders")).result).toEqual(result);
  });

  test("to HEAD gives its headers, and a long id can be sent back", async () => {
    const requests = shop.answer([200, { etag: "a", "set-cookie": "b=c" }]);
    const { result } = await call("shop__checkOrder", { id: "9007199254740993" });
    expect(linesOf(requests)).toEqual(["HEAD /v1/orders/9007199254740993"]);
    expect([result.status, result.headers.etag, result.headers["set-cookie"]]).toEqual([200, "a", undefined]);
  });

  test("of 400 or more is the call's error, with its body and no secret", async () => {
    const requests = shop.answer(json({ message: `Bad ${TOKEN} and ${TEAM_KEY}` }, 422));
    const result = expect.stringContaining('422 Unprocessable Entity: {"message":"Bad [secret] and [secret]"}');
    expect(await call("shop__addOrder", ORDER)).toMatchObject({ status: "error", result });
    expect(requests[0].headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, "x-team-key": TEAM_KEY });
  });

  test("that unpacks to too much says whether the call took effect", async () => {
    shop.answer([200, { ...json()[1], "content-encoding": "gzip" }, gzipSync(" ".repeat(5_000_000))]);
    expect((await call("shop__addOrder", ORDER)).result).toMatch(/took effect.*100000 bytes \(limits.resultBytes\)/);
  });

  test("that is lost leaves a write unknown, unless no connection was made", async () => {
    const requests = shop.answer((response) => response.destroy());
    expect([(await call("shop__addOrder", ORDER)).status, requests.length]).toEqual(["unknown", 1]);
    const result = expect.stringContaining("was not run");
    expect(await call("gone__addOrder", ORDER)).toMatchObject({ status: "error", result });
  });
});

test("a downloaded file reaches the user and the workspace, from where it can be uploaded", async () => {
  const bytes = Buffer.from([37, 80, 0, 255, 254]);
  const pdf = [200, { "content-type": "application/pdf", "content-disposition": 'inline; filename="../a.pdf"' }, bytes];
  const requests = shop.answer(pdf, pdf);
  const inSession = (...each) => server.run(calling(each), { sessionId: "files" }, ada);
  const [first, second] = [await inSession("shop__listOrders"), await inSession("shop__listOrders")];
  expect(first.toolCalls[0].result).toEqual({ file: "a.pdf", mediaType: "application/pdf", size: 5 });
  expect([first.files[0].name, second.toolCalls[0].result.file]).toEqual(["a.pdf", "a-2.pdf"]);
  await inSession("shop__upload", { body: { file: "a.pdf" } });
  const { headers, body } = requests[2];
  const file = (await new Response(body, { headers }).formData()).get("file");
  expect([file.name, Buffer.from(await file.arrayBuffer())]).toEqual(["a.pdf", bytes]);
});

describe("after Retry-After", () => {
  const later = (seconds, status = 429) => json("Slow down.", status, { "retry-after": seconds });

  test("a GET is sent again, when the time has passed", async () => {
    const requests = shop.answer(later("1"), later("0", 503));
    const start = performance.now();
    expect([(await call("shop__listOrders")).result, requests.length]).toEqual([{ ok: true }, 3]);
    expect(performance.now() - start).toBeGreaterThan(990);
  });

  test.for([
    ["a write", "shop__addOrder", ORDER, [later("0")], /429/],
    ["a long wait", "shop__listOrders", {}, [later("3600")], /asks to wait 3600 s/],
    ["a refusal that goes on", "shop__listOrders", {}, Array(4).fill(later("0")), /429/],
  ])("%s is left to the model", async ([, name, args, replies, message]) => {
    const requests = shop.answer(...replies);
    const { status, result } = await call(name, args);
    expect([status, result, requests.length]).toEqual(["error", expect.stringMatching(message), replies.length]);
  });
});

describe("a redirect", () => {
  test("keeps the credentials within the API", async () => {
    const requests = shop.answer(redirect(303, "/v1/orders/9"));
    await call("shop__addOrder", ORDER);
    expect(requests[1]).toMatchObject({ line: "GET /v1/orders/9", headers: { authorization: `Bearer ${TOKEN}` } });
  });

  test.for(["shop", "keyed"])("to another origin carries none of %s's, nor does one back from there", async (api) => {
    const home = shop.answer(redirect(302, `${elsewhere.url}/a?key=${api === "keyed" ? TOKEN : "theirs"}`));
    const away = elsewhere.answer(redirect(302, `${shop.url}/b`));
    expect((await call(`${api}__getOrder`, { id: 1 })).result).toEqual({ ok: true });
    const hasSecret = (request) => [TOKEN, TEAM_KEY].some((secret) => JSON.stringify(request).includes(secret));
    expect([home[0], away[0], home[1]].map(hasSecret)).toEqual([true, false, false]);
  });

  test("takes no write to another origin, and does not go on for ever", async () => {
    const away = elsewhere.answer();
    shop.answer(redirect(307, elsewhere.url));
    expect([(await call("shop__addOrder", ORDER)).result, away]).toEqual([expect.stringMatching(/not sent again/), []]);
    shop.answer(...Array(9).fill(redirect(302, "/again")));
    expect((await call("shop__listOrders")).result).toContain("more than 5 times");
  });
});

test("with a credential, each user sends their own", async () => {
  const requests = shop.answer();
  await server.api("/api/vault/OWN_TOKEN", { ...ada, method: "PUT", body: { value: "adas-own-token" } });
  await call("own__listOrders");
  const { result } = await call("own__listOrders", {}, bob);
  expect(result).toContain("OWN_TOKEN");
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer adas-own-token"]);
});

test("with oauth, each user signs in, and their token is renewed and stays with the API", async () => {
  const requests = shop.answer(json({}), [401], redirect(302, elsewhere.url));
  const away = elsewhere.answer();
  const run = await server.run(calling(["signed__listOrders"]), {}, ada);
  expect([run.status, run.approvals[0].kind, requests]).toEqual(["waiting", "sign-in", []]);

  const browser = browserOf("ada-at-shop", { [PUBLIC_URL]: server.url });
  const { code } = await browser.signIn(run.approvals[0].url);
  expect((await approved(run, code)).toolCalls[0].status).toBe("ok");
  expect((await call("signed__listOrders")).result).toEqual({ ok: true });
  const [first, renewed] = authority.issued.map(({ jti }) => `Bearer ${jti}`);
  const sent = [...requests, ...away].map(({ headers }) => headers.authorization);
  expect([authority.refreshes, sent]).toEqual([1, [first, first, renewed, undefined]]);

  const other = await server.run(calling(["signed__listOrders"]), {}, bob);
  expect(other.approvals[0].kind).toBe("sign-in");
});
