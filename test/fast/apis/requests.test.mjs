import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mayLeadTo } from "../../../src/features/apis/elsewhere.ts";
import { tempFolder, write } from "../../support/project.mjs";
import { bodyAs, objectOf, operationAt, readDocument, requestOf, TEXT } from "./support.mjs";

const VALUES = ["blue", ["blue", "black"], { R: 100, G: 200 }];
const FORM = "application/x-www-form-urlencoded";

const taking = (parameter, where = parameter.in === "path" ? "/x/{color}" : "/x") =>
  operationAt(where, { parameters: [{ name: "color", schema: {}, ...parameter }] });
const sending = (...body) => operationAt("/x", { requestBody: bodyAs(...body) });

describe("a parameter", () => {
  const partOf = {
    path: ({ url }) => url.replace("https://shop.example/v1/x/", ""),
    query: ({ url }) => decodeURI(new URL(url).search.slice(1)),
    header: ({ headers }) => headers.get("color"),
    cookie: ({ headers }) => headers.get("cookie"),
  };

  // The table of style examples in OpenAPI 3.1.1, for a text, a list and an object.
  test.for([
    ["path", undefined, undefined, "blue", "blue,black", "R,100,G,200"],
    ["path", "simple", true, "blue", "blue,black", "R=100,G=200"],
    ["path", "label", false, ".blue", ".blue,black", ".R,100,G,200"],
    ["path", "label", true, ".blue", ".blue.black", ".R=100.G=200"],
    ["path", "matrix", false, ";color=blue", ";color=blue,black", ";color=R,100,G,200"],
    ["path", "matrix", true, ";color=blue", ";color=blue;color=black", ";R=100;G=200"],
    ["query", undefined, undefined, "color=blue", "color=blue&color=black", "R=100&G=200"],
    ["query", "form", false, "color=blue", "color=blue,black", "color=R,100,G,200"],
    ["query", "spaceDelimited", false, "color=blue", "color=blue black", "color=R 100 G 200"],
    ["query", "pipeDelimited", false, "color=blue", "color=blue|black", "color=R|100|G|200"],
    ["query", "deepObject", true, "color=blue", "color[0]=blue&color[1]=black", "color[R]=100&color[G]=200"],
    ["header", undefined, undefined, "blue", "blue,black", "R,100,G,200"],
    ["header", "simple", true, "blue", "blue,black", "R=100,G=200"],
    ["cookie", undefined, undefined, "color=blue", "color=blue; color=black", "R=100; G=200"],
    ["cookie", "form", false, "color=blue", "color=blue,black", "color=R,100,G,200"],
  ])("in the %s is written in the style %s, explode %s", async ([place, style, explode, ...expected]) => {
    const operation = taking({ in: place, style, explode });
    const requests = await Promise.all(VALUES.map((color) => requestOf(operation, { color })));
    expect(requests.map(partOf[place])).toEqual(expected);
  });

  test("may be JSON, keep reserved characters, or be false, zero or empty", async () => {
    const queryOf = async (parameter, color) =>
      new URL((await requestOf(taking({ in: "query", ...parameter }), { color })).url).search;
    const asJson = { schema: undefined, content: { "application/json": { schema: {} } } };
    expect(await queryOf(asJson, { a: [1] })).toBe(`?color=${encodeURIComponent('{"a":[1]}')}`);
    expect(await queryOf({ allowReserved: true }, "a/b:c&d#e")).toBe("?color=a/b:c%26d%23e");
    const plain = await Promise.all([false, 0, "", null, []].map((color) => queryOf({}, color)));
    expect(plain).toEqual(["?color=false", "?color=0", "?color=", "", ""]);
  });

  test("that is required and has a default is sent with it, and any other default is left to the API", async () => {
    const schema = { type: "string", default: "2" };
    const parameters = [
      { name: "version", in: "query", required: true, schema },
      { name: "page", in: "query", schema },
    ];
    expect((await requestOf(operationAt("/x", { parameters }), {})).url).toBe("https://shop.example/v1/x?version=2");
  });

  test("whose name is taken gets its place added", async () => {
    const parameters = ["id query", "body header"]
      .map((each) => each.split(" "))
      .map(([name, at]) => ({ name, in: at }));
    const operation = operationAt("/x/{id}", { parameters, requestBody: bodyAs("text/plain", TEXT) });
    const request = await requestOf(operation, { id: "1", id_query: "2", body_header: "3", body: "4" });
    const sent = [request.url, request.headers.get("body"), await request.text()];
    expect(sent).toEqual(["https://shop.example/v1/x/1?id=2", "3", "4"]);
  });

  test("of Swagger 2.0 follows its collectionFormat, and formData is the body", async () => {
    const list = (name, collectionFormat) => ({ name, in: "query", type: "array", items: TEXT, collectionFormat });
    const parameters = [list("a"), list("b", "multi"), list("c", "pipes"), { name: "d", in: "formData", ...TEXT }];
    const paths = { "/x": { post: { parameters, consumes: [FORM] } } };
    const { operations, server } = readDocument({ swagger: "2.0", host: "shop.example", basePath: "/v2", paths });
    const both = ["1", "2"];
    const request = await requestOf(operations[0], { a: both, b: both, c: both, body: { d: "é" } }, { base: server });
    const sent = [decodeURI(request.url), await request.text()];
    expect(sent).toEqual(["https://shop.example/v2/x?a=1,2&b=1&b=2&c=1|2", "d=%C3%A9"]);
  });
});

