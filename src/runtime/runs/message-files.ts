import type { FileContent, FileInfo } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { type Caller, ownReach } from "../access/rules.ts";
import { toStoredFile, withDistinctNames } from "../store/files.ts";
import type { StoredFile } from "../store/store.ts";
import type { Host } from "./host.ts";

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
