import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import type { MessageFile } from "../core/api/run.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { createNewFile } from "../core/system/new-file.ts";

const LARGE_BYTES = 8 * 1024 * 1024;

export function reading<Value>(file: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new AgentfoldError("unreadable-file", `${file} cannot be read: ${messageOf(error)}`);
  }
}

/** A large file is read only as it is sent. A pipe has no size, and can be read only once. */
const contentOf = (file: string): Uint8Array | Promise<Blob> =>
  fs.statSync(file).size > LARGE_BYTES ? fs.openAsBlob(file) : fs.readFileSync(file);

export async function readFiles(files: string[]): Promise<MessageFile[]> {
  if (!files.length) return [];
  const { default: mime } = await import("mime/lite");
  return Promise.all(
    files.map(async (file) => ({
      name: path.basename(file),
      mediaType: mime.getType(file) ?? "application/octet-stream",
      data: await reading(file, () => contentOf(file)),
    })),
  );
}

/** Resolves to its path. A file that broke off is not kept. */
export async function saveFile(folder: string, name: string, chunks: AsyncIterable<Uint8Array>): Promise<string> {
  // The name is the agent's choice, so it can neither leave the folder nor make a dotfile.
  const made = await createNewFile(folder, path.win32.basename(name).replace(/^\.+/, "") || "file", 0o600);
  const file = path.join(folder, made.name);
  await pipeline(chunks, made.handle.createWriteStream()).catch((error: unknown) => {
    fs.rmSync(file, { force: true });
    throw error;
  });
  return file;
}
