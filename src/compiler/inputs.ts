import fs from "node:fs";
import path from "node:path";
import { relativePath } from "../core/paths.ts";

/** By path from the project root. A file that was looked for and not found has the stamp "". */
export type Stamps = Record<string, string>;

/** A change to one of these can change what any import leads to. */
export const PACKAGE_FILES = ["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];

/** File times lag the clock a little. */
export const CLOCK_LAG_MS = 10;

export const stampFrom = ({ ino, size, ctimeMs }: fs.Stats): string => `${ino}:${size}:${ctimeMs}`;

function stampOf(file: string): { stamp: string; changedAt: number } {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    return { stamp: stats ? stampFrom(stats) : "", changedAt: stats?.ctimeMs ?? 0 };
  } catch {
    return { stamp: "", changedAt: 0 };
  }
}

export const changedFiles = (root: string, stamps: Stamps): string[] =>
  Object.keys(stamps).filter((file) => stampOf(path.resolve(root, file)).stamp !== stamps[file]);

/** Notes every file that a build depends on, so that the next command can tell whether the build is stale. */
export class Inputs {
  readonly stamps: Stamps = {};
  readonly #root: string;
  readonly #startedAt = Date.now();

  constructor(root: string) {
    this.#root = root;
  }

  /** With the project's folders above it, where a new file or link can change what an import leads to. */
  addImported(file: string): void {
    this.add(file);
    const name = relativePath(this.#root, path.resolve(this.#root, file));
    // The names of the files in tools/ are part of the build's key.
    if (path.isAbsolute(name) || /^(\.\.|(subagents\/[^/]+\/)*tools)\/|(^|\/)node_modules\//i.test(name)) return;
    for (let folder = path.posix.dirname(name); folder !== "."; folder = path.posix.dirname(folder)) this.add(folder);
  }

  add(file: string): void {
    const absolute = path.resolve(this.#root, file);
    const name = relativePath(this.#root, absolute);
    if (Object.hasOwn(this.stamps, name)) return;
    const { stamp, changedAt } = stampOf(absolute);
    // A file saved during the build may have been read before or after.
    this.stamps[name] = changedAt > this.#startedAt - CLOCK_LAG_MS ? "unsure" : stamp;
  }
}
