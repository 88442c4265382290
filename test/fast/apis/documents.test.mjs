import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { readerOf } from "../../../src/core/json/remote-schema.ts";
import { bodyAs, objectOf, operationAt, readDocument, readFiles, requestOf, TEXT } from "./support.mjs";

const json = (schema) => bodyAs("application/json", schema);
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const namesIn = ({ operations }) => operations.map(({ name }) => name);
const takingBody = (schema, schemas) => operationAt("/x", { requestBody: json(schema) }, { components: { schemas } });
const problemWith = ({ inputSchema }, body) => readerOf(inputSchema).read({ body }).problem;

test("one API gives the same tool from each version of OpenAPI, however the file is saved", () => {
  const about = { operationId: "pets/update", summary: "Update a pet" };
  const id = { name: "id", in: "path", required: true };
  const pet = (tag) => objectOf({ tag });
  const modern = (openapi, tag) => ({
    openapi,
    servers: [{ url: "https://{region}.example/v1", variables: { region: { default: "eu" } } }],
    paths: {
      "/pets/{id}": { parameters: [{ ...id, schema: TEXT }], put: { ...about, requestBody: json(pet(tag)) } },
    },
  });
  const body = { name: "pet", in: "body", schema: pet({ ...TEXT, "x-nullable": true }) };
  const paths = { "/pets/{id}": { put: { ...about, parameters: [{ ...id, ...TEXT }, body] } } };
  const documents = [
    modern("3.0.3", { ...TEXT, nullable: true }),
    modern("3.1.0", { type: ["string", "null"] }),
    { swagger: "2.0", host: "eu.example", basePath: "/v1", paths },
  ];
  const files = documents.flatMap((document) => [
    { "api.json": JSON.stringify(document) },
    { "API.JSON": `\ufeff${JSON.stringify(document, null, "\t").replaceAll("\n", "\r\n")}` },
    { "api.yml": `\ufeff---\r\n${stringify(document).replaceAll("\n", "\r\n").replace('"2.0"', "2.0")}\r\n` },
  ]);
  for (const { operations, server, warnings } of files.map((each) => readFiles(each))) {
    expect([server, warnings]).toEqual(["https://eu.example/v1", []]);
    expect(operations).toMatchObject([{ name: "shop__pets_update", description: "Update a pet\nPUT /pets/{id}" }]);
    const properties = { id: TEXT, body: pet({ type: ["string", "null"] }) };
    expect(operations[0].inputSchema).toEqual(objectOf(properties, { required: ["id"], additionalProperties: false }));
  }
});

test("references lead into other files, and from there on", () => {
  const { operations } = readFiles({
    "api.yaml": stringify({ openapi: "3.1.0", paths: { "/x": { $ref: "my paths/x.yaml" } } }),
    "my paths/x.yaml": stringify({ post: { requestBody: json({ $ref: "../types.json#/Pet" }) } }),
    "types.json": JSON.stringify({ Pet: objectOf({ name: { $ref: "#/Name" } }), Name: TEXT }),
  });
  expect(operations[0].inputSchema.properties.body).toEqual(objectOf({ name: TEXT }));
});

test("an operation that cannot be used is left out with its reason, and the rest stay", () => {
  const withBody = (schema) => ({ post: { requestBody: json(schema) } });
  const unusable = {
    "leads nowhere": withBody(ref("Missing")),
    "downloads nothing": withBody({ $ref: "https://shop.example/pet.json" }),
    "no such file": withBody({ $ref: "pet.json" }),
    "starts with a dot": withBody({ $ref: ".env" }),
    "leads back to itself": { get: { parameters: [{ $ref: "#/components/parameters/loop" }] } },
    "no name": { get: { parameters: [{ in: "query" }] } },
    "no name for a header": { get: { parameters: [{ name: "a: b", in: "header" }] } },
    "needs a body": { get: { requestBody: { required: true, ...json({}) } } },
    "cannot be sent": { post: { requestBody: bodyAs("multipart/related", {}) } },
    "echo the credentials": { trace: {} },
  };
  const paths = Object.fromEntries(Object.values(unusable).map((item, index) => [`/bad${index}`, item]));
  paths["/good"] = { get: { operationId: "good", responses: { 200: json(ref("Missing")) } } };
  const components = { parameters: { loop: { $ref: "#/components/parameters/loop" } } };
  const api = readFiles({
    "api.json": JSON.stringify({ openapi: "3.0.3", paths, components }),
    ".env": "type: string",
  });
  expect(namesIn(api)).toEqual(["shop__good"]);
  const told = Object.keys(unusable).map((why, index) =>
    expect.stringMatching(`/bad${index}\\) is left out: .*${why}`),
  );
  expect(api.warnings).toEqual(told);
});

