// Long JSON is read and written in pieces, and must come out as if it had not been.
import { expect, test } from "vitest";
import { readJsonBytes } from "../../src/core/json/json-bytes.ts";
import { jsonPieces } from "../../src/core/json/json-pieces.ts";

function generator(seed) {
  let state = seed;
  const below = (count) => (state = (state * 48_271) % 2_147_483_647) % count;
  const pick = (...choices) => choices[below(choices.length)];
  const text = (length) =>
    Array.from({ length }, () => pick("a", "\\", '"', "\u0001", "é", "😀", "]", ",", ":")).join("");
  function value(size) {
    if (size < 8) return pick(null, true, -1.5e-7, 42, "", [], {}, text(size));
    const count = pick(0, 1, 3, Math.floor(size / 8));
    if (!count) return text(size);
    const members = Array.from({ length: count }, () => value(Math.floor(size / (count + 1))));
    const keyOf = (index) => pick("__proto__", `${index}`, text(3) + index);
    return pick(members, Object.fromEntries(members.map((member, index) => [keyOf(index), member])));
  }
  return { below, pick, value };
}

const read = (text, ...rest) => readJsonBytes(Buffer.from(text), 64, ...rest);

test.each([1, 2, 3, 4])("value %i is written and read as JSON itself does", async (seed) => {
  const { below, pick, value } = generator(seed);
  const [data, indent] = [[value(200_000), { long: value(200_000) }, "x".repeat(70_000)], pick("", "  ")];
  let written = "";
  for await (const piece of jsonPieces(data, indent)) written += piece;
  const whole = JSON.stringify(data, null, indent);
  expect(JSON.stringify(JSON.parse(written), null, indent) === whole).toBe(true);
  expect(JSON.stringify((await read(whole)).value, null, indent) === whole).toBe(true);

  for (let round = 0; round < 5; round++) {
    const at = pick(below(whole.length), below(8), whole.length - below(8));
    const damaged = (whole.slice(0, at) + pick("", ",", '"', "\\", "}") + whole.slice(at + 1)).toWellFormed();
    const expected = await (async () => JSON.stringify(JSON.parse(damaged)))().catch(() => undefined);
    expect(JSON.stringify((await read(damaged)).value) === expected).toBe(true);
  }
});

test("a list that is still to come is indented like any other", async () => {
  const later = async function* (items) {
    yield* items;
  };
  let written = "";
  for await (const piece of jsonPieces({ a: later([{ b: [1] }, 2]), c: later([]), d: undefined }, "  "))
    written += piece;
  expect(written).toBe(JSON.stringify({ a: [{ b: [1] }, 2], c: [] }, null, 2));
});

const LONG = `"${"x".repeat(70_000)}"`;
test.each([
  ["a last comma", `[${LONG},]`, "not valid JSON"],
  ["a missing comma", `[${LONG} 1]`, "not valid JSON"],
  ["a missing value", `{${LONG}}`, "not valid JSON"],
  ["a second value", `${LONG} 1`, "not valid JSON"],
  ["an inexact number", `[${LONG},12345678901234567890]`, "too long to be exact"],
  ["a wide object", `{${Array.from({ length: 50_001 }, (_, n) => `"k${n}":1`)}}`, "50000 keys"],
  ["half a character", Buffer.from(`${LONG}é`).subarray(0, -1), "UTF-8"],
])("refuses %s", async (_, text, problem) => {
  expect((await read(text)).problem).toContain(problem);
});
