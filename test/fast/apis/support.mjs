import path from "node:path";
import { ApiDocument } from "../../../src/compiler/conventions/apis/document.ts";
import { readApi } from "../../../src/compiler/conventions/apis/read-api.ts";
import { readerOf } from "../../../src/core/json/remote-schema.ts";
import { requestFor } from "../../../src/features/apis/request.ts";
import { tempFolder, write } from "../../support/project.mjs";

export const TEXT = { type: "string" };
export const objectOf = (properties, more) => ({ type: "object", properties, ...more });
export const bodyAs = (mediaType, schema, encoding) => ({ content: { [mediaType]: { schema, encoding } } });

/** Reads the first of `files`. */
export function readFiles(files, settings) {
  const folder = write(tempFolder(), files);
  const [document] = Object.keys(files);
  return readApi(new ApiDocument(folder, path.join(folder, document)), { name: "shop", document, ...settings });
}

export const readDocument = (document, settings) =>
  readFiles({ "api.json": JSON.stringify({ ...(!document.swagger && { openapi: "3.0.3" }), ...document }) }, settings);

export const operationAt = (where, operation, top, settings) =>
  readDocument({ paths: { [where]: { post: operation } }, ...top }, settings).operations[0];

/** The request as it would be sent, once the arguments have passed their schema. Nothing is sent. */
export async function requestOf(operation, given, { base = "https://shop.example/v1", workspace, ...sender } = {}) {
  const { problem, arguments: args } = readerOf(operation.inputSchema).read(given);
  if (problem) throw new Error(problem);
  const secrets = { remember() {} };
  const { url, ...init } = await requestFor(
    operation,
    args,
    { base: new URL(base), secrets, ...sender },
    { workspace },
  );
  return new Request(url, init);
}
