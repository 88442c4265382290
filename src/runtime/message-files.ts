import { AgentfoldError } from "../core/errors.ts";
import type { FileContent, FileInfo } from "../core/run.ts";
import { type Caller, ownReach } from "./access.ts";
import { toStoredFile, withDistinctNames } from "./files.ts";
import type { Host } from "./host.ts";
import { notFound } from "./refusals.ts";
import type { StoredFile } from "./store.ts";

/** The id of a file uploaded earlier, or the file itself. */
export type GivenFile = string | { id: string } | FileContent;

/** Adds to `uploads` the files that came with the message. */
export async function gatherFiles(
  host: Host,
  caller: Caller,
  given: GivenFile[],
  uploads: StoredFile[],
): Promise<FileInfo[]> {
  const { store, limits } = host;
  const files: FileInfo[] = [];
  for (const item of given) {
    if (typeof item === "object" && "data" in item && item.data !== undefined) {
      const upload = toStoredFile(item);
      uploads.push(upload);
      files.push(upload);
      continue;
    }
    const stored = await store.files.info(
      typeof item === "string" ? item : String((item as { id: string }).id),
      ownReach(caller),
    );
    if (!stored) throw notFound("file");
    files.push(stored);
  }
  if (files.reduce((bytes, { size }) => bytes + size, 0) > limits.requestBytes) {
    const message = `The files of one message may hold ${limits.requestBytes} bytes together (limits.requestBytes).`;
    throw new AgentfoldError("too-large", message);
  }
  return withDistinctNames(files);
}
