import os from "node:os";
import path from "node:path";
import type { Env } from "./env-file.ts";

/** Where a process's code and data lie, which tells a renamed project from another one. */
export interface Site {
  /** The machine and the project's folder, or the app's if it lies in no project. */
  address: string;
  /** Whether the store is the SQLite file in the project's own `.data`. */
  isAtHome: boolean;
}

export const siteOf = (folder: string, dataFolder: string, env: Env): Site => ({
  address: `${os.hostname()}:${folder}`,
  isAtHome: !env.AGENTFOLD_DATABASE_URL && dataFolder === path.join(folder, ".data"),
});

/** A built app knows its project only while it lies in it. */
export const projectOf = (appFolder: string): string | undefined =>
  /^(.*)[/\\]\.build[/\\]([^/\\]+[/\\])?app[/\\]?$/.exec(appFolder)?.[1];
