import { createHash, randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import type { DatabaseSyncInstance } from "@photostructure/sqlite";

export const SIGN_IN_SECONDS = 7 * 24 * 60 * 60;

const stretch = promisify<string, Uint8Array, number, Buffer>(scrypt);
const digest = (cookie: string) => createHash("sha256").update(cookie).digest();

/** The app's own sign-in. It knows nothing of the agent. */
export class Accounts {
  constructor(private readonly database: DatabaseSyncInstance) {
    database.exec(`
      CREATE TABLE IF NOT EXISTS accounts (id TEXT PRIMARY KEY, salt BLOB NOT NULL, hash BLOB NOT NULL);
      CREATE TABLE IF NOT EXISTS sign_ins (digest BLOB PRIMARY KEY, account TEXT NOT NULL, expires INTEGER NOT NULL)`);
  }

  /** False if the name is taken. */
  async create(id: string, password: string): Promise<boolean> {
    const salt = randomBytes(16);
    const hash = await stretch(password, salt, 32);
    return this.database.prepare("INSERT OR IGNORE INTO accounts VALUES (?, ?, ?)").run(id, salt, hash).changes > 0;
  }

  /** The value for a cookie, if the password is right. */
  async signIn(id: string, password: string): Promise<string | undefined> {
    const account = this.database.prepare("SELECT salt, hash FROM accounts WHERE id = ?").get(id);
    if (!account || !timingSafeEqual(await stretch(password, account.salt, 32), account.hash)) return undefined;
    const cookie = randomBytes(32).toString("base64url");
    this.database
      .prepare("INSERT INTO sign_ins VALUES (?, ?, unixepoch() + ?)")
      .run(digest(cookie), id, SIGN_IN_SECONDS);
    return cookie;
  }

  signOut(cookie: string): void {
    this.database.prepare("DELETE FROM sign_ins WHERE digest = ? OR expires <= unixepoch()").run(digest(cookie));
  }

  signedIn(cookie: string): string | undefined {
    return this.database
      .prepare("SELECT account FROM sign_ins WHERE digest = ? AND expires > unixepoch()")
      .get(digest(cookie))?.account;
  }
}
