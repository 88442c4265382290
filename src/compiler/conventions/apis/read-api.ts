// From a document to the operations that an agent takes.
import {
  type ApiSettings,
  type CompiledApi,
  isForPaging,
  type Operation,
  PAGE_QUERY,
  type Place,
} from "../../../core/config/api-config.ts";
import { chooseTools } from "../../../core/config/remote-tools.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { Security, serverOf } from "./access.ts";
import { type BodyArgument, readBody } from "./body.ts";
import { type ApiDocument, isTrue, listOf, type Node } from "./document.ts";
import { type Listed, listOperations } from "./listing.ts";
import { readParameters } from "./parameters.ts";
import { readPathTemplate } from "./path-template.ts";
import { prose } from "./prose.ts";
import { readResult } from "./result.ts";
import { Shapes } from "./shapes.ts";
import { SchemaWriter } from "./standalone.ts";
import { upgradeOperation, upgradeTop } from "./swagger.ts";

const LONGEST_SUMMARY = 150;
const LONGEST_DESCRIPTION = 700;

export interface ReadApi extends Pick<CompiledApi, "server" | "asksForCredential" | "signIn"> {
  operations: Operation[];
  /** In the order of the operations. */
  results: (string | undefined)[];
  /** About the document. */
  warnings: string[];
  /** The patterns in the settings that match no operation. */
  unmatched: string[];
}

/** The summary comes first, because a search shows and weighs the first line. */
function describe({ method, path, operation, pathItem }: Listed): string {
  const summary = prose(operation.summary ?? pathItem.summary, LONGEST_SUMMARY);
  const about = prose(operation.description, LONGEST_DESCRIPTION);
  const request = `${method} ${path.replace(/#.*/s, "")}${isTrue(operation.deprecated) ? " (deprecated)" : ""}`;
  return [...new Set([summary, about, request.toWellFormed()])].filter(Boolean).join("\n");
}

class OperationReader {
  readonly #document: ApiDocument;
  readonly #api: ApiSettings;
  readonly #security: Security;
  readonly #shapes: Shapes;
  readonly #writer: SchemaWriter;

  constructor(document: ApiDocument, api: ApiSettings, security: Security) {
    this.#document = document;
    this.#api = api;
    this.#security = security;
    this.#shapes = new Shapes(document);
    this.#writer = new SchemaWriter(this.#shapes);
  }

  /** What is thrown says why the operation cannot be used. */
  read(listed: Listed & { approval: boolean }): { operation: Operation; result?: string } {
    const { wireName: name, approval, method, pathItem } = listed;
    if (method === "TRACE") throw new Error("TRACE would echo the credentials");
    const [document, shapes, api] = [this.#document, this.#shapes, this.#api];
    const raw = this.#withParameters(listed);
    const { path, parameters } = readPathTemplate(listed.path, raw.parameters as Node[]);
    const tokenPlace = api.oauth ? undefined : this.#security.tokenPlaceOf(raw);
    const filled = Object.keys(api.headers ?? {}).map((header): Place => ({ in: "header", name: header }));
    if (typeof tokenPlace === "object" && (api.token || api.credential)) filled.push(tokenPlace);

    const requestBody = document.resolve(raw.requestBody);
    const body = this.#bodyOf(listed, requestBody);
    const all = readParameters(shapes, path, parameters, filled, body ? ["body"] : []);
    const members = all.map(({ parameter, schema }) => [parameter.argument, schema]);
    const required = all.flatMap(({ parameter, isRequired }) => (isRequired ? [parameter.argument] : []));
    if (body) members.push(["body", body.schema]);
    if (body && isTrue(requestBody.required)) required.push("body");
    const { accept, schema: result, isPaged, isList } = readResult(document, shapes, this.#writer, method, raw);
    const hasPageParameter = all.some(
      ({ parameter: { name } }) => isForPaging(name) && !/limit|size|count|per/i.test(name),
    );
    if (method === "GET" && (isPaged || isList) && !hasPageParameter)
      members.push([PAGE_QUERY, { type: "string", description: `Only as a result's "nextPage" gives it.` }]);
    const inputSchema = this.#writer.ofArguments({
      type: "object",
      properties: Object.fromEntries(members.map(([key, schema]) => [key, this.#asArgument(schema)])),
      ...(required.length && { required }),
      additionalProperties: false,
    });
    const server = serverOf(raw.servers) ?? serverOf(pathItem.servers);
    const request = { method, path, server, parameters: all.map(({ parameter }) => parameter), body: body?.body };
    return {
      operation: {
        name,
        description: describe(listed),
        inputSchema,
        approval,
        ...request,
        accept,
        isPaged,
        tokenPlace,
      },
      result,
    };
  }

  /** An id is often read-only in its object, and still has to be given in a path. */
  #asArgument(schema: unknown): unknown {
    const shape = this.#shapes.of(schema);
    return shape.readOnly ? { ...shape, readOnly: false } : schema;
  }

  /** As OpenAPI 3 has it, with its path's parameters among its own. */
  #withParameters({ pathItem, operation }: Listed): Node {
    const given = [...listOf(pathItem.parameters), ...listOf(operation.parameters)].map((each) =>
      this.#document.resolve(each),
    );
    const parameters = [
      ...new Map(given.map((each) => [each.in === "body" || `${each.in} ${each.name}`, each])).values(),
    ];
    return this.#document.isSwagger
      ? upgradeOperation(this.#document, operation, parameters)
      : { ...operation, parameters };
  }

  #bodyOf({ isReadOnly, method }: Listed, requestBody: Node): BodyArgument | undefined {
    if (isReadOnly && isTrue(requestBody.required)) throw new Error(`it needs a body, which a ${method} cannot have`);
    return isReadOnly ? undefined : readBody(this.#shapes, requestBody);
  }
}

export function readApi(document: ApiDocument, api: ApiSettings): ReadApi {
  const top = document.isSwagger ? upgradeTop(document.root) : document.root;
  const security = new Security(document, top);
  const reader = new OperationReader(document, api, security);
  const warnings: string[] = [];
  const listed = listOperations(document, api, (message) => warnings.push(message));
  const { chosen, unmatched } = chooseTools({ approval: "writes", ...api }, listed);
  const read = chosen.flatMap((each) => {
    try {
      return [reader.read(each)];
    } catch (error) {
      warnings.push(`${each.name} (${each.method} ${each.path}) is left out: ${messageOf(error)}.`);
      return [];
    }
  });
  if (!listed.length) warnings.push("It has no operations.");
  return {
    operations: read.map(({ operation }) => operation),
    results: read.map(({ result }) => result),
    server: serverOf(top.servers),
    asksForCredential: chosen.some(({ operation }) => security.isDemandedBy(operation)),
    signIn: security.signInFor(chosen.map(({ operation }) => operation)),
    warnings,
    unmatched,
  };
}
