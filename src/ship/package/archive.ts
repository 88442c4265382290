import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { type Headers, type Pack, pack } from "tar-stream";
import type { App } from "./collect.ts";

export interface Archive {
  file: string;
  sha256: string;
  bytes: number;
}

// Some tools take a time of zero for a missing one.
const FIXED_TIME = new Date("2000-01-01T00:00:00Z");
const BATCH_BYTES = 1 << 20;

async function fill(tar: Pack, { name: top, contents: { entries } }: App): Promise<void> {
  const add = (header: Headers, body = Buffer.alloc(0)): Promise<void> =>
    new Promise((resolve, reject) => {
      const done = (error?: Error | null): void => (error ? reject(error) : resolve());
      tar.entry({ mode: 0o755, mtime: FIXED_TIME, uid: 0, gid: 0, ...header }, body, done).on("error", reject);
    });
  const folders = new Set(["."]);
  async function addFolder(name: string): Promise<void> {
    if (folders.has(name)) return;
    folders.add(name);
    await addFolder(path.posix.dirname(name));
    await add({ name: `${name}/`, type: "directory" });
  }
  for (const [place, entry] of [...entries].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const name = `${top}/${place}`;
    await addFolder(path.posix.dirname(name));
    if ("link" in entry) {
      await add({
        name,
        type: "symlink",
        linkname: path.posix.relative(path.posix.dirname(`/${place}`), `/${entry.link}`),
      });
    } else if ("text" in entry) await add({ name, mode: 0o644 }, Buffer.from(entry.text));
    else await add({ name, mode: fs.statSync(entry.from).mode & 0o100 ? 0o755 : 0o644 }, fs.readFileSync(entry.from));
  }
  tar.finalize();
}

/** Each write to gzip is a trip to another thread, and a tar stream is mostly small pieces. */
async function* inBatches(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const batch: Buffer[] = [];
  let bytes = 0;
  for await (const piece of pieces) {
    batch.push(piece);
    bytes += piece.length;
    if (bytes < BATCH_BYTES) continue;
    yield Buffer.concat(batch.splice(0));
    bytes = 0;
  }
  yield Buffer.concat(batch);
}

/** Writes `NAME.tgz`, whose bytes depend on nothing but the files' names and contents, and its checksum. */
export async function writeArchive(app: App, folder: string): Promise<Archive> {
  const file = path.join(folder, `${app.name}.tgz`);
  const partial = path.join(folder, `.${randomUUID()}`);
  const hash = createHash("sha256");
  const tar = pack();
  fs.mkdirSync(folder, { recursive: true });
  try {
    const gzip = createGzip({ chunkSize: BATCH_BYTES }).on("data", (chunk) => hash.update(chunk));
    await Promise.all([pipeline(inBatches(tar), gzip, fs.createWriteStream(partial)), fill(tar, app)]);
    fs.renameSync(partial, file);
  } finally {
    fs.rmSync(partial, { force: true });
  }
  const sha256 = hash.digest("hex");
  fs.writeFileSync(`${file}.sha256`, `${sha256}  ${path.basename(file)}\n`);
  return { file, sha256, bytes: fs.statSync(file).size };
}