describe("a body", () => {
  const workspace = write(tempFolder(), { "in/a.png": Buffer.from([137, 0, 255]), "b.txt": "Two.", "c.xls": "" });
  const FILE = { type: "string", format: "binary" };

  test("is JSON where the API takes that too", async () => {
    const schema = objectOf({ a: { type: "integer" }, b: { ...TEXT, nullable: true } });
    const content = { "application/xml": { schema }, [FORM]: { schema }, "application/json": { schema } };
    const request = await requestOf(operationAt("/x", { requestBody: { content } }), { body: { a: 1, b: null } });
    expect([request.headers.get("content-type"), await request.json()]).toEqual([
      "application/json",
      { a: 1, b: null },
    ]);
  });

  test("as a form has brackets for what is nested", async () => {
    const operation = sending(FORM, { type: "object" }, { expand: { style: "deepObject", explode: true } });
    const body = {
      note: "a&b=c",
      tags: ["x", "y"],
      expand: ["z"],
      items: [{ price: { cents: 5 } }],
      meta: { "k&": 1 },
    };
    const request = await requestOf(operation, { body });
    expect(request.headers.get("content-type")).toBe(FORM);
    expect([...(await request.formData())]).toEqual([
      ["note", "a&b=c"],
      ["tags", "x"],
      ["tags", "y"],
      ["expand[0]", "z"],
      ["items[0][price][cents]", "5"],
      ["meta[k&]", "1"],
    ]);
  });

  test("as multipart has the workspace's files, and objects as JSON", async () => {
    const schema = objectOf({ cover: FILE, pages: { type: "array", items: FILE }, about: { type: "object" } });
    const body = { cover: "in/a.png", pages: ["b.txt", "b.txt"], about: { n: 1 } };
    const form = await (await requestOf(sending("multipart/form-data", schema), { body }, { workspace })).formData();
    expect(form.get("cover")).toMatchObject({ name: "a.png", type: "image/png" });
    expect([...new Uint8Array(await form.get("cover").arrayBuffer())]).toEqual([137, 0, 255]);
    expect(await Promise.all(form.getAll("pages").map((file) => file.text()))).toEqual(["Two.", "Two."]);
    expect(form.get("about")).toBe('{"n":1}');
  });

  test("may be one file, but none from outside the workspace", async () => {
    const upload = (body) => requestOf(sending("*/*", FILE), { body }, { workspace });
    const request = await upload("b.txt");
    expect([request.headers.get("content-type"), await request.text()]).toEqual(["text/plain", "Two."]);
    expect((await upload("c.xls")).headers.get("content-type")).toBe("application/vnd.ms-excel");
    await expect(upload("c.txt")).rejects.toThrow('There is no file "c.txt"');
    const outside = `${write(tempFolder(), { "own.txt": "Private." })}/own.txt`;
    for (const name of [outside, `../${outside.split("/").slice(-2).join("/")}`])
      await expect(upload(name)).rejects.toThrow("workspace");
  });
});

