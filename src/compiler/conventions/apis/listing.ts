// Which operations a document has, and what their tools are named.
import { type ApiSettings, isReadOnly } from "../../../core/config/api-config.ts";
import { TOOL_NAME } from "../../../core/config/definition.ts";
import { prefixOf } from "../../../core/config/feature-config.ts";
import { hashedName, type RemoteTool } from "../../../core/config/remote-tools.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { isRecord } from "../../../core/json/json-schema.ts";
import { type ApiDocument, type Node, nodeOf } from "./document.ts";

const METHODS = ["get", "head", "post", "put", "patch", "delete", "options", "query", "trace"];

export interface Listed extends RemoteTool {
  method: string;
  path: string;
  pathItem: Node;
  operation: Node;
}

const cleaned = (name: string): string =>
  name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w-]+/g, "_")
    .replace(/^_+(?=.)|(?<=.)_+$/g, "");

/** `warn` gets each path that cannot be read. */
export function listOperations(document: ApiDocument, api: ApiSettings, warn: (message: string) => void): Listed[] {
  const listed: Listed[] = [];
  for (const [path, given] of Object.entries(document.resolve(document.root.paths))) {
    try {
      const pathItem = path.startsWith("x-") ? {} : document.resolve(given);
      for (const key of METHODS.filter((each) => isRecord(pathItem[each]))) {
        const operation = document.resolve(pathItem[key]);
        const afterPath = cleaned(`${key} ${path}`);
        const name = String(nodeOf(operation).operationId ?? "").trim() || afterPath;
        const method = key.toUpperCase();
        const plain = /^[\w-]+$/.test(name) ? name : cleaned(name);
        // Nothing is left of an id in another script.
        const wireName = prefixOf(api) + (/[a-z\d]/i.test(plain) ? plain : afterPath);
        listed.push({ name, wireName, isReadOnly: isReadOnly(method), method, path, pathItem, operation });
      }
    } catch (error) {
      warn(`The path ${path} is left out: ${messageOf(error)}.`);
    }
  }
  const uses = new Map<string, number>();
  for (const { wireName } of listed) uses.set(wireName, (uses.get(wireName) ?? 0) + 1);
  // No operation keeps a name that two have, or the order in the document would say which a pending approval is for.
  return listed.map((each) =>
    uses.get(each.wireName) === 1 && TOOL_NAME.test(each.wireName)
      ? each
      : { ...each, wireName: hashedName(each.wireName, `${each.method} ${each.path}`) },
  );
}
