// Vectors are kept by the hash of their text, so they outlive builds. Each batch is a file of its own,
// written by rename, so that processes can share the folder: the vectors' length, then each key and vector.
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

const HEADER_BYTES = 4;
const KEY_BYTES = 16;
const ENDING = ".vectors";

export const keyOf = (text: string): string => createHash("sha256").update(text).digest().toString("hex", 0, KEY_BYTES);

export async function readVectors(folder: string): Promise<Map<string, Int8Array>> {
  await fs.mkdir(folder, { recursive: true, mode: 0o700 });
  const vectors = new Map<string, Int8Array>();
  for (const name of (await fs.readdir(folder)).filter((each) => each.endsWith(ENDING))) {
    const bytes = await fs.readFile(path.join(folder, name));
    // A file is named after its content, which tells one that a power cut has damaged.
    if (name !== nameOf(bytes)) continue;
    const length = bytes.readUInt32LE();
    for (let at = HEADER_BYTES; at < bytes.length; at += KEY_BYTES + length) {
      const vector = new Int8Array(bytes.buffer, bytes.byteOffset + at + KEY_BYTES, length);
      vectors.set(bytes.toString("hex", at, at + KEY_BYTES), vector);
    }
  }
  return vectors;
}

const nameOf = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex") + ENDING;

export async function writeVectors(folder: string, entries: [key: string, vector: Int8Array][]): Promise<void> {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32LE(entries[0]?.[1].length ?? 0);
  const records = entries.flatMap(([key, vector]) => [Buffer.from(key, "hex"), Buffer.from(vector)]);
  const bytes = Buffer.concat([header, ...records]);
  const draft = path.join(folder, randomUUID());
  await fs.writeFile(draft, bytes);
  await fs.rename(draft, path.join(folder, nameOf(bytes)));
}