describe("an argument", () => {
  const PIECES = [
    ".",
    "..",
    "/",
    "\\",
    "%2e",
    "%2F",
    "%",
    "?",
    "#",
    "@",
    ":",
    ";",
    "&",
    "=",
    "\r\n",
    "\t",
    " ",
    "a",
    "\ud800",
  ];
  const awkward = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(""));
  const values = fc.oneof(
    awkward,
    fc.array(awkward, { maxLength: 2 }),
    fc.dictionary(awkward, awkward, { maxKeys: 2 }),
  );
  const unlessRefused = (request) =>
    request.catch((error) => {
      expect(error.message).toContain("so the call was not run");
    });

  test.for(["simple", "label", "matrix"])("stays in its segment of the path, in the style %s", async (style) => {
    const operations = [true, false].map((explode) => taking({ in: "path", style, explode }, "/{color}/x"));
    let sent = 0;
    const property = fc.asyncProperty(values, fc.constantFrom(...operations), async (color, operation) => {
      const request = await unlessRefused(requestOf(operation, { color }));
      if (!request) return;
      sent++;
      expect(request.url).toMatch(/^https:\/\/shop\.example\/v1\/[^/?#\\]+\/x$/);
      // As a server that decodes first would see it.
      expect(decodeURIComponent(new URL(request.url).pathname).split(/[/\\]/)).not.toContain("..");
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
    expect(sent).toBeGreaterThan(200);
  });

  test.for(["..", ".", "", "a/../b", "%2e%2e", "..\\b", "..;"])("of %j in the path is refused", (color) =>
    expect(requestOf(taking({ in: "path" }), { color })).rejects.toThrow("so the call was not run"),
  );

  test("adds no header, cookie or part of the query", async () => {
    const parameters = ["header", "cookie", "query"].map((place) => ({ name: place, in: place, schema: TEXT }));
    const operation = operationAt("/x", { parameters });
    const property = fc.asyncProperty(awkward, async (text) => {
      const request = await unlessRefused(requestOf(operation, { header: text, cookie: text, query: text }));
      expect(!request).toBe(/\n|\ud800/.test(text));
      if (!request) return;
      expect([...request.headers.keys()]).toEqual(["accept", "cookie", "header", "user-agent"]);
      expect(request.headers.get("cookie")).toMatch(/^cookie=[^;\s]*$/);
      expect([...new URL(request.url).searchParams]).toEqual([["query", text]]);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("replaces nothing that the operation or the settings fix", async () => {
    const operation = taking({ in: "query" }, "/x?action=read");
    const color = { action: "erase", tenant: "other", size: 1 };
    const request = await requestOf(operation, { color }, { base: "https://shop.example?tenant=own" });
    expect(request.url).toBe("https://shop.example/x?action=read&size=1&tenant=own");
  });

  test("does not exist for a header that routes or signs a request, or that the settings fill", async () => {
    const names = ["Host", "Authorization", "X-Forwarded-Host", "X-HTTP-Method-Override", "X-Team", "X-Trace"];
    const parameters = names.map((name) => ({ name, in: "header", required: true, schema: TEXT }));
    const operation = operationAt("/x", { parameters }, {}, { headers: { "x-team": "a" } });
    expect(Object.keys(operation.inputSchema.properties)).toEqual(["X-Trace"]);
    await expect(requestOf(operation, { "X-Trace": "1", Host: "other.example" })).rejects.toThrow("Host");
  });
});

test.for([
  [undefined, "authorization", "Bearer a:b"],
  [{ type: "http", scheme: "basic" }, "authorization", `Basic ${btoa("a:b")}`],
  [{ type: "apiKey", in: "header", name: "X-Key" }, "x-key", "a:b"],
  [{ type: "apiKey", in: "cookie", name: "key" }, "cookie", "key=a:b"],
  [{ type: "apiKey", in: "query", name: "key" }, "key", "a:b"],
])("the token goes where the scheme %j says", async ([scheme, name, value]) => {
  const top = { security: [{ main: [] }], components: { securitySchemes: { main: scheme } } };
  const { url, headers } = await requestOf(operationAt("/x", {}, top, { token: "a:b" }), {}, { token: "a:b" });
  const sent = [...headers, ...new URL(url).searchParams].filter(([key]) => !["accept", "user-agent"].includes(key));
  expect(sent).toEqual([[name, value]]);
});

test("a public API may redirect only to a public address", async () => {
  // Only the addresses are compared. Nothing is looked up or contacted.
  const [open, own] = [new URL("https://1.2.3.4"), new URL("http://127.0.0.1")];
  const pairs = [
    [open, own],
    [open, new URL("https://1.2.3.5")],
    [own, new URL("http://127.0.0.2")],
    [own, new URL("file:///a")],
  ];
  expect(await Promise.all(pairs.map((pair) => mayLeadTo(...pair)))).toEqual([false, true, true, false]);
});
