import { expect, test } from "vitest";
import { boundsOfPage } from "../../src/core/text/between-values.ts";
import { Output } from "../../src/features/sandbox/output.ts";

const VALUES = [
  "ada@example.com",
  "4111 1111 1111 1111",
  "GB82 WEST 1234 5698 7654 32",
  "+1 (555) 010-9999",
  "1,250,000",
];
const mask = (text) => VALUES.reduce((rest, value) => rest.replaceAll(value, ""), text);
const LEFTOVER = /[\d@A-Z]|ada|example/;

test.each([" and ", "\n", ", ", '","', "\t", "。"])("no page of values between %j halves one", (between) => {
  const text = Array.from({ length: 8 }, () => VALUES.join(between)).join(between);
  for (let offset = 0; offset < text.length; offset++) {
    const [start, end] = boundsOfPage(text, offset, 100, true);
    expect(mask(text.slice(start, end))).not.toMatch(LEFTOVER);
    expect(start <= offset && end > offset && end - start <= 100).toBe(true);
    expect(boundsOfPage(text, end, 100, true)[0]).toBe(end);
  }
});

test("a text with no gap is paged as it is asked for, and so is one that no guard sees", () => {
  expect(boundsOfPage("x".repeat(9000), 4000, 4000, true)).toEqual([4000, 8000]);
  expect(boundsOfPage("one two three", 5, 5, false)).toEqual([5, 10]);
});

test("what is left out of a command's output halves no value", () => {
  for (let shift = 0; shift < 20; shift++) {
    const output = new Output();
    output.add(`${" ".repeat(shift)}${`${VALUES[1]}\n`.repeat(3000)}${" ".repeat(shift)}`);
    expect(mask(output.text()).replace(/\[\d+ characters/, "")).not.toMatch(LEFTOVER);
  }
});
