import { EventEmitter } from "node:events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decode, encode } from "../../../src/features/mcp-server/json-rpc.ts";
import { readLines } from "../../../src/features/mcp-server/lines.ts";
import { any, METHODS, mostly, params, some } from "../../mcp-server/odd-messages.mjs";

const SEEDED = { seed: 11, numRuns: 300 };
const message = some(
  {
    jsonrpc: mostly("2.0"),
    id: mostly(1, "a"),
    method: mostly(...METHODS, "notifications/cancelled"),
    params,
    result: any,
  },
  ["jsonrpc"],
);
const json = fc.oneof(message, fc.array(message, { maxLength: 3 }), any).map((value) => JSON.stringify(value));
const damaged = fc.tuple(json, fc.nat(), fc.uint8Array({ maxLength: 2 })).map(([text, at, bytes]) => {
  const whole = Buffer.from(text);
  return Buffer.concat([whole.subarray(0, at % whole.length), bytes, whole.subarray((at % whole.length) + 1)]);
});
const line = fc.oneof(
  json.map((text) => Buffer.from(text)),
  damaged,
);

test("any bytes are messages that can be sent on, or get a JSON-RPC error", () => {
  fc.assert(
    fc.property(line, (bytes) => {
      const decoded = decode(bytes, 64);
      for (const { message, refusal } of decoded.batch ?? [decoded]) {
        if (refusal)
          expect(JSON.parse(encode(refusal))).toEqual({
            jsonrpc: "2.0",
            id: expect.toBeOneOf([null, expect.any(Number), expect.any(String)]),
            error: { code: expect.toBeOneOf([-32700, -32600]), message: expect.stringMatching(/^The message .+\.$/) },
          });
        else expect(decode(Buffer.from(encode(message)), 64)).toHaveProperty("message");
      }
    }),
    SEEDED,
  );
});

function linesIn(bytes, limit, step) {
  const [input, found] = [new EventEmitter(), []];
  readLines(
    input,
    limit,
    (each) => found.push(each.toString("latin1")),
    (id) => found.push({ id }),
  );
  for (let at = 0; at < bytes.length; at += step) input.emit("data", bytes.subarray(at, at + step));
  input.emit("end");
  return found;
}

test("lines are the same however their bytes are split, also those over the limit", () => {
  const long = fc.nat(900).map((size) => Buffer.from(JSON.stringify({ params: { a: "é".repeat(size) }, id: size })));
  const lines = fc.array(fc.tuple(fc.oneof(line, long), fc.constantFrom("\n", "\r\n", "\n \n", "")), { maxLength: 5 });
  fc.assert(
    fc.property(lines, fc.integer({ min: 20, max: 1000 }), fc.integer({ min: 1, max: 40 }), (parts, limit, step) => {
      const bytes = Buffer.concat(parts.flat().map((part) => Buffer.from(part)));
      const expected = bytes
        .toString("latin1")
        .split("\n")
        .filter((each) => each.length > limit || /[!-\xff]/.test(each));
      const whole = linesIn(bytes, limit, bytes.length);
      expect(whole).toEqual(expected.map((each) => (each.length > limit ? expect.any(Object) : each)));
      expect(linesIn(bytes, limit, step)).toEqual(whole);
    }),
    SEEDED,
  );
});
