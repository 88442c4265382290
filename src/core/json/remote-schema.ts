// The schemas of tools that another server runs.
import type { NativeType } from "../config/definition.ts";
import { ArgumentReader } from "./argument-reader.ts";
import { isRecord, type JsonSchema, mapSchema, schemaAt, typesOf } from "./json-schema.ts";
import { compileChecks, createAjv } from "./schema-compiler.ts";
import { isDeeperThan } from "./to-json.ts";

const DEEPEST = 64;

let judge: ReturnType<typeof createAjv> | undefined;

/** Older drafts write tuples and open bounds in other ways. */
function modernised(node: JsonSchema): JsonSchema {
  if (Array.isArray(node.items)) {
    const { items, additionalItems, ...rest } = node;
    return modernised({
      ...rest,
      prefixItems: items,
      ...(additionalItems !== undefined && { items: additionalItems as JsonSchema }),
    });
  }
  for (const [open, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (node[open] === true) node[open] = node[bound];
    else if (node[open] === false) delete node[open];
  }
  return node;
}

/** Throws for a schema that would make a provider refuse the whole request. */
export function usableSchema(given: unknown = {}): JsonSchema {
  if (!isRecord(given)) throw new Error("it is no object");
  if (isDeeperThan(given, DEEPEST)) throw new Error(`it is nested more than ${DEEPEST} levels deep`);
  const { $schema: _dialect, ...schema } = mapSchema(given, (node) => {
    if (node.$ref && !schemaAt(given, node.$ref)) throw new Error(`${node.$ref} leads nowhere`);
    return modernised(node);
  });
  judge ??= createAjv({ meta: true });
  if (!judge.validateSchema(schema)) throw new Error(judge.errorsText(judge.errors?.slice(0, 1), { dataVar: "#" }));
  if (schema.type && !typesOf(schema).includes("object")) throw new Error("it describes no object");
  return { ...schema, type: "object" };
}

export function readerOf(schema: JsonSchema, natives?: Record<string, NativeType>): ArgumentReader {
  const prepared = mapSchema(schema, ({ default: _default, pattern, ...node }) => {
    // Defaults are the server's to apply, and so is a pattern in another language's dialect.
    try {
      return pattern === undefined ? node : { ...node, pattern: new RegExp(String(pattern), "u").source };
    } catch {
      return node;
    }
  });
  return new ArgumentReader(prepared, compileChecks(prepared), natives);
}
