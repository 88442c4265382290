import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { messageOf } from "../../src/core/errors/error.ts";
import { framesOf } from "../../src/core/errors/frames.ts";
import { toJson } from "../../src/core/json/to-json.ts";

const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const within = (value, mostBytes = 100_000) => toJson(value, undefined, mostBytes);

describe("a value as JSON", () => {
  test("is refused from the first byte over the limit", () => {
    const property = fc.property(fc.jsonValue({ stringUnit: "grapheme", maxDepth: 2 }), (part) => {
      const value = JSON.parse(JSON.stringify([part, part, "\0é\n".repeat(500)]));
      expect(within(value, bytesOf(value))).toEqual(value);
      expect(() => within(value, bytesOf(value) - 1)).toThrow("bytes");
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test("names each of many linked objects, and grows no faster than their links", () => {
    const make = (name) => Array.from({ length: 40 }, (_, at) => ({ name: name + at, links: [] }));
    const [students, courses] = [make("student"), make("course")];
    for (const student of students) student.links.push(...courses);
    for (const course of courses) course.links.push(...students);
    const json = toJson(students);
    expect(json.map(({ name }) => name)).toEqual(students.map(({ name }) => name));
    expect(json[0].links.map(({ name }) => name)).toEqual(courses.map(({ name }) => name));
    expect(bytesOf(json)).toBeLessThan(2 * 40 * 40 * 50);
  });

  test("does so too when toJSON makes new objects", () => {
    const rows = Array.from({ length: 30 }, (_, id) => ({ toJSON: () => ({ id, links: [...rows] }) }));
    expect(toJson(rows).map(({ id }) => id)).toEqual(rows.map((_, id) => id));
  });

  test("repeats an object that is only shared", () => {
    const shared = { list: Array.from({ length: 100 }, (_, at) => at) };
    const value = { a: shared, b: [shared, { shared }] };
    expect(within(value, 10_000)).toEqual(JSON.parse(JSON.stringify(value)));
  });

  test("reads a shared object once, also if its repeats are too many", () => {
    let reads = 0;
    let level = {
      get leaf() {
        return ++reads;
      },
    };
    for (let depth = 0; depth < 60; depth++) level = [level, level];
    expect(() => within(level, 2 ** 40)).toThrow(/over \d+/);
    expect(reads).toBeLessThan(100);
  });

  const fork = () => ({ toJSON: () => [fork(), fork()] });
  test.each([
    ["an endless iterable", { [Symbol.iterator]: () => ({ next: () => ({ done: false }) }) }],
    ["a sparse array", new Array(2 ** 31)],
    ["an endless tree", fork()],
    ["a huge text", "x".repeat(2 ** 28)],
  ])("stops at %s", (_, value) => expect(() => within(value)).toThrow(/over \d+/));
});

describe("whatever is thrown", () => {
  const FORGED = "text\n    at private (/words.ts:1:1)\n    at private words";
  const changed = (error, change) => Object.assign(error, change(error));

  test.each([
    ["a message like a trace", new Error(FORGED)],
    ["an added cause", changed(new Error("a"), ({ stack }) => ({ stack: `${stack}\nCaused by: ${FORGED}` }))],
    ["a changed message", changed(new Error("a\n    at private words"), () => ({ message: "other" }))],
  ])("its frames hold no text: %s", (_, error) => {
    expect(framesOf(error)[0]).toContain("to-json.test.mjs");
    expect(framesOf(error).join()).not.toContain("private");
  });

  test("its message can be read and is bounded", () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    expect([messageOf(proxy), framesOf(proxy)]).toEqual([expect.stringContaining("cannot be read"), []]);
    expect(messageOf(new Error("word ".repeat(100_000))).length).toBeLessThan(100_100);
  });
});
