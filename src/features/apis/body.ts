import path from "node:path";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { type Body, essenceOf, type Field, type Style } from "../../core/config/api-config.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { mediaTypeOf } from "../../core/system/media-type.ts";
import { locate, readBytes } from "../workspace-files/workspace.ts";
import { jsonOf } from "./long-numbers.ts";
import { asText, pairsOf } from "./styles.ts";

export interface Payload {
  /** It can be sent twice, as after a token has been renewed. */
  content: string | Blob | FormData;
  /** Absent if `fetch` has to add a boundary to it. */
  mediaType?: string;
}

/** The document's type counts unless it says nothing about the content. */
async function fileAt({ workspace }: ToolContext, given: unknown, declared = "*"): Promise<File> {
  const name = await locate(workspace, String(given));
  const bytes = await readBytes(workspace, name).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT"
      ? new Error(`There is no file "${given}" in the workspace, so the call was not run.`)
      : error;
  });
  const type = declared.includes("*") ? mediaTypeOf(name) : declared;
  return new File([bytes as Uint8Array<ArrayBuffer>], path.posix.basename(name), { type });
}

const styleOf = (field: Field, value: unknown): Style => ({
  style: isRecord(value) ? "deepObject" : "form",
  explode: true,
  ...field,
});

const fieldsOf = ({ fields = {} }: Body, value: unknown): [name: string, value: unknown, field: Field][] =>
  Object.entries(value ?? {}).map(([name, member]) => [
    name,
    member,
    (Object.hasOwn(fields, name) && fields[name]) || {},
  ]);

async function multipart(body: Body, given: unknown, context: ToolContext): Promise<FormData> {
  const form = new FormData();
  for (const [name, value, field] of fieldsOf(body, given)) {
    if (value === null) continue;
    if (field.isFile)
      for (const file of [value].flat()) form.append(name, await fileAt(context, file, field.mediaType));
    else if (!field.style) for (const member of [value].flat()) form.append(name, asText(member));
    else
      for (const pair of new URLSearchParams(pairsOf(name, value, styleOf(field, value)).join("&")))
        form.append(...pair);
  }
  return form;
}

export async function bodyOf(body: Body, value: unknown, context: ToolContext): Promise<Payload> {
  const { kind, mediaType } = body;
  switch (kind) {
    case "json":
      return { content: jsonOf(value), mediaType };
    case "text":
      return { content: asText(value), mediaType };
    case "form": {
      const pairs = fieldsOf(body, value).flatMap(([name, member, field]) =>
        pairsOf(name, member, styleOf(field, member)),
      );
      return { content: pairs.join("&"), mediaType: essenceOf(mediaType) };
    }
    case "multipart":
      return { content: await multipart(body, value, context) };
    case "file": {
      const file = await fileAt(context, value, mediaType);
      return { content: file, mediaType: file.type };
    }
  }
}
