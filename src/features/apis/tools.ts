import { gunzipSync } from "node:zlib";
import { type ApiSettings, type CompiledApi, isReadOnly, type Operation } from "../../core/config/api-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import type { ArgumentReader } from "../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import type { Api } from "./api.ts";

export interface PackedApi {
  compiled: CompiledApi;
  /** Its variables are not filled in yet. */
  given: ApiSettings;
  operations: Buffer;
  results: Buffer;
}

const LONG_NUMBER: JsonSchema = { type: "string", pattern: "^-?\\d{16,}$" };

const unpack = <Value>(bytes: Buffer): Value => JSON.parse(gunzipSync(bytes).toString());

/** An id that a double would round comes as text, and in an address it is text anyway. */
async function readerFor({ inputSchema, parameters }: Operation): Promise<ArgumentReader> {
  const properties = { ...inputSchema.properties };
  for (const { argument } of parameters)
    if (properties[argument]?.type === "integer" && properties[argument].format !== "int32")
      properties[argument] = { anyOf: [properties[argument], LONG_NUMBER] };
  return (await import("../../core/json/remote-schema.ts")).readerOf({ ...inputSchema, properties });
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
