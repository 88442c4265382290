import { expect, test } from "vitest";
import { answerIn, howToAnswer } from "../../../src/core/text/answer-form.ts";

const TRIP = {
  type: "object",
  properties: {
    city: { type: "string", description: "Where to" },
    nights: { type: "integer" },
    seat: { $ref: "#/$defs/Seat" },
    stops: { type: "array", items: { type: "string" } },
    isInsured: { type: "boolean" },
  },
  required: ["city", "nights", "seat"],
  $defs: { Seat: { enum: ["aisle", "window"] } },
};

test.each([
  ["12", undefined, "12"],
  ["Yes\n\n-- \nAda", { type: "boolean" }, true],
  ["n", { type: "boolean" }, false],
  ["N", { enum: ["s", "n"] }, "n"],
  ["perhaps", { type: "boolean" }, "perhaps"],
  [" 1.5 ", { type: "number" }, 1.5],
  ["a, b,", { type: "array", items: { type: "string" } }, ["a", "b"]],
  ["7", { type: "object", properties: { count: { type: "number" } } }, { count: 7 }],
  ['{ "city": "Oslo" }', TRIP, { city: "Oslo" }],
  ["{ city", TRIP, "{ city"],
  [
    "Hello,\r\nCity: 12: Oslo\r\nnights:2\r\nseat: Window\r\nisInsured:\r\n\r\ncity: text (Where to)",
    TRIP,
    { city: "12: Oslo", nights: 2, seat: "window" },
  ],
])("%j is read as an answer", (text, schema, answer) => {
  expect(answerIn(text, schema)).toEqual(answer);
});

test("the hint names each field and what it takes", () => {
  expect(howToAnswer(TRIP).split("\n").slice(1)).toEqual([
    "city: text (Where to)",
    "nights: a number",
    "seat: aisle / window",
    "stops: a list, with commas, optional",
    "isInsured: yes / no, optional",
  ]);
});
