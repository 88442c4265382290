import path from "node:path";
import type { FileContent, FileInfo, MessageFile } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { formatBytes } from "../../core/text/figures.ts";
import { type Caller, ownReach } from "../../runtime/access/rules.ts";
import { describeFile, infoOf, LARGE_BYTES, PART_BYTES, toStoredFile } from "../../runtime/store/files.ts";
import type { StoredFile } from "../../runtime/store/store.ts";
import type { Host } from "../host.ts";
import type { FileSource } from "../store/store.ts";

/** The id of a file uploaded earlier, or the file itself. */
export type GivenFile = string | { id: string } | MessageFile;

/** `stream` would read a file's blob to its end, however slowly the parts are taken. */
async function* slicesOf(blob: Blob): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < blob.size; at += PART_BYTES)
    yield new Uint8Array(await blob.slice(at, at + PART_BYTES).arrayBuffer());
}

async function fromMessage(file: MessageFile): Promise<StoredFile | (FileSource & FileInfo)> {
  const { data } = file;
  if (!(data instanceof Blob)) {
    const { data: bytes, ...info } = toStoredFile(file as FileContent);
    return info.size > LARGE_BYTES ? { ...info, chunks: [bytes] } : { ...info, data: bytes };
  }
  if (data.size > LARGE_BYTES) return { ...describeFile(file), size: data.size, chunks: slicesOf(data) };
  return toStoredFile({ ...file, data: new Uint8Array(await data.arrayBuffer()) });
}

/** Numbers files of one message that share a name, so that none replaces another in the workspace. */
function withDistinctNames(files: FileInfo[]): FileInfo[] {
  const taken = new Set<string>();
  return files.map((file) => {
    const { name: stem, ext } = path.parse(file.name);
    let name = file.name;
    for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${stem}-${count}${ext}`;
    taken.add(name.toLowerCase());
    return { ...infoOf(file), name };
  });
}

/** Adds to `uploads` the small files that came with the message. Large ones are stored here. */
export async function gatherFiles(
  host: Host,
  caller: Caller,
  given: GivenFile[],
  uploads: StoredFile[],
): Promise<FileInfo[]> {
  const { store, limits } = host;
  const files: FileInfo[] = [];
  const large: FileSource[] = [];
  for (const item of given) {
    if (typeof item === "object" && "data" in item && item.data !== undefined) {
      const upload = await fromMessage(item);
      if ("chunks" in upload) large.push(upload);
      else uploads.push(upload);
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
  if (files.reduce((bytes, { size }) => bytes + size, 0) > limits.uploadBytes) {
    const message = `The files of one message may hold ${formatBytes(limits.uploadBytes)} together (limits.uploadBytes).`;
    throw new AgentfoldError("too-large", message);
  }
  for (const file of large) await store.files.upload(file, caller, limits);
  return withDistinctNames(files);
}
