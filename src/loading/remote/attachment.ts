import { isUtf8 } from "node:buffer";
import mime from "mime/lite";
import type { Attachment } from "../../core/api/run.ts";

/** What every provider that takes images takes. */
const SHOWN_TO_MODEL = /^image\/(png|jpeg|gif|webp)$/;

/** A file that another server has sent, named `stem` with the extension of its type. */
export function toAttachment(bytes: Buffer, type: string, stem: string, mask: (text: string) => string): Attachment {
  const mediaType = /^[\w.+-]+\/[\w.+-]+/.exec(type)?.[0] ?? "application/octet-stream";
  const name = `${stem}.${mime.getExtension(mediaType) ?? "bin"}`;
  // A server can put the token that it was sent in a file, which a guest may download.
  const data = isUtf8(bytes) ? Buffer.from(mask(bytes.toString())) : bytes;
  return { name, mediaType, data, toModel: SHOWN_TO_MODEL.test(mediaType) };
}
