import fs from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { AgentfoldError } from "../errors/error.ts";

export type Driver = new (file: string) => DatabaseSync;

// One copy of SQLite a process: two copies would release each other's file locks.
const LOADED = Symbol.for("agentfold.sqlite");
const LOADED_FROM = Symbol.for("agentfold.sqlite.file");

/** Node's own SQLite from version 24 on, and before that an addon with the same interface. */
export function loadDriver(addonFile: string | undefined): Driver {
  if (Number.parseInt(process.versions.node, 10) >= 24) return process.getBuiltinModule("node:sqlite").DatabaseSync;
  if (!Reflect.has(globalThis, LOADED)) {
    if (!addonFile || !fs.existsSync(addonFile)) {
      const message =
        "Before Node 24, agentfold needs its optional dependency @photostructure/sqlite. Install it and build again, or use Node 24.";
      throw new AgentfoldError("no-sqlite", message);
    }
    const addon = { exports: {} as { DatabaseSync: Driver } };
    process.dlopen(addon, addonFile);
    Reflect.set(globalThis, LOADED, addon.exports.DatabaseSync);
    Reflect.set(globalThis, LOADED_FROM, addonFile);
  }
  return Reflect.get(globalThis, LOADED);
}

/** The addon's file, if this process uses one. */
export const loadedAddon = (): string | undefined => Reflect.get(globalThis, LOADED_FROM);

const SQLITE_CODES = { busy: 5, ioError: 10, corrupt: 11, full: 13, constraint: 19, notADatabase: 26 };

/** The addon's `all` throws with no number, and only SQLite's fixed text. */
const CODES_BY_TEXT: Record<string, number> = {
  "database disk image is malformed": SQLITE_CODES.corrupt,
  "file is not a database": SQLITE_CODES.notADatabase,
};

export function isSqliteError(error: unknown, ...kinds: (keyof typeof SQLITE_CODES)[]): boolean {
  const { errcode, sqliteCode, message } = error as Error & { errcode?: number; sqliteCode?: number };
  return kinds.some((kind) => ((errcode ?? sqliteCode ?? CODES_BY_TEXT[message] ?? 0) & 0xff) === SQLITE_CODES[kind]);
}
