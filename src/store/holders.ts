import fs from "node:fs";
import path from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { type Driver, isSqliteError } from "../core/sqlite-driver.ts";
import { newId } from "../runtime/ids.ts";

const TIME_TO_LOCK_MS = 60_000;

/**
 * Tells which lease holders are alive. Each keeps a file locked, and the operating system lets go the moment it dies.
 * Unlike a heartbeat, a lock outlasts a blocked event loop.
 */
export class Holders {
  readonly self = newId("process");
  readonly #folder: string;
  readonly #Connection: Driver;
  #lock: DatabaseSync | undefined;

  constructor(Connection: Driver, folder: string) {
    this.#Connection = Connection;
    this.#folder = folder;
  }

  /** This process's name, once it has locked its file. */
  enlist(): string {
    if (this.#lock) return this.self;
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    for (const holder of fs.readdirSync(this.#folder)) {
      const createdAt = fs.statSync(this.#fileOf(holder), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (createdAt < Date.now() - TIME_TO_LOCK_MS && !this.isAlive(holder)) this.forget(holder);
    }
    const lock = new this.#Connection(this.#fileOf(this.self));
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    this.#lock = lock;
    return this.self;
  }

  isAlive(holder: string): boolean {
    if (!fs.existsSync(this.#fileOf(holder))) return false;
    const probe = new this.#Connection(this.#fileOf(holder));
    try {
      probe.exec("PRAGMA busy_timeout = 0; SELECT count(*) FROM sqlite_schema");
      return false;
    } catch (error) {
      if (isSqliteError(error, "busy")) return true;
      throw error;
    } finally {
      probe.close();
    }
  }

  forget(holder: string): void {
    fs.rmSync(this.#fileOf(holder), { force: true });
  }

  close(): void {
    this.#lock?.close();
    this.forget(this.self);
  }

  #fileOf(holder: string): string {
    return path.join(this.#folder, holder);
  }
}
