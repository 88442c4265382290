import fs from "node:fs";
import { AgentfoldError, messageOf } from "../errors/error.ts";

/** Throws a failure of the file system as a message, and anything else as it is. */
export function failToRead(error: unknown): never {
  if (!(error as NodeJS.ErrnoException | undefined)?.syscall) throw error;
  throw new AgentfoldError("unreadable-file", `A file cannot be read: ${messageOf(error)}. Check its permissions.`);
}

/** The text of a file without its BOM, with "\n" for every line end. */
export function readTextFile(file: string): string {
  const bytes = fs.readFileSync(file);
  try {
    // Valid UTF-8 can still be UTF-16 without a BOM.
    if (bytes.includes(0)) throw new Error("NUL");
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new AgentfoldError("not-utf8", `${file} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** The entries of a folder that have one of the lower-case `names`, in any letter case. */
export const filesNamed = (folder: string, names: string[]): string[] =>
  fs
    .readdirSync(folder)
    .filter((entry) => names.includes(entry.toLowerCase()))
    .sort();
