import fs from "node:fs";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import type { MessageFile } from "../core/api/run.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";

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

/** The name is the agent's choice, so it can neither leave the folder, nor make a dotfile, nor replace a file. */
function createFile(folder: string, name: string): { file: string; fd: number } {
  const { name: stem, ext } = path.parse(path.win32.basename(name).replace(/^\.+/, "") || "file");
  for (let count = 1; ; count++) {
    const file = path.join(folder, `${stem}${count > 1 ? `-${count}` : ""}${ext}`);
    try {
      return { file, fd: fs.openSync(file, "wx", 0o600) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}

/** Resolves to its path. A file that broke off is not kept. */
export async function saveFile(folder: string, name: string, chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const { file, fd } = createFile(folder, name);
  await pipeline(chunks, fs.createWriteStream(file, { fd })).catch((error: unknown) => {
    fs.rmSync(file, { force: true });
    throw error;
  });
  return file;
}
