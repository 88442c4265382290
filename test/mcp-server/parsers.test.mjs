import { EventEmitter } from "node:events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decode, encode } from "../../src/features/mcp-server/json-rpc.ts";
import { readLines } from "../../src/features/mcp-server/lines.ts";
import { cli } from "../support/process.mjs";
import { tempFolder, write } from "../support/project.mjs";

const SEEDED = { seed: 11, numRuns: 300 };
const any = fc.jsonValue({ maxDepth: 2 });
const mostly = (...values) =>
  fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...values) }, { weight: 1, arbitrary: any });
const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys });

const METHODS = ["initialize", "ping", "tools/list", "tools/call", "resources/read", "server/discover", "__proto__"];
const params = some({
  name: mostly("add", "toString"),
  arguments: mostly({ a: 1 }, { a: "x" }, { toString: 1 }),
  protocolVersion: mostly("2025-03-26"),
  capabilities: mostly({ elicitation: {} }),
  requestId: any,
  requestState: any,
  inputResponses: any,
  cursor: any,
  _meta: some({
    progressToken: any,
    "io.modelcontextprotocol/protocolVersion": mostly("2026-07-28"),
    "io.modelcontextprotocol/clientCapabilities": mostly({}),
  }),
});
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

test("the server answers each of a thousand odd requests once, and none with an internal error", async () => {
  const folder = write(tempFolder(), {
    "tools/add.ts": "/** @AITool Adds. */\nexport const add = (a: number) => a + 1;",
  });
  const requests = fc.sample(fc.record({ method: mostly(...METHODS, "tools/call"), params }), {
    ...SEEDED,
    numRuns: 1000,
  });
  const input = requests.map((fields, id) => JSON.stringify({ jsonrpc: "2.0", id, ...fields })).join("\n");
  const { stdout, code } = await cli(folder, ["mcp"], { input });
  const responses = stdout
    .trim()
    .split("\n")
    .map((each) => JSON.parse(each));
  expect([code, responses.map(({ id }) => id).sort((a, b) => a - b)]).toEqual([0, [...requests.keys()]]);
  expect(responses.filter(({ error }) => error?.code === -32603)).toEqual([]);
  expect(responses.some(({ result }) => result?.structuredContent?.result === 2)).toBe(true);
});
