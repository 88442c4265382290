// SQLite trusts its cache and its log, so it goes on committing after the database's file has been emptied or copied
// over. The file's header shows it: https://sqlite.org/fileformat2.html#the_database_header
import fs from "node:fs";
import { PageFile } from "./page-file.ts";

const MAGIC = "SQLite format 3\0";
const AT = { pageSize: 16, changeCounter: 24, pageCount: 28, end: 32 };

/** Rewrites the header as it is. Its change counter rises only with commits that write the first page. */
export const COUNT_A_CHANGE = "PRAGMA application_id = 0";

const bytesOf = (file: string): number | undefined => fs.statSync(file, { throwIfNoEntry: false })?.size;

/** SQLite would take such a file for a new one, and delete its log. The log comes first, since a new store's does not. */
export const hasBeenEmptied = (file: string): boolean => !!bytesOf(`${file}-wal`) && bytesOf(file) === 0;

export class OverwriteWatch {
  readonly #file: PageFile;
  readonly #header = Buffer.alloc(AT.end);
  #last: { bytes: number; changes: number } | undefined;

  constructor(file: string) {
    this.#file = new PageFile(file);
    this.isOverwritten();
  }

  /** Whether the file has changed since the last look as no checkpoint or `VACUUM`, of any program, would change it. */
  isOverwritten(): boolean {
    const header = this.#header;
    const bytes = this.#file.readStart(header);
    if (bytes < header.length || header.toString("latin1", 0, MAGIC.length) !== MAGIC) return true;
    const changes = header.readUInt32BE(AT.changeCounter);
    const last = this.#last ?? { bytes, changes };
    this.#last = { bytes, changes };
    // The counter wraps around. A checkpoint writes the header before the pages that it adds.
    const stated = header.readUInt16BE(AT.pageSize) * header.readUInt32BE(AT.pageCount);
    return ((changes - last.changes) | 0) < 0 || bytes < Math.min(last.bytes, stated);
  }

  close(): void {
    this.#file.close();
  }
}
