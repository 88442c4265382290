import type { HttpRequest } from "../../server/exchange.ts";
import { CODES, type Message, RpcError } from "./json-rpc.ts";
import {
  claimedRevision,
  LEGACY_REVISIONS,
  MODERN_REVISION,
  modernCapabilities,
  unknownRevision,
} from "./revisions.ts";

const NAMED_BY: Record<string, string> = { "tools/call": "name", "resources/read": "uri", "prompts/get": "name" };

/** A value that is not plain ASCII travels as Base64. */
const decoded = (value: string | undefined): string | undefined =>
  value?.replace(/^=\?base64\?(.*)\?=$/, (_, encoded: string) => Buffer.from(encoded, "base64").toString());

/** A modern request repeats parts of its body in headers, which proxies act on. So the two must agree. */
export function checkHeaders(request: HttpRequest, message: Message): void {
  const { id, method, params } = message;
  const revision = request.header("mcp-protocol-version");
  const claimed = claimedRevision(message);
  if (method === undefined || id === undefined) return;
  if (claimed === undefined && revision !== MODERN_REVISION) {
    if (revision === undefined || method === "initialize" || LEGACY_REVISIONS.includes(revision)) return;
    throw unknownRevision(revision);
  }
  const expect = (header: string, found: string | undefined, inBody: unknown): void => {
    if (typeof inBody !== "string" || found === inBody) return;
    throw new RpcError(CODES.headerMismatch, `The header ${header} must be "${inBody.slice(0, 200)}", as in the body.`);
  };
  expect("MCP-Protocol-Version", revision, claimed);
  modernCapabilities(message);
  expect("Mcp-Method", request.header("mcp-method"), method);
  if (Object.hasOwn(NAMED_BY, method))
    expect("Mcp-Name", decoded(request.header("mcp-name")), params?.[NAMED_BY[method] as string]);
}
