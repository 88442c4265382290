import * as z from "zod/mini";
import type { JsonSchema } from "../core/json/json-schema.ts";
import { VERSION } from "../core/system/version.ts";
import { REPLY_SCHEMAS } from "./reply-schemas.ts";
import { type Behaviour, behaviourOf, type Place, type Route } from "./route.ts";

const BINARY = { type: "string", format: "binary" };
const UPLOAD = {
  "multipart/form-data": { schema: { type: "object", properties: { file: BINARY } } },
  "*/*": { schema: BINARY },
};

function toSchema(type: z.ZodMiniType): JsonSchema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(type, { io: "input" });
  return schema as JsonSchema;
}

const contentOf = (kinds: string[]): object =>
  Object.fromEntries(
    kinds.map((kind) =>
      kind.includes("/")
        ? [kind, {}]
        : [
            kind === "RunEvent" ? "text/event-stream" : "application/json",
            { schema: { $ref: `#/components/schemas/${kind}` } },
          ],
    ),
  );

/** Such as `postRunsByIdCancel`. */
const operationIdOf = (method: string, path: string): string =>
  method.toLowerCase() +
  path
    .replace(/^\/api/, "")
    .replace(":id", "by-id")
    .replace(/[^a-z\d]+(.?)/gi, (_gap, letter: string) => letter.toUpperCase());

function describeRoute({
  method,
  path,
  summary,
  isPublic,
  query,
  headers = {},
  body,
  takesUpload,
  replies,
  errorSchema = "Error",
}: Place & Behaviour): object {
  const schema = { type: "string" };
  const querySchema = query && toSchema(query);
  const content = takesUpload ? UPLOAD : body && { "application/json": { schema: toSchema(body) } };
  const answers = Object.entries(replies).map(([status, kinds]) => [
    status,
    { description: "Done", content: kinds.length ? contentOf(kinds) : undefined },
  ]);
  return {
    operationId: operationIdOf(method, path),
    summary,
    security: isPublic ? [] : undefined,
    parameters: [
      ...(path.includes(":id") ? [{ name: "id", in: "path", required: true, schema }] : []),
      ...Object.entries(querySchema?.properties ?? {}).map(([name, schema]) => ({
        name,
        in: "query",
        required: querySchema?.required?.includes(name),
        schema,
      })),
      ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema })),
    ],
    requestBody: content && { required: takesUpload || !body?.safeParse({}).success, content },
    responses: {
      ...Object.fromEntries(answers),
      default: { description: "An error", content: contentOf([errorSchema]) },
    },
  };
}

export async function describeApi(routes: Route[], title: string): Promise<object> {
  const paths: Record<string, object> = {};
  const named = { ...REPLY_SCHEMAS };
  for (const route of routes.filter(({ isUnlisted }) => !isUnlisted)) {
    const described = { ...route, ...(await behaviourOf(route)) };
    Object.assign(named, await described.schemas?.());
    const path = route.path.replace(":id", "{id}");
    paths[path] = {
      ...paths[path],
      [route.method.toLowerCase()]: describeRoute(described),
    };
  }
  const schemas = Object.fromEntries(Object.entries(named).map(([name, type]) => [name, toSchema(type)]));
  return {
    openapi: "3.1.0",
    info: { title, version: VERSION },
    security: [{ bearer: [] }],
    paths,
    components: { schemas, securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
  };
}
