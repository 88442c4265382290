import path from "node:path";
import { call, testAgent } from "agentfold/testing";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { cleanUp, filesUnder, project, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { DOCUMENT, json, startShop } from "./shop.mjs";

let shop;
beforeAll(async () => {
  shop = await startShop();
});

const withApis = (apis, files, yaml = "") =>
  project({ "Agent.yaml": yaml + stringify({ apis }), "shop.json": JSON.stringify(DOCUMENT), ...files });

test("add api sets up a document and the files that it refers to, which call, inspect and doctor then use", async () => {
  const paths = { ...DOCUMENT.paths, "/stock": { $ref: "parts/stock.yaml" } };
  const downloads = write(tempFolder(), {
    "openapi.yaml": stringify({ ...DOCUMENT, paths }),
    "parts/stock.yaml": "get: { operationId: count }",
  });
  const folder = project({ "Agent.yaml": "# Ours.\nname: desk\n" });
  const add = (file) => cli(folder, ["add", "api", file]);
  const { stderr } = await add(path.join(downloads, "openapi.yaml"));
  expect(stderr).toMatch(/shop has 6 operations.*SHOP_URL and SHOP_TOKEN.*agentfold call shop__listOrders/s);
  const settings = read(folder, "Agent.yaml");
  expect([settings.split("\n")[0], parse(settings).apis[0].document]).toEqual(["# Ours.", "apis/shop/openapi.yaml"]);

  write(folder, { ".env": `SHOP_URL=${shop.url}\nSHOP_TOKEN=a-long-token\n` });
  const requests = shop.answer(json({ item: "tea" }));
  expect((await cli(folder, ["call", "shop__getOrder", "--id", "3"])).json).toEqual({ item: "tea" });
  const doctor = await cli(folder, ["doctor", "--apis"]);
  expect(doctor.stdout).toContain(`shop answers at ${shop.url}`);
  expect(requests.map(({ line, headers }) => [line, headers.authorization])).toEqual([
    ["GET /orders/3", "Bearer a-long-token"],
    ["HEAD /", undefined],
  ]);

  write(folder, { "apis/shop/parts/stock.yaml": "delete: { operationId: clear }", "notes.txt": "No API." });
  const { tools } = (await cli(folder, ["inspect", "--json"])).json;
  expect(tools.at(-1)).toMatchObject({ name: "shop__clear", approval: true });

  const before = filesUnder(path.join(folder, "apis"));
  expect((await add(path.join(downloads, "openapi.yaml"))).stderr).toContain("has an API named shop already");
  expect((await add("notes.txt")).stderr).toContain('notes.txt cannot be used: it has neither "openapi: 3.x"');
  expect([read(folder, "Agent.yaml"), filesUnder(path.join(folder, "apis"))]).toEqual([settings, before]);
});

test("the build names each fault of a document, and only warns of an operation that it leaves out", async () => {
  const odd = { ...DOCUMENT, paths: { ...DOCUMENT.paths, "/odd": { trace: { operationId: "echo" } } } };
  const api = (name, document, more) => ({ name, document, baseUrl: shop.url, ...more });
  const apis = [
    api("missing", "none.json"),
    api("cut", "cut.json"),
    api("homeless", "shop.json", { baseUrl: undefined }),
    api("signed", "shop.json", { oauth: { clientId: "a" } }),
    api("odd", "odd.json", { deny: ["nothing*"] }),
  ];
  const folder = withApis(apis, { "cut.json": '{"openapi":', "odd.json": JSON.stringify(odd) });
  const { diagnostics } = (await cli(folder, ["build", "--json"])).json;
  expect(diagnostics.map(({ severity, file, message }) => `${severity} ${file}: ${message}`).sort()).toEqual([
    expect.stringMatching(/^error Agent.yaml: .*homeless names no server/),
    expect.stringMatching(/^error Agent.yaml: .*signed does not say where users sign in/),
    expect.stringMatching(/^error cut.json: .*not valid JSON/),
    expect.stringMatching(/^error none.json: .*no such file/),
    'warning Agent.yaml: "nothing*" matches no operation of odd.',
    expect.stringMatching(/^warning odd.json: echo \(TRACE \/odd\) is left out/),
  ]);
});

test("past the threshold, the model searches for operations, and no source is generated", async () => {
  const filler = Array.from({ length: 130 }, (_, at) => [`/shelves/${at}`, { get: { summary: "Count a shelf" } }]);
  const document = JSON.stringify({ ...DOCUMENT, paths: { ...Object.fromEntries(filler), ...DOCUMENT.paths } });
  const model = await obedientModel();
  const yaml = `${model.yaml}toolOptions: { search_tools: { pinned: [shop__upload] } }\n`;
  const folder = withApis(
    [{ name: "shop", document: "shop.json", baseUrl: shop.url }],
    { "shop.json": document },
    yaml,
  );
  const server = await serve(await build(folder));
  const run = await server.run(calling(["search_tools", { query: "make a new order" }]));
  const [before, after] = model.requests.map(({ tools }) => tools.map((tool) => tool.function.name));
  expect([run.status, before, after[2]]).toEqual(["completed", ["search_tools", "shop__upload"], "shop__addOrder"]);
  expect(filesUnder(folder).filter((name) => !name.startsWith("."))).toEqual([
    "Agent.yaml",
    "instructions.md",
    "shop.json",
  ]);
});

test("a program is shown the type of an operation's response, and gets the response in that form", async () => {
  const model = await obedientModel();
  const api = { name: "shop", document: "shop.json", baseUrl: shop.url, allow: ["getOrder"] };
  const server = await serve(await build(withApis([api], {}, `${model.yaml}tools: [run_code]\n`)));
  shop.answer(json({ item: "tea", cents: 250 }));
  const code = "return (await tools.shop__getOrder({ id: 1 })).cents * 2";
  expect((await server.run(calling(["run_code", { code }]))).toolCalls[0].result).toMatchObject({ result: 500 });
  expect(JSON.stringify(model.requests[0])).toMatch(
    /shop__getOrder\(.*?\): Promise<\{ item: string;.*? cents\?: number/,
  );
});

test("a test reaches only the APIs that it connects, and needs no variable of the others", async () => {
  const folder = withApis([
    { name: "near", document: "shop.json", baseUrl: shop.url },
    { name: "far", document: "shop.json", baseUrl: "${env.FAR_URL}", token: "${env.FAR_TOKEN}" },
  ]);
  const requests = shop.answer(json("Real."));
  const model = [[call("near__listOrders"), call("far__listOrders"), call("far__getOrder", { id: 1 })], "Done."];
  const agent = await testAgent({ folder, model, stubs: { far__listOrders: "Stubbed." }, connect: ["near"] });
  cleanUp(() => agent.close());
  const results = (await agent.send("Go")).calls.map(({ result }) => result);
  expect([results, requests.length]).toEqual([["Real.", "Stubbed.", expect.stringContaining("not connected")], 1]);
});
