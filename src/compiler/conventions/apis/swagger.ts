// Swagger 2.0 is upgraded an operation at a time, so that one which the upgrader refuses does not take the others with it.
// Schemas stay where they are, and are read in either form.
import { upgradeFromTwoToThree } from "@scalar/openapi-upgrader/2.0-to-3.0";
import { type ApiDocument, listOf, type Node, nodeOf } from "./document.ts";

const upgraded = (part: Node): Node => upgradeFromTwoToThree(structuredClone({ ...part, swagger: "2.0" }));

/** The servers and security schemes, where OpenAPI 3 has them. */
export function upgradeTop({ host, basePath, schemes, securityDefinitions, security }: Node): Node {
  // The upgrader would assume HTTP, and so send a token in the clear.
  return upgraded({
    host,
    basePath,
    schemes: listOf(schemes).length ? schemes : ["https"],
    securityDefinitions,
    security,
  });
}

/** `parameters` are resolved, and hold those of the path too. */
export function upgradeOperation(document: ApiDocument, operation: Node, parameters: Node[]): Node {
  const { consumes, produces } = { ...document.root, ...operation };
  if (parameters.some(({ collectionFormat }) => collectionFormat === "tsv"))
    throw new Error("it has a parameter that is separated by tabs, which OpenAPI 3 has no form for");
  const post = {
    consumes: listOf(consumes).length ? consumes : undefined,
    produces: listOf(produces).length ? produces : undefined,
    parameters: parameters.map((each) => (each.type === "array" ? { collectionFormat: "csv", ...each } : each)),
    responses: Object.fromEntries(
      Object.entries(nodeOf(operation.responses))
        .filter(([status]) => /^(2|default$)/.test(status))
        .map(([status, response]) => [status, { schema: document.resolve(response).schema }]),
    ),
  };
  const result = nodeOf(nodeOf(nodeOf(upgraded({ paths: { "/": { post } } }).paths)["/"]).post);
  return { ...operation, parameters: [], ...result };
}
