// What every wire format needs to turn stored messages into its own.
import type { FileInfo } from "../core/api/run.ts";
import type { CallPart } from "../runtime/log/entries.ts";
import { labelOf } from "../runtime/model/file-label.ts";
import type { AssistantMessage, Message, ModelRequest, ToolMessage, UserMessage } from "../runtime/model/model.ts";
import { mediaAmong } from "../runtime/model/shed.ts";
import type { Endpoint } from "./endpoint.ts";

export type ContentPart = { type: "text"; text: string } | { type: "file"; file: FileInfo; base64: string };

const IMAGE = /^image\/(png|jpeg|gif|webp)$/;

export const isImage = (mediaType: string): boolean => IMAGE.test(mediaType);
export const isImageOrPdf = (mediaType: string): boolean => isImage(mediaType) || mediaType === "application/pdf";

/** Call ids and signed or encrypted reasoning are valid only for the model that made them. */
export const isOwn = (message: AssistantMessage | ToolMessage, { provider, model }: Endpoint): boolean =>
  message.provider === provider && message.model === model;

/** Nine letters and digits suit every provider, Mistral included. */
export const wireIdOf = (call: CallPart, isOwnCall: boolean): string => (isOwnCall && call.wireId) || call.id.slice(-9);

/** A name that a model made up, such as "functions.add" or none, would make providers refuse the whole history. */
export const wireNameOf = ({ name }: CallPart): string => name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";

/** Of a file that the model is not sent as it is, it gets the preview. */
export async function contentOf(
  { text, files = [] }: UserMessage,
  { readFile }: ModelRequest,
  canRead: (mediaType: string) => boolean,
): Promise<ContentPart[]> {
  const parts: ContentPart[] = text.trim() ? [{ type: "text", text }] : [];
  const media = mediaAmong(files);
  for (const file of files) {
    const label = labelOf(file);
    if (media.includes(file) && canRead(file.mediaType)) {
      const base64 = Buffer.from(await readFile(file.id)).toString("base64");
      parts.push({ type: "text", text: `${label}]` }, { type: "file", file, base64 });
    } else if (file.preview !== undefined) {
      parts.push({ type: "text", text: `${label}]\n${file.preview}` });
    } else parts.push({ type: "text", text: `${label}. Its content is not shown.]` });
  }
  return parts;
}

export const joinText = (parts: ContentPart[]): string =>
  parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");

export const hasFiles = (message: Message): message is UserMessage =>
  message.role === "user" && !!message.files?.length;

/** Remembers what `derive` made of each object for as long as that object lives. */
export function memoised<Key extends object, Value>(derive: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, derive(key));
    return known.get(key) as Value;
  };
}
