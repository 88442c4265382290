// Schemas as MCP servers and chat clients write them. The rules are those by which providers refuse a request.
import fc from "fast-check";
import { expect, test } from "vitest";
import { mapSchema, schemaAt } from "../../../src/core/json/json-schema.ts";
import { claudeSchema, geminiSchema, ollamaSchema } from "../../../src/models/provider-schemas.ts";
import { portableSchema } from "../../../src/models/wire-schema.ts";

const ADAPTERS = [portableSchema, claudeSchema, geminiSchema, ollamaSchema];
const objectOf = (properties, rest) => ({ type: "object", properties, required: Object.keys(properties), ...rest });
const to = (name) => ({ $ref: `#/$defs/${name}` });
const TEXT = { type: "string" };

test("forms that llama.cpp, Ollama, Anthropic or OpenAI refuse are left out", () => {
  const given = {
    any: true,
    never: false,
    old: { type: "number", required: true, exclusiveMinimum: true },
    loose: { type: "string", pattern: "@" },
    anchored: { type: "string", pattern: "^a$" },
    keyed: { type: "object", propertyNames: { type: "integer" } },
    lost: { $ref: "#/%" },
  };
  expect(portableSchema({ properties: given }).properties).toEqual({
    any: {},
    old: { type: "number" },
    loose: { type: "string", description: '(pattern: "@")' },
    anchored: given.anchored,
    keyed: { type: "object" },
    lost: {},
  });
});

test("a reference to the root, or into a branch of it, leads to a definition", () => {
  const branch = objectOf({ name: TEXT, alias: { $ref: "#/anyOf/0/properties/name" }, next: { $ref: "#" } });
  const sent = portableSchema({ anyOf: [branch] });
  expect(schemaAt(sent, sent.properties.alias.$ref)).toEqual(TEXT);
  expect(schemaAt(sent, sent.properties.next.$ref).anyOf[0].properties.next).toEqual(sent.properties.next);
});

test("Claude is told of an argument whose name it would refuse", () => {
  expect(claudeSchema(objectOf({ $filter: TEXT, top: TEXT }, { additionalProperties: false }))).toEqual(
    objectOf({ top: TEXT }, { additionalProperties: true, description: 'Needs "$filter": {"type":"string"}.' }),
  );
});

test("Gemini gets an optional link in each loop of references", () => {
  const $defs = {
    Rule: { anyOf: [TEXT, to("Not"), { type: "array", prefixItems: [TEXT, to("Rule")], minItems: 2 }] },
    Not: objectOf({ why: TEXT, not: { ...to("Rule"), description: "A rule." } }),
  };
  const sent = geminiSchema(objectOf({ rule: to("Rule") }, { $defs }));
  expect([sent.required, sent.$defs.Rule.anyOf[2].minItems]).toEqual([["rule"], undefined]);
  expect(sent.$defs.Not).toMatchObject({ required: ["why"], description: "Also needs not." });
});

test("Ollama gets in place, or in words, what it would drop", () => {
  const $defs = { Tree: objectOf({ label: TEXT, next: to("Tree") }) };
  const given = { tree: to("Tree"), at: { ...TEXT, format: "date-time" }, id: { oneOf: [TEXT, { const: 1 }] } };
  expect(ollamaSchema(objectOf(given, { $defs }))).toEqual(
    objectOf({
      tree: objectOf({ label: TEXT, next: { type: "object", description: "Shaped like what encloses it." } }),
      at: { ...TEXT, description: '(format: "date-time")' },
      id: { anyOf: [TEXT, { enum: [1] }] },
    }),
  );
});

test("no schema doubles with its depth", () => {
  const nested = (wrap) => objectOf({ a: Array.from({ length: 18 }).reduce(wrap, { enum: ["a"] }) });
  const $defs = Array.from({ length: 18 }, (_, n) => [n, objectOf({ left: to(n + 1), right: to(n + 1) })]);
  for (const schema of [
    nested((inner) => ({ type: "object", additionalProperties: inner })),
    nested((inner) => ({ type: "array", prefixItems: [inner] })),
    objectOf({ a: to(0) }, { $defs: Object.fromEntries($defs) }),
  ])
    for (const adapt of ADAPTERS) expect(JSON.stringify(adapt(schema)).length).toBeLessThan(100_000);
});

test("whatever is given as a schema, an object goes out, whose references all lead somewhere", () => {
  const keyword = fc.constantFrom(
    ..."type properties required items prefixItems anyOf oneOf allOf enum const $ref $defs definitions additionalProperties propertyNames pattern description a __proto__".split(
      " ",
    ),
  );
  const leaf = fc.constantFrom(
    null,
    true,
    false,
    1,
    "",
    "a",
    "array",
    "object",
    "#",
    "#/$defs/a",
    "#/properties/a",
    "#/anyOf/0",
    "#/definitions/a",
  );
  const { node } = fc.letrec((tie) => ({
    node: fc.array(fc.tuple(keyword, tie("value")), { maxLength: 5 }).map(Object.fromEntries),
    value: fc.oneof({ maxDepth: 4 }, leaf, tie("node"), fc.array(tie("value"), { maxLength: 3 })),
  }));
  const holds = (a, rest) => {
    for (const adapt of ADAPTERS) {
      const sent = JSON.parse(JSON.stringify(adapt({ ...rest, properties: { a } })));
      expect(sent.type).toBe("object");
      mapSchema(sent, (part) => {
        if (part.$ref) expect(schemaAt(sent, part.$ref), JSON.stringify(sent)).toBeTypeOf("object");
        return part;
      });
    }
  };
  fc.assert(fc.property(node, node, holds), { seed: 11, numRuns: 300 });
});
