// Parts of messages for property tests: mostly what a client would send, and now and then anything.
import fc from "fast-check";

export const any = fc.jsonValue({ maxDepth: 2 });
export const mostly = (...values) =>
  fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...values) }, { weight: 1, arbitrary: any });
export const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys });

export const METHODS = [
  "initialize",
  "ping",
  "tools/list",
  "tools/call",
  "resources/read",
  "server/discover",
  "__proto__",
];
export const params = some({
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
