import { gunzipSync } from "node:zlib";
import {
  type ApiSettings,
  type CompiledApi,
  isReadOnly,
  type Operation,
  PAGE_QUERY,
} from "../../core/config/api-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import type { ArgumentReader } from "../../core/json/argument-reader.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import type { Api } from "./api.ts";
import { withLongNumbers } from "./long-numbers.ts";

interface PackedApi {
  compiled: CompiledApi;
  /** Its variables are not filled in yet. */
  given: ApiSettings;
  operations: Buffer;
  results: Buffer;
}

const unpack = <Value>(bytes: Buffer): Value => JSON.parse(gunzipSync(bytes).toString());

async function readerFor(operation: Operation): Promise<ArgumentReader> {
  const { inputSchema } = operation;
  // Any read may turn out to have pages, whatever its document says.
  const properties = {
    ...(operation.method === "GET" && { [PAGE_QUERY]: { type: "string" } }),
    ...inputSchema.properties,
  };
  const { schema, natives } = withLongNumbers({ ...inputSchema, properties });
  return (await import("../../core/json/remote-schema.ts")).readerOf(schema, natives);
}

export function toolsOf({ compiled, given, ...packed }: PackedApi, setting: FeatureSetting): Tool[] {
  const [roles, approvers] = fillIn([given.roles?.slice(), given.approvers?.slice()], setting.env, "apis");
  const timeoutMs = given.timeout === undefined ? undefined : parseDuration(given.timeout);
  let results: (string | null)[] | undefined;
  let api: Promise<Api> | undefined;
  return unpack<Operation[]>(packed.operations).map((operation, index): Tool => {
    const { name, description, inputSchema, approval, method } = operation;
    let reader: Promise<ArgumentReader> | undefined;
    return {
      info: { name, description, inputSchema, file: compiled.document },
      ...{ approval, approvers, roles, timeoutMs },
      idempotent: isReadOnly(method),
      get resultSchema() {
        return (results ??= unpack<(string | null)[]>(packed.results))[index] ?? undefined;
      },
      reader: () => (reader ??= readerFor(operation)),
      async execute(args, context, site) {
        if (given.refusal) throw new Error(given.refusal);
        api ??= import("./api.ts").then(({ Api }) => new Api(given, compiled, setting));
        return (await api).call(operation, args, context, site);
      },
    };
  });
}
