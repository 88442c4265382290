import fs from "node:fs";
import path from "node:path";
import type { FileContent } from "../core/api/run.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";

export function reading<Value>(file: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new AgentfoldError("unreadable-file", `${file} cannot be read: ${messageOf(error)}`);
  }
}

export async function readFiles(files: string[]): Promise<FileContent[]> {
  if (!files.length) return [];
  const { default: mime } = await import("mime/lite");
  return files.map((file) => ({
    name: path.basename(file),
    mediaType: mime.getType(file) ?? "application/octet-stream",
    data: reading(file, () => fs.readFileSync(file)),
  }));
}

/** The name is the agent's choice, so it can neither leave the folder, nor make a dotfile, nor replace a file. */
export function saveFile(folder: string, name: string, data: Uint8Array): string {
  const { name: stem, ext } = path.parse(path.win32.basename(name).replace(/^\.+/, "") || "file");
  for (let count = 1; ; count++) {
    const file = path.join(folder, `${stem}${count > 1 ? `-${count}` : ""}${ext}`);
    try {
      fs.writeFileSync(file, data, { flag: "wx", mode: 0o600 });
      return file;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
