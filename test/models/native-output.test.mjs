import { describe, expect, test } from "vitest";
import * as z from "zod";
import { outputShapeOf } from "../../src/models/output-shape.ts";
import { PROVIDERS } from "./formats.mjs";
import { agentOn, call, referenceOf, refusal } from "./harness.mjs";

const outputSchema = z.object({ city: z.string().min(2), size: z.enum(["big", "small"]).nullable() });
const SHAPE = {
  type: "object",
  properties: {
    city: { type: "string" },
    size: { anyOf: [{ type: "string", enum: ["big", "small"] }, { type: "null" }] },
  },
  required: ["city", "size"],
  additionalProperties: false,
};
const ANSWER = { city: "Oslo", size: null };
const GOOD = JSON.stringify(ANSWER);

const schemaIn = ({ body }) =>
  body.text?.format?.schema ??
  (body.additionalModelRequestFields ?? body).output_config?.format?.schema ??
  body.generationConfig?.responseJsonSchema ??
  body.response_format?.json_schema.schema ??
  body.format;

const profiles = Object.fromEntries(Object.keys(PROVIDERS).map((name) => [name, { model: referenceOf(name) }]));
profiles.early = { model: "anthropic/claude-sonnet-4-20250514" };
const withTools = await agentOn("openai", { profiles });
const bare = await agentOn("openai", { profiles }, { files: { "tools/tools.ts": undefined } });

test.each([
  ...["openai", "azure", "xai", "anthropic", "bedrock", "google", "vertex"].map((name) => [name, SHAPE, SHAPE]),
  ...["gemini", "ollama", "mistral", "openrouter", "openai-compatible"].map((name) => [name, SHAPE, undefined]),
  ...["deepseek", "groq", "early"].map((name) => [name, undefined, undefined]),
])("%s is held to the schema where it can be", async (profile, alone, besideTools) => {
  const first = await bare.ask([GOOD], { profile, outputSchema });
  expect([first.data, schemaIn(first.last)]).toEqual([ANSWER, alone]);

  const second = await withTools.ask([{ calls: [call("ping")] }, GOOD], { profile, outputSchema });
  expect([second.data, ...second.requests.map(schemaIn)]).toEqual([ANSWER, besideTools, besideTools]);
  expect(
    Object.keys(second.last.schemas)
      .filter((name) => name !== "read_result")
      .sort(),
  ).toEqual(["add", "echo", "ping"]);
});

test("the mode is strict only if every property is required, and the next turn is free", async () => {
  const strict = await bare.ask([GOOD], { outputSchema, sessionId: "s" });
  const loose = await bare.ask([GOOD], { outputSchema: outputSchema.partial(), sessionId: "s" });
  expect([strict, loose].map(({ last }) => last.body.text.format.strict)).toEqual([true, false]);
  expect(schemaIn((await bare.ask(["Words."], { sessionId: "s" })).last)).toBeUndefined();
});

test("what the provider does not enforce is still checked", async () => {
  const { data, last } = await bare.ask(['{"city":"O","size":null}', GOOD], { outputSchema });
  expect(data).toEqual(ANSWER);
  expect(last.text).toContain("does not fit the schema");
});

test.each([
  [400, "Nope.", "a"],
  [500, "Failed to parse grammar", "b"],
])("after a refusal with %i, the prompt alone asks for that schema", async (status, message, key) => {
  const options = { profile: "openai-compatible", outputSchema: z.object({ [key]: z.number() }) };
  const first = await bare.ask([refusal(status, { error: { message } }), `{"${key}":1}`], options);
  const second = await bare.ask([`{"${key}":2}`], options);
  expect([first.data, second.data]).toEqual([{ [key]: 1 }, { [key]: 2 }]);
  expect([...first.requests, ...second.requests].map((sent) => !!schemaIn(sent))).toEqual([true, false, false]);
  expect(second.last.text).toContain("fits this JSON Schema");
});

describe("the shape of a schema", () => {
  const holding = (value, rest) => ({ type: "object", properties: { value }, required: ["value"], ...rest });

  test.each([
    ["a list at the root", { type: "array", items: { type: "string" } }],
    ["a map", holding({ type: "object", additionalProperties: { type: "number" } })],
    ["any object", holding({ type: "object" })],
    ["any value", holding({})],
    ["a tuple", holding({ type: "array", prefixItems: [{ type: "string" }] })],
    ["recursion", holding({ type: "array", items: { $ref: "#" } })],
    ["a required property that is not described", holding({ type: "string" }, { required: ["other"] })],
  ])("is not enforced for %s", (_, schema) => expect(outputShapeOf(schema)).toBeUndefined());

  test("has its references and lists of types written out", () => {
    const { schema } = outputShapeOf(holding({ $ref: "#/$defs/n" }, { $defs: { n: { type: ["integer", "null"] } } }));
    expect(schema.properties.value).toEqual({ anyOf: [{ type: "integer" }, { type: "null" }] });
  });
});
