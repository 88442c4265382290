import fs from "node:fs";
import path from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { newId } from "../../core/system/ids.ts";
import { type Driver, isSqliteError } from "../../core/system/sqlite-driver.ts";
import type { Holders } from "../database.ts";
import type { Connection } from "./connection.ts";

const TIME_TO_LOCK_MS = 60_000;

/**
 * Tells which lease holders are alive. Each keeps a file locked, and the operating system lets go the moment it dies.
 * Unlike a heartbeat, a lock outlasts a blocked event loop.
 */
export class LockingHolders implements Holders {
  readonly self = newId("node");
  readonly #folder: string;
  readonly #Driver: Driver;
  readonly #store: Connection;
  #lock: DatabaseSync | undefined;

  constructor(Driver: Driver, folder: string, store: Connection) {
    this.#Driver = Driver;
    this.#store = store;
    this.#folder = folder;
  }

  enlist(): string {
    if (this.#lock) return this.self;
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    for (const holder of fs.readdirSync(this.#folder)) {
      const createdAt = fs.statSync(this.#fileOf(holder), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (createdAt < Date.now() - TIME_TO_LOCK_MS && !this.#isAlive(holder)) this.forget(holder);
    }
    const lock = new this.#Driver(this.#fileOf(this.self));
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    this.#lock = lock;
    return this.self;
  }

  async dead(): Promise<string[]> {
    // One index lookup for each holder, however many sessions it holds.
    const sql = "SELECT holder FROM sessions WHERE holder > ? ORDER BY holder LIMIT 1";
    const after = (holder: string): string | undefined => this.#store.get<{ holder: string }>(sql, holder)?.holder;
    const dead: string[] = [];
    for (let holder = after(""); holder; holder = after(holder))
      if (holder !== this.self && !this.#isAlive(holder)) dead.push(holder);
    return dead;
  }

  async isAlive(holder: string): Promise<boolean> {
    return holder === this.self || this.#isAlive(holder);
  }

  areOthersAlive(): boolean {
    const holders = fs.existsSync(this.#folder) ? fs.readdirSync(this.#folder) : [];
    return holders.some((holder) => holder !== this.self && this.#isAlive(holder));
  }

  #isAlive(holder: string): boolean {
    if (!fs.existsSync(this.#fileOf(holder))) return false;
    const probe = new this.#Driver(this.#fileOf(holder));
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