test("every name is one that providers take, and no two are the same", () => {
  const ids = ["a.b", "a/b", "x".repeat(70), "créer", "查询", undefined];
  const paths = Object.fromEntries(ids.map((operationId, index) => [`/p/${index}`, { get: { operationId } }]));
  const names = namesIn(readDocument({ paths }));
  for (const name of names) expect(name).toMatch(/^shop__[\w-]{1,58}$/);
  expect(new Set(names).size).toBe(ids.length);
  expect(names.slice(3)).toEqual(["shop__creer", "shop__get_p_4", "shop__get_p_5"]);
  const reordered = namesIn(readDocument({ paths: Object.fromEntries(Object.entries(paths).reverse()) }));
  expect(reordered.reverse()).toEqual(names);
});

test("lists choose operations by either name, and writes need approval unless the settings say otherwise", () => {
  const item = (name) => ({ get: { operationId: `${name}/list` }, post: { operationId: `${name}/add` } });
  const paths = { "/a": item("issues"), "/b": item("pulls") };
  const read = (settings) =>
    readDocument({ paths }, settings).operations.map(({ name, approval }) => name.slice(6) + (approval ? "?" : ""));
  expect(read({ allow: ["issues*"] })).toEqual(["issues_list", "issues_add?"]);
  expect(read({ deny: ["Issues/*", "shop__pulls_list"], approval: false })).toEqual(["pulls_add"]);
  expect(read({ allow: ["*list"], approval: ["pulls*"] })).toEqual(["issues_list", "pulls_list?"]);
  expect(readDocument({ paths }, { deny: ["isues*"] }).unmatched).toEqual(["isues*"]);
});

describe("the arguments' schema", () => {
  test("joins allOf, leaves out what is read-only, and takes a value that fits two branches", () => {
    const Base = objectOf({ id: { ...TEXT, readOnly: true }, name: TEXT }, { required: ["id", "name"] });
    const size = { oneOf: [{ type: "integer" }, { type: "number" }], nullable: true };
    const operation = takingBody({ allOf: [ref("Base"), objectOf({ size })] }, { Base });
    expect(Object.keys(operation.inputSchema.properties.body.properties)).toEqual(["name", "size"]);
    for (const size of [1, null]) expect(problemWith(operation, { name: "a", size })).toBeUndefined();
    expect(problemWith(operation, {})).toBe('"body.name" is required');
  });

  test("may refer to itself", () => {
    const Tree = objectOf({ size: { type: "integer" }, children: { type: "array", items: ref("Tree") } });
    const problem = problemWith(takingBody(ref("Tree"), { Tree }), { children: [{ children: [{ size: "big" }] }] });
    expect(problem).toMatch(/children.*children.*size/);
  });

  test("stays small when schemas reach each other without end, and still has the body's own members", () => {
    const members = (from) => Array.from({ length: 12 }, (_, at) => [`m${at}`, ref(`S${(from * 7 + at) % 300}`)]);
    const schemas = Array.from({ length: 300 }, (_, at) => [`S${at}`, objectOf(Object.fromEntries(members(at)))]);
    const operation = takingBody(ref("S1"), Object.fromEntries(schemas));
    expect(JSON.stringify(operation.inputSchema).length).toBeLessThan(35_000);
    expect(Object.keys(operation.inputSchema.properties.body.properties)).toHaveLength(12);
    expect(problemWith(operation, { m0: { m1: { m2: { m3: { m4: {} } } } } })).toBeUndefined();
  });

  test("keeps the required members of an object that is cut, and the names of its others", () => {
    const kind = { enum: Array.from({ length: 3000 }, (_, at) => `kind number ${at}`) };
    const limit = objectOf({ amount: { type: "integer" }, kind }, { required: ["amount"] });
    const operation = takingBody(objectOf({ limit }));
    const cut = objectOf({ amount: { type: "integer" } }, { required: ["amount"], description: "It may have: kind." });
    expect(operation.inputSchema.properties.body.properties.limit).toEqual(cut);
    expect(problemWith(operation, { limit: { amount: 1, kind: "any" } })).toBeUndefined();
  });

  test("is the same where the document puts quotes around its values", () => {
    const schemaWith = (minimum, yes) => {
      const parameter = { name: "n", in: "query", required: yes, schema: { type: "integer", minimum, nullable: yes } };
      return operationAt("/x", { parameters: [parameter], requestBody: { required: yes, ...json({}) } }).inputSchema;
    };
    expect(schemaWith("1", "true")).toEqual(schemaWith(1, true));
  });

  test("has descriptions without markup, and only examples that fit", () => {
    const parameters = [
      {
        name: "q",
        in: "query",
        schema: TEXT,
        example: "cats",
        description: "<p>See [the list](https://a.example).</p>",
      },
      { name: "ids", in: "query", schema: { type: "array", items: TEXT }, example: "ids[]=1&ids[]=2" },
    ];
    expect(operationAt("/x", { parameters }).inputSchema.properties).toEqual({
      q: { ...TEXT, description: "See the list.", examples: ["cats"] },
      ids: { type: "array", items: TEXT },
    });
  });
});

