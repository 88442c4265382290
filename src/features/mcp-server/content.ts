import { isUtf8 } from "node:buffer";
import type {
  BlobResourceContents,
  CallToolResult,
  ContentBlock,
  TextResourceContents,
} from "@modelcontextprotocol/server";
import type { StoredFile } from "../../runtime/store/store.ts";

type Mask = (text: string) => string;

export const text = (said: string): ContentBlock => ({ type: "text", text: said });

export const failed = (said: string): CallToolResult => ({ content: [text(said)], isError: true });

const bufferOf = (data: Uint8Array): Buffer => Buffer.from(data.buffer, data.byteOffset, data.byteLength);

export function resourceOf(
  uri: string,
  mimeType: string,
  data: Uint8Array,
  mask: Mask,
): TextResourceContents | BlobResourceContents {
  const isText = mimeType !== "application/pdf" && isUtf8(data) && !data.includes(0);
  const bytes = bufferOf(data);
  return isText ? { uri, mimeType, text: mask(bytes.toString()) } : { uri, mimeType, blob: bytes.toString("base64") };
}

export function contentOf({ id, name, mediaType, data }: StoredFile, mask: Mask): ContentBlock {
  // SVG is text, and no model takes it as an image.
  const type = /^(image(?!\/svg)|audio)\//.exec(mediaType)?.[1] as "image" | "audio" | undefined;
  if (type) return { type, mimeType: mediaType, data: bufferOf(data).toString("base64") };
  const uri = `attachment://${id}/${encodeURIComponent(mask(name))}`;
  return { type: "resource", resource: resourceOf(uri, mediaType, data, mask) };
}
