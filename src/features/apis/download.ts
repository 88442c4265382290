import { unescape as decoded } from "node:querystring";
import { createNewFile } from "../../core/system/new-file.ts";
import { toAttachment } from "../../loading/remote/attachment.ts";
import { toStoredFile } from "../../runtime/store/files.ts";
import type { Reading } from "./response.ts";

export interface Download {
  /** From the workspace. */
  file: string;
  mediaType: string;
  size: number;
}

function nameIn({ headers, url }: Response): string | undefined {
  const disposition = headers.get("content-disposition") ?? "";
  const encoded = /filename\*=utf-8'[^']*'([^;\s]+)/i.exec(disposition)?.[1];
  const [, quoted, bare] = /filename=(?:"([^"]+)"|([^;]+))/i.exec(disposition) ?? [];
  const inPath = /[^/]+\.[a-z]\w{1,4}$/i.exec(new URL(url).pathname)?.[0];
  return encoded ? decoded(encoded) : (quoted ?? bare?.trim() ?? (inPath && decoded(inPath)));
}

/** Other tools find the file in the workspace, and the user among the run's files. */
export async function saveDownload(
  bytes: Buffer,
  response: Response,
  tool: string,
  { context, mask }: Reading,
): Promise<Download> {
  const attachment = toAttachment(bytes, response.headers.get("content-type") ?? "", tool, mask);
  const { name, mediaType, size, data } = toStoredFile({
    ...attachment,
    name: mask(nameIn(response) ?? attachment.name),
  });
  // The server chooses the name. One that starts with a dot can be a setting that makes a script run code.
  const { name: file, handle } = await createNewFile(context.workspace, name.replace(/^\./, "_"));
  await handle.writeFile(data).finally(() => handle.close());
  await context.attach({ ...attachment, name: file });
  return { file, mediaType, size };
}