test("a result's type is that of the successful response, or of what stands for it", () => {
  const Pet = objectOf({ name: { ...TEXT, maxLength: 9 }, pin: { ...TEXT, writeOnly: true }, mother: ref("Pet") });
  const responses = [
    { 200: json({ type: "array", items: ref("Pet") }), 404: json(TEXT) },
    { 200: bodyAs("application/pdf") },
    { 204: {} },
  ];
  const paths = Object.fromEntries(responses.map((each, index) => [`/${index}`, { get: { responses: each } }]));
  const [pets, file, none] = readDocument({ paths, components: { schemas: { Pet } } }).results.map((text) =>
    JSON.parse(text),
  );
  expect(pets).toEqual({ type: "array", items: objectOf({ name: TEXT, mother: { type: "object" } }) });
  expect([file.required, none.required]).toEqual([["file", "mediaType", "size"], ["status"]]);
});

test("YAML's numbers keep their digits where the document asks for text, and switches may stand in quotes", async () => {
  const { server, operations } = readFiles({
    "api.yaml": `openapi: 3.0.3
servers: [{ url: "https://shop.example/v{version}", variables: { version: { default: 2.0 } } }]
paths:
  /orders:
    get:
      parameters:
        - { name: version, in: query, required: true, schema: { type: string, default: 1.10 } }
        - { name: months, in: query, explode: "false", schema: { type: array, items: { type: string, enum: [01, 12] } } }
`,
  });
  const { url } = await requestOf(operations[0], { months: ["01", "12"] }, { base: server });
  expect(url).toBe("https://shop.example/v2.0/orders?version=1.10&months=01,12");
});

test("a slip in a JSON document is reported with its line", () => {
  expect(() => readFiles({ "api.json": '{\n"openapi": "3.0.3",\n}' })).toThrow(/not valid JSON: .* at line 3$/);
});

test.each([
  ["/find?v=2&q={words}", [{ name: "words", in: "path", required: true }], "/find?v=2&q=a%26b"],
  ["/find?q={q}", [{ name: "q", in: "query" }], "/find?q=a%26b"],
  ["/find{?q,page}", [], "/find?q=a%26b"],
])("what the query of the path %s leaves open is an argument", async (where, parameters, sent) => {
  const { url } = await requestOf(operationAt(where, { parameters }), { q: "a&b" });
  expect(url).toBe(`https://shop.example/v1${sent}`);
});
