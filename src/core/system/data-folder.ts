import fs from "node:fs";
import path from "node:path";
import { AgentfoldError, messageOf } from "../errors/error.ts";

/** Private to its owner, and kept out of git. */
export function createDataFolder(folder: string): void {
  try {
    const isNew = fs.mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
    if (isNew) fs.writeFileSync(path.join(folder, ".gitignore"), "*\n");
  } catch (error) {
    const message = `The data folder cannot be created: ${messageOf(error)}. Set AGENTFOLD_DATA to a writable place.`;
    throw new AgentfoldError("storage-unusable", message);
  }
}
