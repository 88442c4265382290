// The write-ahead log, as https://sqlite.org/fileformat2.html#the_write_ahead_log lays it out: a header, then frames
// that each hold a page. Once it has been checkpointed, SQLite starts again at the front with a new salt.
import fs from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import { promisify } from "node:util";
import { type Layout, leftoverIn } from "./page-gaps.ts";

const HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;
const FRAMES_A_READ = 64;
const READS_A_TURN = 8;

export class WalFile {
  readonly #fd: number;

  constructor(databaseFile: string) {
    this.#fd = fs.openSync(`${databaseFile}-wal`, "r+");
  }

  bytes(): number {
    return fs.fstatSync(this.#fd).size;
  }

  salt(): string {
    return this.#read(16, 8).toString("hex");
  }

  /** Whether the log has grown beyond that many frames since it last started again. */
  isLongerThan(frames: number): boolean {
    const salt = this.salt();
    return salt !== "" && this.#read(this.#endOf(frames) + 8, 8).toString("hex") === salt;
  }

  /** Adds the pages that have leftovers in any frame after `after`, up to `last`. Those must have been committed. */
  async scan(after: number, last: number, layout: Layout, found: Set<number>): Promise<void> {
    const frameBytes = FRAME_HEADER_BYTES + layout.pageSize;
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(FRAMES_A_READ, last - after)) * frameBytes);
    for (let done = after, reads = 1; done < last; done += FRAMES_A_READ, reads++) {
      const wanted = Math.min(FRAMES_A_READ, last - done) * frameBytes;
      const bytes = fs.readSync(this.#fd, buffer, 0, wanted, HEADER_BYTES + done * frameBytes);
      for (let at = 0; at + frameBytes <= bytes; at += frameBytes) {
        const number = buffer.readUInt32BE(at);
        if (found.has(number)) continue;
        if (leftoverIn(buffer.subarray(at + FRAME_HEADER_BYTES, at + frameBytes), number, layout)) found.add(number);
      }
      if (reads % READS_A_TURN === 0) await breathe();
    }
  }

  /** Cuts off what is left from before the log started again. The caller holds the write lock. */
  async keepOnly(frames: number): Promise<void> {
    if (this.#endOf(frames) < this.bytes()) await promisify(fs.ftruncate)(this.#fd, this.#endOf(frames));
  }

  sync(): Promise<void> {
    return promisify(fs.fdatasync)(this.#fd);
  }

  close(): void {
    fs.closeSync(this.#fd);
  }

  #endOf(frames: number): number {
    return HEADER_BYTES + frames * (FRAME_HEADER_BYTES + this.#read(8, 4).readUInt32BE());
  }

  #read(position: number, length: number): Buffer {
    const buffer = Buffer.alloc(length);
    return buffer.subarray(0, fs.readSync(this.#fd, buffer, 0, length, position));
  }
}
