import fs from "node:fs";
import { promisify } from "node:util";
import { type Layout, leftoverIn, lockPageOf } from "./page-gaps.ts";

const PAGES_A_READ = 256;

/**
 * By inode. Closing any descriptor of a file releases all of the process's locks on it, also those of SQLite's
 * connections. So one stays open, for whoever comes next, until the write-ahead log's absence shows that there are none.
 */
const descriptors = new Map<string, { fd: number; file: string; users: number }>();

export function inodeOf(file: string): string {
  const { dev, ino } = fs.statSync(file, { bigint: true });
  return `${dev} ${ino}`;
}

/** The database's file itself, as pages. */
export class PageFile {
  readonly #shared: { fd: number; users: number };

  constructor(file: string) {
    const inode = inodeOf(file);
    const shared = descriptors.get(inode) ?? { fd: fs.openSync(file, "r+"), file, users: 0 };
    descriptors.set(inode, shared);
    shared.users++;
    this.#shared = shared;
  }

  /** Differs after anybody has written to the file. */
  stamp(): string {
    const { ino, mtimeNs } = fs.fstatSync(this.#shared.fd, { bigint: true });
    return `${ino} ${mtimeNs}`;
  }

  /** Fills `buffer` from the file's start. Returns the file's size. */
  readStart(buffer: Buffer): number {
    fs.readSync(this.#shared.fd, buffer, 0, buffer.length, 0);
    return fs.fstatSync(this.#shared.fd).size;
  }

  /** Adds the pages with leftovers among `count` that follow `after`. Resolves to the last one read, or to null at the end. */
  async sweep(after: number, count: number, layout: Layout, found: Set<number>): Promise<number | null> {
    const { pageSize } = layout;
    const lockPage = lockPageOf(layout);
    const buffer = Buffer.allocUnsafe(PAGES_A_READ * pageSize);
    let last = after;
    while (last < after + count) {
      if (last + 1 === lockPage) last++;
      const bytes = Math.min(PAGES_A_READ, last < lockPage ? lockPage - last - 1 : PAGES_A_READ) * pageSize;
      const { bytesRead } = await promisify(fs.read)(this.#shared.fd, buffer, 0, bytes, last * pageSize);
      if (bytesRead < pageSize) return null;
      for (let at = 0; at + pageSize <= bytesRead; at += pageSize)
        if (leftoverIn(buffer.subarray(at, at + pageSize), ++last, layout)) found.add(last);
    }
    return last;
  }

  /**
   * Overwrites the pages' gaps, which readers never look at. Nothing else may be writing to the file: the caller holds
   * the write lock, and the whole log has been checkpointed.
   */
  wipe(numbers: number[], layout: Layout): void {
    const { fd } = this.#shared;
    const page = Buffer.allocUnsafe(layout.pageSize);
    for (const number of numbers) {
      const start = (number - 1) * page.length;
      const gap = fs.readSync(fd, page, 0, page.length, start) === page.length && leftoverIn(page, number, layout);
      if (gap) fs.writeSync(fd, page.fill(0), 0, gap.to - gap.from, start + gap.from);
    }
  }

  sync(): Promise<void> {
    return promisify(fs.fsync)(this.#shared.fd);
  }

  close(): void {
    this.#shared.users--;
    for (const [inode, { fd, file, users }] of descriptors) {
      if (users || fs.existsSync(`${file}-wal`)) continue;
      descriptors.delete(inode);
      fs.closeSync(fd);
    }
  }
}
